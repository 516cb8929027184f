import { copyFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { split } from 'shlex';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { main } from '../../cli/main.js';
import { notificationOf } from '../../core/run/notification.js';
import { initialState } from '../../core/run/state.js';
import { BUILT_IN_INPUTS, resolveInputs } from '../../core/runbook/inputs.js';
import { blocksOf, read, ROOT } from './support/docs.js';
import { folderWith, writeFiles } from './support/files.js';

const NODES = ['cp-1', 'cp-2', 'cp-3'];
const yamlBlocks = blocksOf('yaml');

/** A block whose first line is a comment such as `# prod.yaml` is that file, for the commands of every page. */
const FILES = Object.fromEntries(
  yamlBlocks.flatMap(({ text }) => /(?<=^# )\S+\.yaml$/m.exec(text)?.map((name) => [name, text]) ?? []),
);

beforeEach(() => {
  process.chdir(folderWith(FILES));
  vi.stubEnv('REQUORUM_HOME', folderWith());
});
afterEach(() => {
  process.chdir(ROOT);
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

async function requorum(args: string[]) {
  let text = '';
  const spies = [process.stdout, process.stderr].map((stream) =>
    vi.spyOn(stream, 'write').mockImplementation((chunk) => Boolean((text += chunk))),
  );
  const code = await main(args).finally(() => spies.forEach((spy) => spy.mockRestore()));
  return { code, text };
}

/** As the product reads them. */
function checkInputs(runbook: string, given: Record<string, unknown>) {
  const { inputs } = parse(FILES[runbook.replace(/^\.\//, '')] ?? read(`runbooks/${runbook}.yaml`));
  resolveInputs({ ...BUILT_IN_INPUTS, ...inputs }, given, NODES);
}

test.each(yamlBlocks)('the YAML at $at is valid', async ({ text }) => {
  const { name, steps, schedules = [] } = parse(text);
  const rest = name ? '' : steps ? 'version: 1\nname: example\n' : `name: prod\nservers: [${NODES}]\n`;
  writeFiles('.', { 'example.yaml': rest + text });
  const { code, text: printed } = await requorum(['validate', 'example.yaml', '--json']);
  expect([code, JSON.parse(printed).findings]).toEqual([0, []]);
  for (const { runbook, inputs = {} } of schedules)
    checkInputs(FILES[`${runbook}.yaml`] ? `${runbook}.yaml` : runbook, inputs);
});

test.each(blocksOf('json'))('the JSON at $at parses', ({ text }) => void JSON.parse(text));

test('the notification in the manual has the fields that are sent', () => {
  const sent = [...Object.keys(notificationOf(initialState('id', 'drill', 'prod', ''), '')), 'url'];
  const shown = blocksOf('json').find(({ page }) => page === 'docs/operating.md')!;
  expect(Object.keys(JSON.parse(shown.text))).toEqual(sent);
});

const commands = [
  ...blocksOf('sh'),
  { at: 'the unit file', text: /^ExecStart=\S+ (.*)/m.exec(read('examples/requorum-worker.service'))![1]! },
].flatMap(({ at, text }) =>
  [...text.replaceAll('\\\n', ' ').matchAll(/(?:^ *|[|(] *|&& )requorum +(.*?)(?= +[#|>&]|\)|$)/gm)].map(
    ([, line]) => ({
      at,
      line: line!.replace(/ +/g, ' '),
    }),
  ),
);

test.each(commands)('$at: "requorum $line" is a command', async ({ line }) => {
  // The real parser, with nothing behind it.
  let parsed: Command | undefined;
  const { action } = Command.prototype;
  vi.spyOn(Command.prototype, 'action').mockImplementation(function (this: Command) {
    return action.call(this, (...given) => void (parsed = given.at(-1)));
  });
  const { code, text } = await requorum(split(line));
  expect(code, text).toBe(0);
  if (parsed?.name() !== 'run' && parsed?.name() !== 'plan') return;
  const sets: string[] = parsed.opts().set ?? [];
  checkInputs(parsed.args[0]!, Object.fromEntries(sets.map((set) => set.split(/=(.*)/))));
});

const SNAPSHOT = join(ROOT, 'test/fixtures/snapshots/on-demand-server-1-1767610800.zip');
const runnable = commands.filter(
  ({ line }) => /^(--version|validate|runbooks|snapshots (inspect|diff))\b/.test(line) && !/ -c | \/etc\//.test(line),
);

test.each(runnable)('$at: "requorum $line" runs', async ({ line }) => {
  const args = split(line);
  for (const name of args.filter((arg) => arg.endsWith('.zip') && !existsSync(arg))) copyFileSync(SNAPSHOT, name);
  const { code, text } = await requorum(args);
  expect(code, text).toBe(0);
});

test('the examples are found', () => {
  expect(yamlBlocks.length).toBeGreaterThan(5);
  expect(commands.length).toBeGreaterThan(50);
  expect(runnable.length).toBeGreaterThan(3);
});
