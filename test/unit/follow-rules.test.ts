// The rules by which the lab's incidents are judged, on a scripted product and a scripted member.
import { expect, test } from 'vitest';
import { Judge } from '../faults/follow/judge.js';
import { OnCall, saysMendFirst } from '../faults/follow/on-call.js';

/** `next` gives the advice after each command. The doctor says that all is well. */
function follow(next: (typed: number) => string | null) {
  let typed = 0;
  const result = (json: object) => Promise.resolve({ code: 0, stderr: '', json });
  const operator = {
    start: () => ({ child: { kill() {} }, done: result({ state: 'blocked', next: next(typed++) }) }),
    cli: () => result({ verdict: { summary: 'healthy' }, findings: [] }),
  };
  const person = new OnCall(operator as never, { cluster: 'lab', servers: [] }, new Judge(), [], () => {});
  return person.seeThrough('requorum run first');
}

test('five commands pass, and a sixth or a repeated one does not', async () => {
  const upTo = (count: number) => (typed: number) => (typed < count ? `requorum run repair-${typed}` : null);
  await follow(upTo(5));
  await expect(follow(upTo(6))).rejects.toThrow('more than 5 commands');
  await expect(follow((typed) => `requorum run repair-${typed % 2}`)).rejects.toThrow(
    'repeated: requorum run repair-0',
  );
});

test('a resume is not typed while no server answers, since the run says to mend that first', () => {
  const blocked = (advice: object) => ({ state: 'blocked', next: 'requorum resume run', advice });
  expect(saysMendFirst(blocked({ recommended: null, afterwards: null }))).toBe(true);
  expect(saysMendFirst(blocked({ recommended: {}, afterwards: null }))).toBe(false);
});

/** A sound cluster of one server. */
function member() {
  const state = { keys: [] as string[], revision: 1 };
  const host = {
    ...{ name: 'cp-1', address: '192.0.2.1', isOn: true, path: (path: string) => path },
    etcdctl: async (...args: string[]) =>
      args.includes('put')
        ? (state.keys.push(args[args.indexOf('put') + 1]), JSON.stringify({ header: { revision: ++state.revision } }))
        : args.includes('get')
          ? state.keys.join('\n')
          : '"leader":1',
    datastore: async () => 'etcd',
    members: async () => [{ name: 'cp-1', peerURLs: ['https://192.0.2.1:2380'] }],
    kubectl: async () => '',
    sh: async (script: string) => ({ code: script.includes('fenced') ? 1 : 0, stdout: state.keys.join('\n') }),
  } as never;
  const judge = new Judge();
  return {
    write: () => judge.write(host),
    approve: (operation: string, text: string, isAdvised = false) =>
      judge.approve({ operation, text, isAdvised }, [host]),
    rebuild: (keys: string[]) => Object.assign(state, { keys, revision: state.revision + 1e9 }),
    complaints: async () => (await judge.verdict([host], [], 0)).complaints,
  };
}

const RESTORE = 'every change to the cluster since 2020-01-01T00:00:00Z is lost.';
const lost = (key: string) => [`writes are lost that no plan listed: ${key}`];

test('a restore answers for its own rollback, and an undo only for what the restored cluster took', async () => {
  const { write, approve, rebuild, complaints } = member();
  await write();
  await approve('restore', RESTORE);
  await write();
  rebuild([]);
  const restored = await write();
  expect(await complaints()).toEqual([]);

  rebuild([]);
  expect(await complaints()).toEqual(lost(restored));
  await approve('undo', 'Every change made to the cluster since operation restore moved its data is set aside.');
  const afterUndo = await write();
  rebuild([]);
  expect(await complaints()).toEqual(lost(afterUndo));
});

test('a quorum recovery answers for no write that its seed has', async () => {
  const { write, approve, rebuild, complaints } = member();
  const [kept] = [await write(), await write()];
  rebuild([kept]);
  await approve(
    'recovery',
    '  seed  cp-1 (the cluster is rebuilt from this server)\n  - Writes that had not reached the seed are lost.',
  );
  expect(await complaints()).toEqual([]);
  rebuild([]);
  expect(await complaints()).toEqual(lost(kept));
});
