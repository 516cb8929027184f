// A Node that a repair has drained does not stay cordoned in silence when the repair is given up.
import { expect, test, vi } from 'vitest';
import { finish } from '../../activities/runs/finish.js';
import { Session } from '../../activities/session.js';
import { outlook } from '../../core/doctor/outlook.js';
import { cordonOf } from '../../snapshot/nodes.js';
import { DOWN, surveyed } from './support/nodes.js';
import { NOW, RecordedCluster } from './support/planning.js';

const observed = vi.hoisted(() => ({ now: {} }));
vi.mock('../../activities/observe/observe.js', () => ({ observe: async () => observed.now }));

/** Ends the undo that frees a replacement of cp-3. Gives its findings, and the changes that kubectl was asked for. */
async function free(seen: object, complete = true, inputs = {}) {
  const cluster = new RecordedCluster(3, 0);
  cluster.remember(cluster.plan('replace-server', { server: 'cp-3', ...inputs }, 'replacing'));
  const { operation } = cluster.plan('undo', { onlyFree: 'true' }, 'undoing');
  const { reached } = cluster.set({ seen }).survey(cluster.cluster.nodes);
  observed.now = { reached, nodes: reached.map((one) => one.seen), silent: [] };
  const patches: string[] = [];
  const run = async (script: string, { argv = [] }) => {
    const words = argv.join(' ');
    if (words.includes(' patch ')) patches.push(words.replace(/.* patch /, ''));
    const items = words.includes('--selector=requorum/cordoned-by=replacing') ? [{ metadata: { name: 'cp-3' } }] : [];
    return script === 'kubectl' ? JSON.stringify({ items }) : '';
  };
  const session = Object.assign(new Session(), { host: () => ({ run }) });
  const context = { session, scratch: '/nonexistent/scratch', progress() {}, signal: new AbortController().signal };
  const request = { operation, outcome: complete ? 'succeeded' : 'refused', complete, disrupted: false, steps: 1 };
  return { findings: (await finish(context, request)).findings, patches };
}

test('freeing a replacement lifts its cordon', async () => {
  const lifted = '{"metadata":{"labels":{"requorum/cordoned-by":null}},"spec":{"unschedulable":null}}';
  expect(await free({})).toEqual({ findings: [], patches: [`nodes cp-3 --type=merge -p ${lifted}`] });
});

test('an undo that is not approved leaves it', async () => {
  expect(await free({}, false)).toEqual({ findings: [], patches: [] });
});

test('without quorum it gives the command, unless nothing was to be drained', async () => {
  expect((await free(DOWN)).findings).toMatchObject([
    {
      severity: 'warning',
      remedy: expect.stringContaining('kubectl uncordon --selector=requorum/cordoned-by=replacing'),
    },
  ]);
  expect((await free(DOWN, true, { drain: 'false' })).findings).toEqual([]);
});

test('the doctor warns of a cordon whose operation has ended', () => {
  const told = (cordon: object, open?: object) => {
    const servers = [{ ...surveyed(1), overrides: [], cordon }];
    const facts = {
      at: NOW,
      servers,
      open,
      silent: [],
      agents: [],
      obstacles: [],
      snapshots: [],
      unlisted: [],
      folder: [],
    };
    return outlook({ ...facts, cluster: 'prod' }, servers).filter(({ message }) => message.includes('cordoned'));
  };
  expect(told({ by: 'op' })).toMatchObject([
    { code: 'left-cordoned', remedy: expect.stringContaining('uncordon cp-1') },
  ]);
  expect(told({ problem: 'timed out' })).toMatchObject([{ code: 'not-checked', evidence: ['timed out'] }]);
  expect([told({ by: undefined }), told({ by: 'op' }, { claims: [{ operation: 'op' }] })]).toEqual([[], []]);
});

test("a stored Node counts as cordoned only with requorum's label, and until a person uncordons it", () => {
  const field = (number: number, ...parts: Buffer[]) =>
    Buffer.concat([Buffer.of(number * 8 + 2, Buffer.concat(parts).length), ...parts]);
  const label = field(11, field(1, Buffer.from('requorum/cordoned-by')), field(2, Buffer.from('op')));
  const stored = (labels: Buffer[], unschedulable: number) =>
    cordonOf(
      Buffer.concat([Buffer.from('k8s\0'), field(2, field(1, ...labels), field(2, Buffer.of(32, unschedulable)))]),
    );
  expect([stored([label], 1), stored([label], 0), stored([], 1)]).toEqual(['op', undefined, undefined]);
});
