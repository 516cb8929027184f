import { expect } from 'vitest';
import type { Lab, LabHost } from '../../dist/lab/index.js';
import { errorCodes, sets, type Operator } from './operator.js';

export interface World {
  lab: Lab;
  operator: Operator;
}

const told = ({ json, stderr }) => stderr + JSON.stringify(json?.findings, null, 2);

export const doctor = ({ lab, operator }: World, ...args: string[]) =>
  operator.cli('doctor', '-c', lab.clusterFile, '--json', ...args);

export async function expectClean(world: World) {
  const result = await doctor(world);
  expect([result.code, errorCodes(result), result.json.recommended], result.text).toEqual([0, [], null]);
  return result;
}

/** Types the command that the doctor printed. */
export async function takeAdvice({ operator }: World, diagnosis) {
  const [, ...args] = diagnosis.json.recommended.command.split(' ');
  const result = await operator.cli(...args, '--yes', '--json');
  expect(result.code, told(result)).toBe(0);
  return result;
}

/** The last server of a cluster is not well until there is a snapshot. */
export async function saveIfAdvised(world: World, { json: { advice } }) {
  if (advice?.recommended?.runbook === 'save-snapshot') await takeAdvice(world, { json: advice });
}

export function run({ lab, operator }: World, runbook: string, inputs: object = {}, ...flags: string[]) {
  return operator.cli('run', runbook, '-c', lab.clusterFile, ...sets(inputs), '--yes', '--json', ...flags);
}

export async function succeed(world: World, runbook: string, inputs: Record<string, string> = {}) {
  const result = await run(world, runbook, inputs);
  expect(result.code, told(result)).toBe(0);
  return result;
}

/** Writes to one member, one key after another, until stopped. Gives what was acknowledged, and what was not. */
export function keepWriting(host: LabHost) {
  const outcome = { written: [] as string[], failures: [] as string[] };
  let stopped = false;
  const loop = (async () => {
    while (!stopped) {
      const key = `/steady/${Date.now()}-${outcome.written.length}`;
      // A request that meets a change of leader is lost, and any client sends it again.
      const put = () => host.etcdctl('--command-timeout=2s', 'put', key, 'x');
      await put()
        .catch(put)
        .then(
          () => outcome.written.push(key),
          (thrown) => outcome.failures.push(thrown.message),
        );
      await host.sh('sleep 0.1');
    }
  })();
  return async () => {
    stopped = true;
    await loop;
    return outcome;
  };
}

export async function expectSameData(members: LabHost[], prefix: string, keys: string[] = []) {
  const dumps = await Promise.all(members.map((member) => member.etcdctl('get', prefix, '--prefix')));
  for (const dump of dumps) expect(dump).toBe(dumps[0]);
  expect(dumps[0].split('\n')).toEqual(expect.arrayContaining(keys));
}
