// What each action's script or call does to the model's hosts.
import type { Host, Hosts } from './hosts.js';

interface Step {
  hosts: Hosts;
  host: Host;
  seed: Host;
  operation;
  batch;
}

const keep = ({ host, operation }: Step) =>
  host.database && host.kept.push({ operation: operation.id, database: host.database });

function stop({ host, hosts }: Step) {
  host.hasFence = true;
  host.serviceRuns = false;
  host.etcdRuns &&= hosts.etcdOutlivesService;
}

function start({ host }: Step) {
  host.hasFence = false;
  host.serviceRuns = host.etcdRuns = true;
}

/** These run through the wrapper, so they need room on the disk and are in the host's journal. */
export const SCRIPTS: Record<string, (step: Step) => void> = {
  'stage-snapshot'({ host, hosts, operation }) {
    host.staged = hosts.snapshots.find(({ time }) => operation.snapshot.name === `snapshot-${time}`)!.writes;
  },
  'stage-database'({ host }) {
    host.staged = host.database!.writes;
  },
  'stand-down'(step) {
    const { hosts, host, seed } = step;
    const others = hosts.clusters.find((one) => one.includes(seed))!.filter((one) => one !== host);
    if (others.length > seed.database!.members.filter(({ isLearner }) => !isLearner).length / 2) stop(step);
    host.hasFence = true;
  },
  'stop-service': stop,
  killall({ host }) {
    host.etcdRuns = false;
  },
  'cluster-reset'(step) {
    const { host, hosts, batch } = step;
    keep(step);
    hosts.found(host, batch.with.from === 'staged' ? host.staged! : host.database!.writes);
  },
  'start-service': start,
  'wipe-db'(step) {
    keep(step);
    Object.assign(step.host, { database: null, joins: step.seed });
  },
  rejoin(step) {
    step.host.joins = step.seed;
    start(step);
  },
  'put-back'(step) {
    const { host, seed, operation } = step;
    const member = operation.undo.members[host.name];
    if ((operation.undo.rebuilds && host !== seed) || (host.database?.name ?? null) === member) return;
    keep(step);
    host.database = host.kept.find(({ database }) => database.name === member)?.database ?? null;
  },
};

/** These go through etcd or the API, and fail unless the seed serves. */
export const CALLS: Record<string, (step: Step) => string | void> = {
  'remove-member'({ hosts, seed, operation }) {
    const isLeaving = ({ peerUrl }) => operation.live.leaving.addresses.includes(new URL(peerUrl).hostname);
    const members = seed.database!.members.filter((one) => !isLeaving(one));
    const voters = members.filter(({ isLearner }) => !isLearner);
    const up = voters.filter(({ name }) => [...hosts.serving.keys()].some(({ database }) => database!.name === name));
    if (up.length <= voters.length / 2) return 'quorum-risk';
    hosts.commit(seed, { members });
  },
  ...Object.fromEntries(
    ['tidy-nodes', 'drain', 'uncordon', 'compact', 'defragment', 'disarm'].map((name) => [name, () => undefined]),
  ),
};
