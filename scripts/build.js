// Installs the dependencies and builds dist/, each only when it is out of date. It needs nothing but Node.
import { execFileSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  statSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { basename } from 'node:path';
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
if (!isInstalling && !existsSync('node_modules/.package-lock.json')) {
  console.error(`Installing the npm packages into ${process.cwd()}/node_modules (once only).`);
  run('npm', 'ci', '--no-audit', '--no-fund');
}
// A global install leaves out the tools that build the package, and passes its settings on to us.
const isGlobal = process.env.npm_config_global === 'true' || process.env.npm_config_location === 'global';
const LOCALLY = ['--global=false', '--location=project', '--include=dev', '--ignore-scripts', '--prefer-offline'];
if (isInstalling && isGlobal && !existsSync(TSC)) run('npm', 'ci', ...LOCALLY, '--no-audit', '--no-fund');
if (!existsSync(TSC)) {
  console.error('requorum cannot be built without its development dependencies. Install without "--omit=dev".');
  process.exit(1);
}

// For a git URL, npm runs this script twice in a temporary clone: under an "npm install" of its own, and to pack it.
const isClone = isInstalling && basename(process.cwd()).startsWith('git-clone');
if (isClone && isGlobal && !process.env._PACOTE_NO_PREPARE_) {
  // That inner install was global too, and put a link to the clone where the package is about to be unpacked.
  const target = `${process.env.npm_config_global_prefix}/lib/node_modules/requorum`;
  if (existsSync(target) && realpathSync(target) === process.cwd()) {
    unlinkSync(target);
    mkdirSync(target);
  }
}

const BUNDLE = 'dist/workflow-bundle.js';
const sources = JSON.parse(readFileSync('tsconfig.json', 'utf8')).include.flatMap((folder) =>
  readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`),
);
if (Math.max(...[...sources, 'npm-shrinkwrap.json', 'tsconfig.json'].map(changed)) > changed(BUNDLE)) {
  console.error(`Building requorum into ${process.cwd()}/dist.`);
  run(process.execPath, TSC, ...(isClone ? ['--noCheck'] : []));
  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = fileURLToPath(new URL('../dist/workflows/index.js', import.meta.url));
  writeFileSync(BUNDLE, (await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') })).code);
}
// Only the package's users need declarations.
if (isPreparing && !(isClone && existsSync('dist/client/index.d.ts')))
  run(process.execPath, TSC, '-p', 'tsconfig.types.json');
