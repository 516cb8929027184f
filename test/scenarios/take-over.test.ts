// Two engineers, each with a laptop and a Temporal of their own.
import { afterAll, expect, test } from 'vitest';
import { expectRestored, fingerprint, incident } from '../support/cluster.js';
import {
  POINTS,
  recordHistory,
  resetsOn,
  startRestore,
  untilState,
  useLabWithBarriers,
} from '../support/interruptions.js';
import { errorCodes, finding, Operator } from '../support/operator.js';

const world = useLabWithBarriers({ distro: 'k3s' });
const second = new Operator();
afterAll(() => second.stop());

test.each(Object.entries(POINTS))(
  'the first laptop is lost %s, and a second finishes the operation',
  async (point, hold) => {
    const { lab, operator: first } = world;
    const event = await incident(lab, lab.servers[0]);
    const resets = await resetsOn(lab.servers[0]);
    const barrier = await hold(lab);
    const id = await startRestore(world, event.snapshot.name);
    await barrier.reached();
    const { operation } = await first.status(id);
    first.killService();

    // The second engineer has names and an order of her own for the servers.
    const file = second.clusterFile(lab, (cluster) =>
      cluster.servers.reverse().forEach((node) => (node.name = `my-${node.name}`)),
    );
    const seen = await second.cli('status', '-c', file, '--json');
    expect([seen.code, seen.json.operation, seen.json.next], seen.text).toEqual([
      3,
      operation,
      `requorum resume ${id} -c ${file} --take-over`,
    ]);
    const timid = await second.cli('resume', '-c', file, '--json');
    expect([timid.code, errorCodes(timid)], timid.text).toEqual([4, ['cluster-claimed']]);
    expect(finding(timid, 'cluster-claimed')).toMatchObject({
      message: expect.stringContaining(id),
      remedy: expect.stringContaining('--take-over'),
    });

    const taking = await second.cli(
      'resume',
      '-c',
      file,
      '--take-over',
      '--by',
      'bo',
      '--reason',
      'a lost laptop',
      '--yes',
      '--detach',
      '--json',
    );
    await untilState(second, taking.json.id, 'running');
    await barrier.release();
    const result = await second.cli('watch', taking.json.id, '--json');

    expect(result.code, result.text).toBe(0);
    expect(result.json).toMatchObject({
      operation,
      messages: [
        { command: 'resume', by: 'bo', reason: 'a lost laptop' },
        { command: 'approve', by: 'bo' },
      ],
    });
    await expectRestored(lab, event);
    expect(await resetsOn(lab.servers[0])).toBe(resets + 1);
    if (point === 'after the reset') await recordHistory(second, taking.json.id, 'take-over');

    const before = await fingerprint(lab.servers);
    const returned = await first.cli('watch', id, '--json');
    expect([returned.code, errorCodes(returned)], returned.text).toEqual([1, expect.arrayContaining(['locked-out'])]);
    expect(await fingerprint(lab.servers)).toEqual(before);
  },
);

test('the first engineer is locked out while the second is still at work', async () => {
  const { lab, operator: first } = world;
  const event = await incident(lab, lab.servers[0]);
  const barrier = await POINTS['after the reset'](lab);
  const id = await startRestore(world, event.snapshot.name);
  await barrier.reached();

  const taking = second.start('resume', '-c', lab.clusterFile, '--take-over', '--by', 'bo', '--yes', '--json');
  const ousted = await first.cli('watch', id, '--json');
  expect([ousted.code, ousted.json.state, ousted.json.next]).toEqual([1, 'failed', null]);
  expect(finding(ousted, 'locked-out').message).toContain('resumed by bo');

  const back = await first.cli('resume', id, '--set', 'fenced=', '--json');
  expect([back.code, errorCodes(back)], 'only --take-over takes it back').toEqual([4, ['cluster-claimed']]);

  await barrier.release();
  const result = await taking.done;
  expect(result.code, result.text).toBe(0);
  await expectRestored(lab, event);
});

test('of two restores that start at once, one runs, and the other is told who holds the cluster', async () => {
  const { lab, operator: first } = world;
  const event = await incident(lab, lab.servers[0]);
  const resets = await resetsOn(lab.servers[0]);
  const restore = (operator: Operator, by: string) =>
    operator.cli(...operator.restoreArgs(lab.clusterFile, { snapshot: event.snapshot.name }), '--by', by);

  const results = await Promise.all([restore(first, 'ana'), restore(second, 'bo')]);

  expect(results.map(({ code }) => code).sort(), results.map(({ text }) => text).join()).toEqual([0, 4]);
  const loser = results.findIndex(({ code }) => code === 4);
  expect(finding(results[loser], 'cluster-claimed').message).toContain(`started by ${['bo', 'ana'][loser]}`);
  await expectRestored(lab, event);
  expect(await resetsOn(lab.servers[0])).toBe(resets + 1);
});
