// A run blocks, says why, and goes on whatever the engineer has done meanwhile.
import { expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { exists, expectData, expectOneCluster, expectRestored, incident, out, property } from '../support/cluster.js';
import {
  arm,
  breakCalls,
  holdJob,
  recordHistory,
  resetsOn,
  startRestore,
  untilState,
  useLabWithBarriers,
} from '../support/interruptions.js';
import { finding } from '../support/operator.js';
import { expectMovedOn, revisionOf } from '../support/revisions.js';

const world = useLabWithBarriers({ distro: 'rke2' });

const resume = (id: string, ...args: string[]) =>
  world.operator.cli('resume', id, '--by', 'ana', '--reason', 'mended', '--json', ...args);

// rancher/rke2#6050
test('a peer that has joined and is Ready, but whose unit crash-loops, blocks the run in seconds', async () => {
  const { lab, operator } = world;
  const [first, , third] = lab.servers;
  const event = await incident(lab, first);
  // It gets as far as joining and registering without telling systemd, and from then on it crashes.
  const untilUp = `{ env -u NOTIFY_SOCKET "$dir/real/rke2" server >"$dir/log" 2>&1 & until grep -q 'up and running' "$dir/log"; do sleep 0.1; done; kill -9 $!; }`;
  const fault = await arm(
    third,
    `runs 'rke2 server' && { [ -d ${third.dataDir}/server/db/etcd/member/wal ] || ${untilUp}; echo 'level=fatal msg="network policy controller failed"'; exit 1; }`,
  );

  const blocked = await operator.restore(lab.clusterFile, { snapshot: event.snapshot.name });

  await expectOneCluster(lab.servers);
  expect(
    await first.kubectl('get', 'node', 'cp-3', '-o', 'jsonpath={.status.conditions[?(@.type=="Ready")].status}'),
  ).toBe('True');
  expect(await property(third, 'ActiveState')).toBe('activating');
  expect([blocked.code, blocked.json.state], blocked.text).toEqual([3, 'blocked']);
  const step = blocked.json.steps.find(({ state }) => state === 'failed');
  expect(Date.parse(step.endedAt) - Date.parse(step.startedAt), 'the deadline is ten minutes').toBeLessThan(120_000);

  const { id } = blocked.json;
  const status = await operator.cli('status', '-c', 'lab');
  expect(status.code).toBe(3);
  expect(status.stdout).toMatch(/^error \[crash-loop\] cp-3: rke2-server keeps restarting/m);
  expect(status.stdout).toContain('| journal: level=fatal msg="network policy controller failed"');
  expect(status.stdout).toContain(`Blocked at step ${step.id}`);
  expect(status.stdout).toContain(`Next: requorum resume ${id}`);
  await recordHistory(operator, id, 'blocked');

  const unmended = await resume(id);
  expect([unmended.code, finding(unmended, 'crash-loop').node]).toEqual([3, 'cp-3']);

  await fault.release();
  const result = await resume(id);
  expect(result.code, result.text).toBe(0);
  await expectRestored(lab, event);
  expect((await operator.cli('status', id)).stdout).toMatch(/resume +by ana +mended/);
  await recordHistory(operator, id, 'resumed');
});

test('a peer that the engineer stopped to mend it is started again', async () => {
  const { lab, operator } = world;
  const event = await incident(lab, lab.servers[0]);
  const fault = await breakCalls(lab.servers[1], 'rke2 server', 'no space left on device');
  const blocked = await operator.restore(lab.clusterFile, { snapshot: event.snapshot.name });
  expect(blocked.json.steps.filter(({ state }) => state === 'failed')).toMatchObject([{ id: 'rejoin', node: 'cp-2' }]);

  await lab.servers[1].stopService();
  await fault.release();
  const result = await resume(blocked.json.id);

  expect(result.code, result.text).toBe(0);
  await expectRestored(lab, event);
});

test.each([
  ['the staged file is proven, and not done again', true],
  ['the original is done again, since its revision is the old one', false],
])('a reset by hand from %s', async (_, isStaged) => {
  const { lab, operator } = world;
  const [seed] = lab.servers;
  const event = await incident(lab, seed);
  const seen = await revisionOf(seed);
  const fault = await breakCalls(seed, 'rke2 server*--cluster-reset*', 'failed to pull the etcd image');
  const blocked = await operator.restore(lab.clusterFile, { snapshot: event.snapshot.name });
  expect(blocked.code, blocked.text).toBe(3);
  expect(finding(blocked, 'step-failed')).toMatchObject({
    node: 'cp-1',
    evidence: ['level=fatal msg="failed to pull the etcd image"'],
  });

  await fault.release();
  const path = isStaged ? `${seed.dataDir}/server/requorum-staged/${blocked.json.operation}` : event.snapshot.path;
  await seed.sh(`rke2 server --cluster-reset --cluster-reset-restore-path=${path}`);
  const resets = await resetsOn(seed);
  const result = await resume(blocked.json.id);

  expect(result.code, result.text).toBe(0);
  await expectRestored(lab, event);
  await expectMovedOn(lab.servers, seen);
  expect(await resetsOn(seed)).toBe(isStaged ? resets : resets + 1);
});

test('a paused run waits, and a peer that was wiped and joined by hand meanwhile is left alone', async () => {
  const { lab, operator } = world;
  const [seed, peer, third] = lab.servers;
  const event = await incident(lab, seed);
  const barrier = await holdJob(seed, 'restart');
  const id = await startRestore(world, event.snapshot.name);
  await barrier.reached();
  expect((await operator.cli('pause', id, '--by', 'ana', '--reason', 'a look first')).code).toBe(0);
  await barrier.release();
  await untilState(operator, id, 'paused');
  expect(await exists(third, `${third.dataDir}/server/db/etcd/member/wal`)).toBe(true);
  expect((await operator.cli('runs', '-c', 'lab')).stdout).toMatch(new RegExp(`${id} +restore-snapshot +lab +paused`));

  await peer.sh(
    `mv ${peer.dataDir}/server/db/etcd ${peer.dataDir}/by-hand; rm ${peer.path('/etc/requorum/fenced')}; systemctl start ${peer.unit}`,
  );
  const name = await out(peer, `cat ${peer.dataDir}/server/db/etcd/name`);
  const result = await resume(id);

  expect(result.code, result.text).toBe(0);
  await expectOneCluster(lab.servers);
  await expectData(lab.servers, lab.servers, { has: [event.before], lacks: [event.after] });
  expect(await out(peer, `cat ${peer.dataDir}/server/db/etcd/name`)).toBe(name);
  expect(await out(peer, `ls ${peer.path('/etc/requorum')}`)).toBe('');
  await recordHistory(operator, id, 'paused');
});

test('skipping grants nothing: no peer is wiped after a skipped reset, and the cluster stays held', async () => {
  const { lab, operator } = world;
  const event = await incident(lab, lab.servers[0]);
  const fault = await breakCalls(lab.servers[0], 'rke2 server*--cluster-reset*', 'broken');
  const path = operator.write(
    'hasty.yaml',
    `version: 1
name: hasty
steps:
  - { id: stage, uses: stage-snapshot, with: { snapshot: ${event.snapshot.name} } }
  - { id: approve, uses: approval }
  - { id: stop, uses: stop-service, nodes: servers, parallel: all }
  - { id: killall, uses: killall, nodes: servers, parallel: all }
  - { id: reset, uses: cluster-reset, with: { from: staged }, retry: { attempts: 1 } }
  - { id: wipe, uses: wipe-db, nodes: peers, parallel: all, timeout: 2s }
`,
  );
  const { id } = (await operator.cli('run', path, '-c', lab.clusterFile, '--yes', '--json')).json;
  const skip = () => operator.cli('skip', id, '--by', 'ana', '--reason', 'impatience', '--json');

  const next = await skip();
  expect([next.code, finding(next, 'needs-unmet').message], next.text).toEqual([
    3,
    expect.stringContaining('cp-1: database: current'),
  ]);
  const last = await skip();

  expect([last.code, last.json.state, finding(last, 'unproven').severity]).toEqual([1, 'failed', 'error']);
  for (const host of lab.servers) expect(await exists(host, host.path('/var/lib/requorum/claim'))).toBe(true);
  for (const peer of lab.servers.slice(1))
    expect(await exists(peer, `${peer.dataDir}/server/db/etcd/member/wal`)).toBe(true);
  await recordHistory(operator, id, 'skipped');

  await fault.release();
  expect((await operator.cli('run', 'undo', '-c', 'lab', '--yes')).code).toBe(0);
  await expectData(lab.servers, lab.servers, { has: [event.before, event.after], lacks: [] });
});

test('a server that dies part way can be left out, and joins through another resume once it is back', async () => {
  const { lab, operator } = world;
  const [seed, peer, third] = lab.servers;
  const event = await incident(lab, seed);
  const barrier = await holdJob(seed, 'restart');
  const id = await startRestore(world, event.snapshot.name);
  await barrier.reached();
  await third.powerOff();
  await barrier.release();

  const blocked = await operator.cli('watch', id, '--json');
  expect([blocked.code, finding(blocked, 'unreachable').remedy], blocked.text).toEqual([
    3,
    expect.stringContaining('--set fenced=cp-3'),
  ]);
  expect(blocked.json.next).toBe(`requorum resume ${id} --set fenced=cp-3`);
  const result = await resume(id, '--set', 'fenced=cp-3');
  expect([result.code, result.json.operation], result.text).toEqual([0, blocked.json.operation]);
  await expectRestored(lab, event, [seed, peer]);
  await untilState(operator, id, 'aborted');

  await third.powerOn();
  await waitFor('its start to fail', async () => (await property(third, 'ActiveState')) !== 'activating');
  const completed = await operator.cli('resume', '-c', 'lab', '--json');
  expect(completed.code, completed.text).toBe(0);
  await expectRestored(lab, event);
});
