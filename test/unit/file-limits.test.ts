import { expect, test } from 'vitest';
import { Catalog } from '../../activities/catalog.js';
import { readCluster } from '../../activities/source-files.js';
import { validate } from '../../cli/commands/validate.js';
import { folderWith, refusal, told, type Files } from './support/files.js';

const MINIMAL = 'name: prod\nservers: [a]\n';
const cluster = (text: string | Buffer) => readCluster(`${folderWith({ 'f.yaml': text })}/f.yaml`).cluster;
const HEAD = 'version: 1\nname: mine\n';
const runbook = (text: string, others: Files = {}) =>
  new Catalog({ cluster: [], runbook: [] }).readRunbook(`${folderWith({ 'f.yaml': HEAD + text, ...others })}/f.yaml`);
const times = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, index) => line(index)).join('');

test.each([
  ['over 1 MiB', '#'.repeat(2 ** 20 + 1), /larger than 1.0 MiB/],
  ['deep brackets', `a: ${'['.repeat(500_000)}`, /:1: it nests more than 64 levels deep/],
  ['deep dashes', '- '.repeat(400_000), /:1: it nests more than 64 levels deep/],
  ['deep indentation', times(900, (i) => `${' '.repeat(i)}a:\n`), /:6\d: it nests more than 64/],
  ['deep aliases', `a0: &a0 x\n${times(99, (i) => `a${i + 1}: &a${i + 1} [*a${i}]\n`)}`, /:66: it nests more than 64/],
  ['too many values', `a: [${'1,'.repeat(400_000)}]`, /:1: it has more than 100000 keys and values/],
  [
    'a billion laughs',
    `a0: &a0 x\n${times(9, (i) => `a${i + 1}: &a${i + 1} [${`*a${i},`.repeat(10)}]\n`)}`,
    /:6: .*what aliases stand for/,
  ],
  [
    'aliases of long text',
    `a: &a ${'x'.repeat(100_000)}\nb: [${'*a,'.repeat(99)}]`,
    /:2: its aliases stand for more than 1 MiB/,
  ],
  ['too many aliases', `a: &a x\nb:\n${'- *a\n'.repeat(6000)}`, /:5003: it has more than 5000 aliases/],
  ['an alias of itself', 'a: &a\n  b: *a', /:2: an alias is inside its own anchor/],
  ['a long rule of dashes', '-'.repeat(500_000), /:1: the file: must be a map/],
  ['stray brackets', ']'.repeat(500_000), /:1: not valid YAML/],
  ['UTF-16 and no mark', Buffer.from(MINIMAL, 'utf16le'), /UTF-16 without a byte-order mark \| Save it as UTF-8/],
  ['Latin-1 in a value', Buffer.from(`${MINIMAL}ssh: { user: josé }`, 'latin1'), /:3: a value is not UTF-8/],
  ['typographic quotes', `${MINIMAL}ssh: { user: “ops” }`, /:3: a value is in typographic quotes/],
  ['a no-break space after a value', `${MINIMAL}ssh:\n  user: ops\u00a0\n`, /:4: .*invisible character/],
])('a file with %s is refused quickly, with its cause', (_, text, expected) => {
  const before = process.cpuUsage();
  expect(told(refusal(() => cluster(text)))).toEqual([expect.stringMatching(expected)]);
  expect(process.cpuUsage(before).user / 1e6, 'seconds').toBeLessThan(5);
});

test('a file with no end is refused', () => {
  expect(told(refusal(() => readCluster('/dev/zero')))).toEqual([expect.stringContaining('larger than 1.0 MiB')]);
});

test('of thousands of problems, the first hundred are told', () => {
  expect(refusal(() => cluster(MINIMAL + times(5000, (i) => `key${i}: 1\n`)))).toHaveLength(100);
  expect(refusal(() => runbook(`steps:\n${'- { id: a }\n'.repeat(5000)}`))).toHaveLength(100);
});

test('two thousand agents may share an anchor, and Latin-1 in a comment does no harm', () => {
  const agents = times(2000, (i) => `  - { host: w${i}, ssh: *ssh }\n`);
  const text = `# café\nname: prod\nservers: [{ host: a, ssh: &ssh { port: 2222 } }]\nagents:\n${agents}`;
  expect(cluster(Buffer.from(text, 'latin1')).nodes.filter(({ ssh }) => ssh.port === 2222)).toHaveLength(2001);
});

test('includes may nest 16 deep, and no deeper', () => {
  const chain = (depth: number) => {
    const step = (i: number) => `steps: [{ id: s, ${i < depth ? `include: ./${i + 1}.yaml` : 'uses: approval'} }]`;
    const others = Array.from({ length: depth }, (_, i) => [`${i + 1}.yaml`, HEAD + step(i + 1)]);
    return runbook(step(0), Object.fromEntries(others));
  };
  expect(chain(16).steps).toHaveLength(1);
  expect(told(refusal(() => chain(17)))).toEqual([expect.stringMatching(/^16.yaml:3: .*more than 16 deep/)]);
});

test('a number that ends up as text keeps its spelling', () => {
  const child = `${HEAD}inputs: { text: { type: string }, count: { type: number } }
steps: [{ id: b, uses: shell, with: { run: x, env: { TEXT: $inputs.text, COUNT: $inputs.count } } }]`;
  const { inputs, steps } = runbook(
    `inputs: { release: { type: string, default: 1.30 } }
steps:
  - { id: a, uses: shell, with: { run: x, env: &env { MODE: &mode 0644, ID: 12345678901234567890123, PLAIN: 7 } } }
  - { id: b, include: ./child.yaml, with: { text: 1.10, count: 1e3 } }
  - { id: c, uses: shell, with: { run: x, env: { <<: *env, ID: *mode } } }`,
    { 'child.yaml': child },
  );
  expect(inputs.release.default).toBe('1.30');
  expect(steps.map((step) => step.with.env)).toEqual([
    { MODE: '0644', ID: '12345678901234567890123', PLAIN: 7 },
    { TEXT: '1.10', COUNT: 1000 },
    { MODE: '0644', ID: '0644', PLAIN: 7 },
  ]);
});

test.each([
  [`${HEAD}setps: []`, 'steps'],
  ['name: prod\nsrevers: [a]', 'servers'],
])('validate tells what %j was meant to be', async (text, key) => {
  let result;
  await validate({ result: (document) => (result = document) } as never, [`${folderWith({ 'f.yaml': text })}/f.yaml`]);
  expect(result.findings.map(({ remedy }) => remedy)).toContain(`Did you mean "${key}"?`);
});
