// These tests build on each other.
import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import {
  expectData,
  expectFree,
  expectOneCluster,
  expectRestored,
  fingerprint,
  incident,
  write,
  type Incident,
} from '../support/cluster.js';
import { POINTS, resetsOn, startRestore, untilState, useLabWithBarriers } from '../support/interruptions.js';
import { errorCodes, Operator } from '../support/operator.js';
import { expectMovedOn, revisionOf } from '../support/revisions.js';

const world = useLabWithBarriers({ distro: 'k3s', servers: 2 });
const second = new Operator();
afterAll(() => second.stop());

let event: Incident;

test('a restore whose laptop is lost after the reset is finished from another, with no second reset', async () => {
  const { lab, operator: first } = world;
  const [seed] = lab.servers;
  event = await incident(lab, seed);
  const barrier = await POINTS['after the reset'](lab);
  const began = Date.now();
  const id = await startRestore(world, event.snapshot.name);
  await barrier.reached();
  const wasReset = Date.now();
  first.killService();

  const taking = await second.cli('resume', '-c', lab.clusterFile, '--take-over', '--yes', '--detach', '--json');
  expect(taking.code, taking.text).toBe(0);
  await untilState(second, taking.json.id, 'running');
  await barrier.release();
  const result = await second.cli('watch', taking.json.id, '--json');

  expect(result.code, result.text).toBe(0);
  await expectRestored(lab, event);
  expect(await resetsOn(seed)).toBe(1);
  const { outage, recoverySeconds } = (await second.cli('report', taking.json.id, '--json')).json;
  expect(Date.parse(outage.from)).toBeGreaterThan(began);
  expect(Date.parse(outage.from)).toBeLessThan(wasReset);
  const listed = async () => (await second.cli('runs', '--json')).json.runs;
  await expect
    .poll(listed, { timeout: 30_000 })
    .toMatchObject([{ recoverySeconds, dataAgeSeconds: expect.any(Number) }]);
  expect(readFileSync(`${second.home}/service.log`, 'utf8')).toMatch(
    /: approve, by [^]*: step rejoin on cp-2: done after [^]*: succeeded$/m,
  );

  const before = await fingerprint(lab.servers);
  const returned = await first.cli('watch', id, '--json');
  expect(errorCodes(returned), returned.text).toContain('locked-out');
  expect(await fingerprint(lab.servers)).toEqual(before);
});

test('an undo then brings back what was written after the snapshot, at a later revision', async () => {
  const { servers, clusterFile } = world.lab;
  await write(servers[0], 'since-the-restore');
  const revision = await revisionOf(servers[0]);

  const result = await second.cli('run', 'undo', '-c', clusterFile, '--yes', '--json');

  expect(result.code, result.text).toBe(0);
  await expectOneCluster(servers);
  await expectData(servers, servers, { has: [event.before, event.after], lacks: ['since-the-restore'] });
  await expectMovedOn(servers, revision);
  await expectFree(servers);
});
