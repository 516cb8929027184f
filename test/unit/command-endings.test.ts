import { existsSync } from 'node:fs';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { down } from '../../cli/commands/lab.js';
import { directly } from '../../cli/direct.js';
import { follow } from '../../cli/follow.js';
import { Output } from '../../cli/output.js';
import { printRun } from '../../cli/print-run.js';
import { error } from '../../core/finding.js';
import { recordOf } from '../../core/report/record.js';
import { initialState } from '../../core/run/state.js';
import { runPage } from '../../core/ui/run-page.js';
import { details } from '../../workflows/details.js';
import { folderWith, writeFiles } from './support/files.js';

let said: string[];
const output = Object.assign(new Output(), { say: (lines) => said.push(...[lines].flat()) });
beforeEach(() => {
  said = [];
  vi.stubEnv('REQUORUM_HOME', folderWith());
});
afterEach(() => {
  vi.unstubAllEnvs();
  process.removeAllListeners('SIGINT');
});

const succeeded = { ...initialState('id', 'recover-quorum', 'prod', new Date().toISOString()), state: 'succeeded' };

test('an error that the cluster still has after a success is told apart from the run', () => {
  const findings = [error('no-recent-snapshot', 'only cp-3 has the data', 'Save one.')];
  const advice = { findings, verdict: { summary: 'Not healthy.' }, recommended: null, afterwards: null, watch: null };
  printRun({ link: () => undefined }, output, { ...succeeded, advice });
  expect(said.join('\n')).toMatch(/^\s*Succeeded in .*afterwards found this:\n[^\n]*only cp-3.*Not healthy\.$/s);

  const run = { ...succeeded, advice };
  const page = runPage({ record: recordOf(run, null), earlier: [], waitingFor: [] }, run.startedAt);
  for (const text of [details(run, undefined), page.parts.map((part) => part.source).join('')])
    expect(text).toMatch(/Succeeded.*The run did all that it planned.*only cp-3/s);
});

/** Presses Ctrl-C while a run is followed, after the hosts have been asked directly. Gives the codes of the exits. */
async function interrupt() {
  const exit = vi.spyOn(process, 'exit').mockImplementation(() => void said.push('exit'));
  onTestFinished(() => exit.mockRestore());
  await directly(output, async () => undefined);
  const until = async () => (process.emit('SIGINT'), succeeded);
  await follow({ until, link: () => undefined }, output, 'id', { approval: 'leave' });
  return exit.mock.calls.flat();
}

test('Ctrl-C says that the run goes on, and then exits', async () => {
  expect(await interrupt()).toEqual([130]);
  expect(said.slice(0, 2)).toEqual(['The run goes on. To see it: requorum watch id', 'exit']);
});

test('Ctrl-C leaves the exit to a command that has to clean up first, as the demo has', async () => {
  const cleanUp = vi.fn();
  process.once('SIGINT', cleanUp);
  expect([await interrupt(), cleanUp.mock.calls.length]).toEqual([[], 1]);
  expect(said.join()).not.toContain('goes on');
});

test.each([
  ['./changes', 'lab/changes', false],
  ['../lab-changes', 'lab-changes', true],
])('after "lab down" with a recording in %s, %s exists: %s', async (store, folder, stays) => {
  const home = process.env.REQUORUM_HOME;
  const cluster = JSON.stringify({ name: 'lab', servers: ['cp-1'], recording: { store } });
  writeFiles(home, { [`${folder}/chain.json`]: '{}', 'lab/cluster.yaml': cluster });
  await down(output);
  expect(existsSync(`${home}/${folder}`)).toBe(stays);
});
