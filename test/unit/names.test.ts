// A name, and a schedule, stay with the cluster that they were meant for.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { askedCluster, scheduledCluster } from '../../activities/runs/find-cluster.js';
import { bind } from '../../cli/commands/bind.js';
import { prepareRun } from '../../client/run-request.js';
import { clusterName, clusterOfRun, knownClusters, loadCluster, loadRunbook } from '../../client/targets.js';
import { brokenTie, commonIdentity, hostsOf, shareAServer } from '../../core/cluster/ties.js';
import { openBindings, openCatalog, rememberFolders } from '../../worker/home.js';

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

describe("with a worker's folder", () => {
  const inFolder = (name: string, servers: string[], more = {}) => file(`clusters/${name}`, servers, more);
  const startWorker = () => rememberFolders({ clusters: `${folder}/clusters`, runbooks: `${folder}/runbooks` });
  function endWorker() {
    const path = `${folder}/home/folders.json`;
    writeFileSync(path, readFileSync(path, 'utf8').replace('"started":"', '"started":"earlier'));
  }
  beforeEach(() => void ['clusters', 'runbooks'].map((name) => mkdirSync(`${folder}/${name}`)));

  test('commands know its names, also once it has ended, until one is started without it', () => {
    inFolder('prod', ['a']);
    const runbook = { version: 1, name: 'look', summary: 'Looks.', steps: [{ id: 'it', uses: 'diagnose' }] };
    writeFileSync(`${folder}/runbooks/look.yaml`, JSON.stringify(runbook));
    expect(() => loadCluster('prod')).toThrow(withCode('unknown-cluster'));
    for (const step of [startWorker, endWorker]) {
      step();
      expect([serversOf(loadCluster('prod')), loadRunbook('look').name]).toEqual([['a'], 'look']);
    }
    rememberFolders({});
    expect(() => loadCluster('prod')).toThrow(withCode('unknown-cluster'));
  });

  test('a file goes by its own name everywhere, though it was copied with the "name" of another', async () => {
    const path = inFolder('prod-eu', ['eu']);
    inFolder('prod', ['a']);
    startWorker();
    const seen = [
      ...[loadCluster('prod-eu'), loadCluster(path), clusterOfRun(path)],
      ...[askedCluster(names(), { cluster: 'prod-eu' }), await scheduled({ cluster: 'prod-eu' })],
    ];
    expect(new Set([clusterName(path), ...seen.map(({ name }) => name)])).toEqual(new Set(['prod-eu']));
    expect(serversOf(loadCluster('prod'))).toEqual(['a']);
  });

  test('an edit there counts for commands as it does for the worker', () => {
    inFolder('prod', ['a']);
    startWorker();
    loadCluster('prod');
    inFolder('prod', ['x']);
    expect(serversOf(loadCluster('prod'))).toEqual(['x']);
  });

  test("another cluster's file takes no name from it, before, during or after", () => {
    const other = file('other', ['x']);
    loadCluster(other);
    const path = inFolder('prod', ['a']);
    startWorker();
    openBindings().yieldTo(loadCluster('prod'), path);
    expect(() => rebind(other)).toThrow(withCode('name-taken'));
    for (const step of [() => {}, endWorker]) {
      step();
      expect(() => clusterOfRun(other)).toThrow(withCode('name-taken'));
      expect([loadCluster(other), loadCluster('prod')].map(serversOf)).toEqual([['x'], ['a']]);
    }
  });

  test('once it has ended, a run on an edited copy uses that copy', () => {
    inFolder('prod', ['a']);
    startWorker();
    endWorker();
    const { name: cluster, servers } = clusterOfRun(file('copy', ['a'], { s3: { folder: 'other' } }));
    expect(askedCluster(names(), { cluster, servers }).s3?.folder).toBe('other');
  });

  test('a broken file is listed with its reason, and hides no other', () => {
    inFolder('broken', []);
    inFolder('prod-eu', ['eu']);
    loadCluster(file('own', ['a']));
    const listed = (folders = {}) =>
      knownClusters(folders).map(({ name, cluster, findings }) => `${name} ${cluster?.name ?? findings[0].code}`);
    expect(listed({ clusters: `${folder}/clusters` })).toEqual(['broken invalid-file', 'prod-eu prod-eu']);
    startWorker();
    expect(listed()).toEqual(['broken invalid-file', 'prod prod', 'prod-eu prod-eu']);
  });

  describe('on a shared Temporal', () => {
    beforeEach(() => void vi.stubEnv('TEMPORAL_ADDRESS', 'temporal.test:7233'));
    const atWorker = () =>
      askedCluster(names({ clusters: `${folder}/clusters` }), prepareRun('doctor', { cluster: 'prod' }).request);

    test('a command that needs the file says how to ask a worker', () => {
      const remedy = expect.stringContaining('"requorum run doctor -c prod"');
      const findings = [expect.objectContaining({ code: 'unknown-cluster', remedy })];
      expect(() => loadCluster('prod')).toThrow(expect.objectContaining({ findings }));
    });

    test('a run is refused if the name is another cluster for the caller than for the workers', () => {
      inFolder('prod', ['a', 'b']);
      loadCluster(file('mine', ['x']));
      expect(atWorker).toThrow(withCode('cluster-differs'));
      rebind(file('mine', ['b', 'c']));
      expect(serversOf(atWorker())).toEqual(['a', 'b']);
      rmSync(`${folder}/mine.yaml`);
      expect(serversOf(atWorker())).toEqual(['a', 'b']);
    });
  });
});
