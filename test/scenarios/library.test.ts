// These tests build on each other.
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { afterEach, expect, test, vi } from 'vitest';
import { Fault, Requorum } from '../../dist/client/index.js';
import { expectRestored, fingerprint, incident } from '../support/cluster.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s', servers: 1 });
afterEach(() => void vi.unstubAllEnvs());

test('the example restores a cluster, and ends by itself', async () => {
  const { lab, operator } = world;
  const event = await incident(lab, lab.servers[0]);
  const example = fileURLToPath(new URL('../../examples/restore.js', import.meta.url));

  const { stdout } = await promisify(execFile)(process.execPath, [example, lab.clusterFile], { env: operator.env });

  expect(stdout).toMatch(/What is lost[^]* is succeeded\n$/);
  await expectRestored(lab, event);
});

test('a mistake is a Fault with findings, and a run can be followed to its abort', async () => {
  const { lab, operator } = world;
  vi.stubEnv('REQUORUM_HOME', operator.home).stubEnv('TEMPORAL_ADDRESS', undefined);
  const requorum = new Requorum();
  const wish = { runbook: 'restore-snapshot', cluster: 'lab' };
  const mistake = await requorum.start({ ...wish, inputs: { snapshto: 'latest' } }).catch((thrown) => thrown);
  expect([mistake instanceof Fault, mistake.findings[0].remedy]).toEqual([true, expect.stringContaining('"snapshot"')]);

  const before = await fingerprint(lab.servers);
  const id = await requorum.start({ ...wish, inputs: { snapshot: 'latest' } });
  const states = new Set();
  for await (const { state } of requorum.follow(id)) {
    if (state === 'awaiting-approval' && !states.has(state)) {
      await expect(requorum.send(id, 'approve', { by: 'test' })).rejects.toThrow('"confirm"');
      await operator.cli('serve', '--stop');
      await requorum.send(id, 'abort', { by: 'test' });
    }
    states.add(state);
  }
  expect([...states].slice(-2)).toEqual(['awaiting-approval', 'aborted']);
  expect((await requorum.status(id)).messages).toMatchObject([{ command: 'abort', by: 'test' }]);
  expect(await fingerprint(lab.servers)).toEqual(before);
});
