// One entry for each shipped runbook that changes a host: the cluster that it meets, and what it must leave.
import { expect } from 'vitest';
import { waitFor, type LabHost, type LabOptions } from '../../../dist/lab/index.js';
import { exists, out, property, takeDown } from '../../support/cluster.js';
import { ACCEPT, expectHandedBack } from '../../support/rancher.js';
import { certificateOf, NAME, oldSettings } from '../../support/rebuild.js';
import { tarOfDb } from '../../support/sqlite-restore.js';
import type { FaultName } from './mishaps.js';
import type { Entry, Stage } from './scene.js';

/** What loopback hosts can have, where a cluster has only one server. */
const ON_ONE_LOOPBACK_HOST: FaultName[] = [
  'a killed worker',
  'a killed Temporal',
  'a second operator',
  'a cut connection',
  'a power cut',
];

const names = (hosts: LabHost[]) => hosts.map(({ name }) => name).join();

/** Every server has a snapshot that lacks a write, so a rollback is always on offer, and always shows. */
async function cluster({ startLab, write, pick }: Stage, options: Partial<LabOptions> = {}) {
  const lab = await startLab(options);
  const { servers } = lab;
  const target = pick(servers);
  await write(target);
  const snapshots = await Promise.all(servers.map((host) => host.saveSnapshot()));
  const unsaved = await write(target);
  // A linearizable read shows that the write has reached that member.
  await Promise.all(servers.map((host) => host.etcdctl('get', unsaved)));
  const others = servers.filter((host) => host !== target);
  const snapshot = snapshots[servers.indexOf(target)];
  return { lab, target, others, snapshot, unsaved, scene: { cluster: lab.clusterFile, servers } };
}

/** The same for K3s on SQLite, with a backup that the product has not made. */
async function onSqlite({ startLab, write }: Stage) {
  const lab = await startLab({ distro: 'k3s', datastore: 'sqlite' });
  const [host] = lab.servers;
  await write(host);
  const snapshot = await tarOfDb(host);
  const unsaved = await write(host);
  return { lab, host, snapshot, unsaved, scene: { cluster: lab.clusterFile, servers: lab.servers } };
}

const memberOf = async (asked: LabHost, { address }: LabHost) =>
  (await asked.members()).find(({ peerURLs }) => new URL(peerURLs[0]).hostname === address)?.id;

/** A ConfigMap that only a snapshot has. */
async function deletedObject(stage: Stage) {
  const { scene, lab, target } = await cluster(stage);
  await target.kubectl('create', 'configmap', 'deleted');
  const { name: snapshot } = await target.saveSnapshot({ name: 'with-it' });
  await target.kubectl('delete', 'configmap', 'deleted');
  const isThere = async (host: LabHost) =>
    !!(await host.etcdctl('get', '/registry/configmaps/default/deleted', '--keys-only')).trim();
  return { scene, lab, isThere, inputs: { snapshot, names: 'configmap/deleted' } };
}

const rancher = () => import('./rancher.js');

export const RUNBOOKS: Record<string, Entry> = {
  'restore-snapshot': {
    seeds: [10, 12, 14],
    async prepare(stage) {
      const { scene, snapshot, unsaved } = await cluster(stage);
      return {
        ...scene,
        inputs: { snapshot: snapshot.name },
        expect: ({ finished, keys }) => finished && expect(keys).not.toContain(unsaved),
      };
    },
  },
  rebuild: {
    seeds: [9, 13],
    async prepare({ startLab, write }) {
      const lab = await startLab({ servers: 1, s3: true, config: oldSettings() });
      const [old] = lab.servers;
      await write(old);
      // A snapshot's name counts in seconds, and the plan lists what was written from then on as lost.
      const written = Date.now();
      await waitFor('the next second', () => Date.now() > written + 1000);
      await old.saveSnapshot({ s3: true });
      await old.burn();
      await lab.useNewServers();
      return {
        cluster: lab.clusterFile,
        servers: lab.servers,
        inputs: { snapshot: 'latest' },
        async expect({ members }) {
          for (const host of members) {
            expect(await property(host, 'UnitFileState'), host.name).toBe('enabled');
            expect((await certificateOf(host)).checkHost(NAME), host.name).toBe(NAME);
          }
        },
      };
    },
  },
  undo: {
    seeds: [3],
    async prepare(stage) {
      const { scene, lab, target, snapshot, unsaved } = await cluster(stage);
      await stage.run('restore-snapshot', lab, { snapshot: snapshot.name });
      const setAside = await stage.write(target);
      return {
        ...scene,
        expect: ({ finished, keys }) =>
          finished && expect([keys.includes(unsaved), keys.includes(setAside)]).toEqual([true, false]),
      };
    },
  },
  'recover-quorum': {
    seeds: [1, 5],
    async prepare(stage) {
      const { scene, others } = await cluster(stage);
      await Promise.all(others.map((host) => host.powerOff()));
      return { ...scene, inputs: { fenced: names(others) } };
    },
  },
  rehearse: {
    seeds: [1, 5],
    async prepare(stage) {
      const { scene, lab } = await cluster(stage);
      return { ...scene, cluster: stage.operator.clusterFile(lab, (file) => (file.disposable = true)) };
    },
  },
  'remove-server': {
    seeds: [2, 3, 5],
    async prepare(stage) {
      const { scene, target } = await cluster(stage);
      return {
        ...scene,
        inputs: { server: target.name },
        mayStayOut: [target],
        expect: ({ finished, members }) => finished && expect(names(members)).not.toContain(target.name),
      };
    },
  },
  'replace-server': {
    seeds: [1, 3, 6],
    quick: [1],
    async prepare(stage) {
      const { scene, target } = await cluster(stage);
      const former = await memberOf(target, target);
      return {
        ...scene,
        inputs: { server: target.name },
        expect: async ({ finished, members }) =>
          finished && expect(await memberOf(members[0], target)).not.toBe(former),
      };
    },
  },
  'add-server': {
    seeds: [2, 3],
    async prepare(stage) {
      const { scene, lab, target } = await cluster(stage);
      await stage.run('remove-server', lab, { server: target.name });
      return {
        ...scene,
        inputs: { server: target.name },
        mayStayOut: [target],
        expect: ({ finished, members }) => finished && target.isOn && expect(names(members)).toContain(target.name),
      };
    },
  },
  'start-servers': {
    seeds: [1, 2],
    async prepare(stage) {
      const { scene, others } = await cluster(stage);
      await takeDown(others);
      return { ...scene, inputs: { servers: names(others) } };
    },
  },
  'reclaim-space': {
    seeds: [2, 6],
    async prepare(stage) {
      const { scene, target } = await cluster(stage);
      const { revision } = JSON.parse(await target.etcdctl('put', '/history', 'old', '-w', 'json')).header;
      await target.etcdctl('put', '/history', 'new');
      return {
        ...scene,
        expect: ({ finished, members }) =>
          finished && expect(members[0].etcdctl('get', '/history', `--rev=${revision}`)).rejects.toThrow('compacted'),
      };
    },
  },
  'save-snapshot': {
    seeds: [5],
    quick: [5],
    async prepare(stage) {
      const { scene } = await cluster(stage);
      const saved = (host: LabHost) => out(host, `find ${host.dataDir}/server/db/snapshots -name 'wanted-*'`);
      return {
        ...scene,
        inputs: { name: 'wanted' },
        // It may be on a server that has died since.
        expect: async ({ finished, members }) =>
          finished && members.length === 3 && expect((await Promise.all(members.map(saved))).join('')).not.toBe(''),
      };
    },
  },
  'prune-snapshots': {
    seeds: [4],
    async prepare(stage) {
      const { scene, target, snapshot } = await cluster(stage);
      const yesterday = Math.floor(Date.now() / 1000) - 86_400;
      const old = (host: LabHost) => `${host.dataDir}/server/db/snapshots/on-demand-${host.name}-${yesterday}`;
      for (const host of scene.servers)
        await host.sh(
          `cp ${host.dataDir}/server/db/snapshots/on-demand-* ${old(host)} && touch -d @${yesterday} ${old(host)}`,
        );
      return {
        ...scene,
        inputs: { keep: '1' },
        async expect({ finished, members }) {
          if (members.includes(target)) expect(await exists(target, snapshot.path), 'the newest').toBe(true);
          // A server that was away keeps its own.
          if (finished) expect(await Promise.all(members.map((host) => exists(host, old(host))))).toContain(false);
        },
      };
    },
  },
  'restore-objects': {
    seeds: [1],
    async prepare(stage) {
      const { scene, inputs, isThere } = await deletedObject(stage);
      return {
        ...scene,
        inputs,
        expect: async ({ finished, members }) => finished && expect(await isThere(members[0])).toBe(true),
      };
    },
  },
  'undo-objects': {
    seeds: [1],
    async prepare(stage) {
      const { scene, lab, inputs, isThere } = await deletedObject(stage);
      await stage.run('restore-objects', lab, inputs);
      return {
        ...scene,
        expect: async ({ finished, members }) => finished && expect(await isThere(members[0])).toBe(false),
      };
    },
  },
  'migrate-to-etcd': {
    seeds: [532],
    async prepare({ startLab, write }) {
      const { clusterFile, servers } = await startLab({ distro: 'k3s', datastore: 'sqlite' });
      await write(servers[0]);
      return {
        cluster: clusterFile,
        servers,
        expect: async ({ finished }) => finished && expect(await servers[0].datastore()).toBe('etcd'),
      };
    },
  },
  'migrate-rancher': {
    seeds: [2],
    faults: ON_ONE_LOOPBACK_HOST,
    prepare: async (stage) => (await rancher()).migration(stage),
  },
  'repair-rancher-agents': {
    seeds: [1],
    faults: ON_ONE_LOOPBACK_HOST,
    prepare: async (stage) => (await rancher()).repair(stage),
  },
};

/** Runbooks on other shapes of cluster, as SHAPE/RUNBOOK. */
export const SHAPES: Record<string, Entry> = {
  'sqlite/restore-snapshot': {
    seeds: [49],
    async prepare(stage) {
      const { scene, snapshot, unsaved } = await onSqlite(stage);
      return {
        ...scene,
        inputs: { snapshot },
        async expect({ finished, members, keys }) {
          expect(await members[0].datastore()).toBe('sqlite');
          if (finished) expect(keys).not.toContain(unsaved);
        },
      };
    },
  },
  'sqlite/undo': {
    seeds: [61],
    async prepare(stage) {
      const { scene, lab, host, snapshot, unsaved } = await onSqlite(stage);
      await stage.run('restore-snapshot', lab, { snapshot });
      const setAside = await stage.write(host);
      const seen = await host.sqlite.revision();
      return {
        ...scene,
        async expect({ finished, keys }) {
          expect([await host.datastore(), (await host.sqlite.revision()) > seen]).toEqual(['sqlite', true]);
          if (finished) expect([keys.includes(unsaved), keys.includes(setAside)]).toEqual([true, false]);
        },
      };
    },
  },
  'rancher/restore-snapshot': {
    seeds: [7],
    async prepare(stage) {
      const { scene, snapshot, unsaved } = await cluster(stage, { rancher: true });
      return {
        ...scene,
        inputs: { snapshot: snapshot.name, ...ACCEPT },
        async expect({ finished, members, keys }) {
          await expectHandedBack(members);
          if (finished) expect(keys).not.toContain(unsaved);
        },
      };
    },
  },
  'rancher/undo': {
    seeds: [1],
    async prepare(stage) {
      const { scene, lab, target, snapshot, unsaved } = await cluster(stage, { rancher: true });
      await stage.run('restore-snapshot', lab, { snapshot: snapshot.name, ...ACCEPT });
      const setAside = await stage.write(target);
      return {
        ...scene,
        async expect({ finished, members, keys }) {
          await expectHandedBack(members);
          if (finished) expect([keys.includes(unsaved), keys.includes(setAside)]).toEqual([true, false]);
        },
      };
    },
  },
};
