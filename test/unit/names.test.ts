// A name, and a schedule, stay with the cluster that they were meant for.
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { askedCluster, scheduledCluster } from '../../activities/runs/find-cluster.js';
import { bind } from '../../cli/commands/bind.js';
import { clusterName, clusterOfRun, loadCluster } from '../../client/targets.js';
import { brokenTie, commonIdentity, hostsOf, shareAServer } from '../../core/cluster/ties.js';
import { openBindings, openCatalog } from '../../worker/home.js';

let folder: string;
beforeEach(() => {
  folder = mkdtempSync(`${tmpdir()}/requorum-names-`);
  vi.stubEnv('REQUORUM_HOME', `${folder}/home`);
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

function file(name: string, servers: string[], more = {}) {
  writeFileSync(`${folder}/${name}.yaml`, JSON.stringify({ name: 'prod', servers, ...more }));
  return `${folder}/${name}.yaml`;
}
const serversOf = ({ nodes }) => nodes.map(({ host }) => host);
const names = (folders = {}) => ({ catalog: openCatalog(folders), bindings: openBindings() });
const scheduled = (more = {}, folders = {}) =>
  scheduledCluster(undefined as never, names(folders), { cluster: 'prod', ...more });
const rebind = (cluster: string) => bind({ result: () => undefined } as never, { cluster });
const withCode = (code: string) => expect.objectContaining({ findings: [expect.objectContaining({ code })] });

test('a copy with other hosts can be looked at, and does not take the name', () => {
  loadCluster(file('prod', ['a', 'b']));
  expect(serversOf(loadCluster(file('copy', ['x'])))).toEqual(['x']);
  expect(serversOf(loadCluster('prod'))).toEqual(['a', 'b']);
});

test("it can neither start runs nor steer the other cluster's, until it is bound", () => {
  loadCluster(file('prod', ['a']));
  const copy = file('copy', ['x']);
  expect(() => clusterOfRun(copy)).toThrow(withCode('name-taken'));
  expect(() => clusterName(copy)).toThrow(withCode('name-taken'));
  rebind(copy);
  expect([clusterName(copy), serversOf(loadCluster('prod'))]).toEqual(['prod', ['x']]);
});

test('another file for the same cluster takes the name, as servers come and go', () => {
  loadCluster(file('prod', ['a', 'b']));
  clusterOfRun(file('second', ['b', 'c']));
  file('second', ['c', 'd']);
  expect(serversOf(askedCluster(names(), { cluster: 'prod' }))).toEqual(['c', 'd']);
});

test('a file that was edited to other hosts serves by its path, and not by its name or on a schedule', async () => {
  const tiedTo = { hosts: hostsOf(loadCluster(file('prod', ['a']))) };
  const { name: cluster, servers } = clusterOfRun(file('prod', ['x']));
  expect(serversOf(askedCluster(names(), { cluster, servers }))).toEqual(['x']);
  expect(() => loadCluster('prod')).toThrow(withCode('name-taken'));
  expect(() => askedCluster(names(), { cluster })).toThrow(withCode('name-taken'));
  await expect(scheduled({ tiedTo })).rejects.toEqual(withCode('schedule-elsewhere'));
  await expect(scheduled()).rejects.toEqual(withCode('schedule-elsewhere'));
});

test("an earlier release's link keeps its name, and its schedules keep their file when the name moves", async () => {
  mkdirSync(`${folder}/home/clusters`, { recursive: true });
  symlinkSync(file('prod', ['a']), `${folder}/home/clusters/prod.yaml`);
  loadCluster(file('copy', ['x']));
  expect(serversOf(loadCluster('prod'))).toEqual(['a']);
  rebind(`${folder}/copy.yaml`);
  expect(serversOf(await scheduled())).toEqual(['a']);
  rmSync(`${folder}/prod.yaml`);
  await expect(scheduled()).rejects.toEqual(withCode('schedule-elsewhere'));
});

test('a run on a copy with other settings does not change those of the schedules', async () => {
  const path = file('prod', ['a'], { s3: { folder: 'prod' } });
  openBindings().bindSchedules('prod', loadCluster(path), path);
  clusterOfRun(file('copy', ['a'], { s3: { folder: 'scratch' } }));
  expect((await scheduled()).s3?.folder).toBe('prod');
});

test("a file in a worker's own folder says what its name means, but moves no schedule", async () => {
  file('prod', ['a']);
  await scheduled({}, { clusters: folder });
  file('prod', ['x']);
  expect(serversOf(askedCluster(names({ clusters: folder }), { cluster: 'prod' }))).toEqual(['x']);
  await expect(scheduled({}, { clusters: folder })).rejects.toEqual(withCode('schedule-elsewhere'));
});

test('a damaged record is not taken for a free name', () => {
  loadCluster(file('prod', ['a']));
  writeFileSync(`${folder}/home/clusters/prod.json`, '{"version":2}');
  expect(() => clusterOfRun(file('copy', ['x']))).toThrow(withCode('unreadable-file'));
});

test('the same address behind another jump host is another machine', () => {
  const behind = (jump?: string) => [{ address: '10.0.0.1:22', jump }];
  expect([undefined, 'eu', 'us'].map((jump) => shareAServer(behind('eu'), behind(jump)))).toEqual([true, true, false]);
});

test.each([
  ['the same cluster', [{ id: 'a', authority: 'ca' }], false],
  ['it, with a rotated authority', [{ id: 'a', authority: 'new' }], false],
  ['it, and a server that has strayed', [{ id: 'b' }, { id: 'a' }], false],
  ['nothing that can be seen', [{}], false],
  ['a cluster founded anew on its hosts', [{ id: 'b', authority: 'ca' }], true],
  ['another authority', [{ authority: 'other' }], true],
])("a schedule's servers are %s", (_, identities, isBroken) => {
  const hosts = [{ address: 'a:22' }];
  expect(!!brokenTie('prod', { hosts, identity: { id: 'a', authority: 'ca' } }, hosts, identities)).toBe(isBroken);
});

test('servers of two clusters tie a schedule to neither', () => {
  expect(commonIdentity([{ id: 'a' }, { id: 'b' }])).toBeUndefined();
  expect(commonIdentity([{}, { authority: 'ca' }, { id: 'a', authority: 'ca' }])).toEqual({ id: 'a', authority: 'ca' });
});
