// Installs the dependencies and builds dist/, each only when it is out of date. It needs nothing but Node.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
// An unpacked tarball is built already, and has no sources.
if (!existsSync('tsconfig.json')) process.exit(0);

const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });
const changed = (path) => (existsSync(path) ? statSync(path).mtimeMs : 0);

const TSC = 'node_modules/typescript/bin/tsc';
// Installing runs this script again, as `prepare`.
const isPreparing = process.env.npm_lifecycle_event === 'prepare';
const isInstalling = isPreparing && process.env.npm_command !== 'pack';
if (!isInstalling && !existsSync('node_modules/.package-lock.json')) run('npm', 'ci', '--no-audit', '--no-fund');
if (!existsSync(TSC)) {
  console.error(`requorum cannot be built without its development dependencies, which "npm install --global git+URL"
and "--omit=dev" leave out. Run "npm pack git+URL", and install the tarball that it writes.`);
  process.exit(1);
}

const BUNDLE = 'dist/workflow-bundle.js';
const sources = JSON.parse(readFileSync('tsconfig.json', 'utf8')).include.flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`),
);
if (Math.max(...[...sources, 'npm-shrinkwrap.json', 'tsconfig.json'].map(changed)) > changed(BUNDLE)) {
  run(process.execPath, TSC);
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = fileURLToPath(new URL('../dist/workflows/index.js', import.meta.url));
  writeFileSync(BUNDLE, (await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') })).code);
}
// Only the package's users need declarations.
if (isPreparing) run(process.execPath, TSC, '-p', 'tsconfig.types.json');
