import { readdirSync, readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { subset } from 'semver';
import { afterEach, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { main } from '../../cli/main.js';
import { Output } from '../../cli/output.js';
import { packageFile } from '../../remote/package-files.js';

const read = (path: string) => readFileSync(packageFile(path), 'utf8');
const manifest = JSON.parse(read('package.json'));
afterEach(() => void vi.unstubAllEnvs());

async function printed(...args: string[]) {
  let text = '';
  const write = vi.spyOn(process.stdout, 'write').mockImplementation((chunk) => Boolean((text += chunk)));
  expect(await main(args).finally(() => write.mockRestore())).toBe(0);
  return text;
}

test('--version is that of the package', async () => {
  expect(await printed('--version')).toBe(`${manifest.version}\n`);
});

test("every command's help has examples, which use only its own flags", async () => {
  const checked: string[] = [];
  async function check(...words: string[]) {
    const help = await printed(...words, '--help');
    const [usage = '', examples = ''] = help.split('\nExamples:\n');
    const commands = usage.split('\nCommands:\n')[1]?.match(/(?<=^ {2})(?!help)[a-z-]+/gm) ?? [];
    for (const command of commands) await check(...words, command);
    if (commands.length) return;
    checked.push(words.join(' '));
    expect(examples, `add "${words.join(' ')}" to cli/examples.ts`).toContain(`  requorum ${words.join(' ')}`);
    const flagsIn = (text: string) => text.match(/(?<= )--?[a-z][a-z-]*/g) ?? [];
    expect(flagsIn(usage)).toEqual(expect.arrayContaining(flagsIn(examples)));
  }
  await check();
  expect(checked).toEqual(expect.arrayContaining(['run', 'kept purge']));
});

test.each([
  [true, '', '\x1b[31mno\x1b[0m'],
  [true, '1', 'no'],
  [false, '', 'no'],
])('with a terminal (%s) and NO_COLOR=%j, red is %j', (isTTY, value, expected) => {
  vi.stubEnv('NO_COLOR', value);
  expect(new Output().paint('no', 'red', { isTTY } as NodeJS.WriteStream)).toBe(expected);
});

test('the lock that ships is that of package.json, and names no registry', () => {
  const lock = read('npm-shrinkwrap.json');
  const { dependencies, bundleDependencies, version } = manifest;
  expect(JSON.parse(lock).packages['']).toMatchObject({ dependencies, bundleDependencies, version });
  expect(lock).not.toContain('"resolved"');
});

test('every package in the lock takes every Node that we name, so that npm warns of none', () => {
  const packages = Object.entries<{ engines?: { node?: string } }>(JSON.parse(read('npm-shrinkwrap.json')).packages);
  const wants = packages.flatMap(([path, { engines }]) => (engines?.node ? { path, node: engines.node } : []));
  expect(wants.length).toBeGreaterThan(100);
  expect(wants.filter(({ node }) => !subset(manifest.engines.node, node))).toEqual([]);
  for (const version of manifest.engines.node.match(/\d+(\.\d+)?(?=\.0|$)/g))
    for (const page of ['README.md', 'docs/getting-started.md', 'docs/operating.md'])
      expect(/Node .*/.exec(read(page))![0]).toContain(`${version}+`);
});

test('the schemas that editors get accept real files, and refuse a misspelt key', () => {
  const runbooks = readdirSync(packageFile('runbooks')).filter((name) => name.endsWith('.yaml'));
  const files = {
    cluster: [...read('docs/cluster-file.md').matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text]) => text!),
    runbook: runbooks.map((name) => read(`runbooks/${name}`)),
  };
  for (const text of files.runbook) expect(text).toMatch(/^# yaml-language-server: \$schema=.\/runbook.schema.json\n/);
  for (const [kind, texts] of Object.entries(files)) {
    const fits = new Ajv2020({ strict: false }).compile(JSON.parse(read(manifest.exports[`./${kind}.schema.json`])));
    for (const text of texts) expect(fits(parse(text)) || fits.errors).toBe(true);
    expect(fits({ ...parse(texts[0]!), nmae: 'x' })).toBe(false);
  }
});

test("the library's page shows the tested example", () => {
  expect(read('docs/runbooks.md')).toContain(read('examples/restore.js'));
});
