// What the product would observe of the model's hosts. Everything that decides is the product's own code.
import { effectsOf } from '../../../core/actions/index.js';
import { listKeptFiles } from '../../../core/actions/put-back/find-undo.js';
import { findCopies, openCopy } from '../../../core/actions/stage-snapshot/proof.js';
import { advise } from '../../../core/advice/advise.js';
import { readRunbook } from '../../../core/advice/prove.js';
import { findOperations } from '../../../core/doctor/find-open.js';
import { etcdClustersOf, mainEtcdCluster } from '../../../core/etcd/clusters.js';
import { error, Fault } from '../../../core/finding.js';
import { undoneBy } from '../../../core/plan/plan.js';
import { beganHere, readOwnRunbooks } from '../../../core/planner/adopt.js';
import { observeServers } from '../../../core/planner/reopen.js';
import * as asked from '../../../core/preflight/observables.js';
import { nodeOf } from '../support/hosts.js';
import { AUTHORITY, CONTENT, NOW, RecordedCluster, shipped } from '../support/planning.js';
import { parse } from '../support/plans.js';
import type { Database, Host, Hosts } from './hosts.js';

const memo = (make) => {
  const made = new Map();
  return (key) => made.get(key) ?? made.set(key, make(key)).get(key);
};

export const runbookNamed = memo((name) => parse(shipped(name)));

/** Healthy servers as the real parsers read them. The model changes only their state. */
const healthy = memo((count) => {
  const recorded = new RecordedCluster(count, 0);
  return recorded.survey(recorded.cluster.nodes);
});

export const dateOf = (time: number) => new Date(NOW + time * 1000).toISOString();

/** The runs that one Temporal knows. */
export interface Temporal {
  standing(run: string): 'open' | 'waiting' | 'ended' | 'unknown';
}

export class Observations {
  readonly cluster;
  readonly answers: Map<string, (query) => unknown>;

  constructor(
    private readonly hosts: Hosts,
    private readonly temporal: Temporal,
  ) {
    const nodes = hosts.all.map(({ name, address }) => nodeOf({ name, host: address }));
    this.cluster = { name: 'prod', disposable: false, nodes };
    const at = ({ host }) => hosts.all.find(({ address }) => address === host);
    const byName = (servers, read) =>
      Object.fromEntries(servers.map(({ node }) => [node.name, read(hosts.named(node.name))]));
    const table = [
      [asked.surveyNodes, (targets) => this.survey(targets)],
      [observeServers, ({ servers, operation }) => this.observe(servers, operation)],
      [
        asked.isPortOpen,
        ({ from, to }) => from.some(({ node }) => this.peerPortAnswers(hosts.named(node.name), at(to))),
      ],
      [asked.dialPort, ({ from, to }) => (hosts.reaches(hosts.named(from.name), at(to)!) ? 'open' : 'unreachable')],
      [asked.readHashes, ({ members }) => byName(members, () => ({ hash: '1', revision: 1, compacted: 0 }))],
      [asked.readDatabase, ({ node }) => stateOf(hosts.named(node.name).database)],
      [
        asked.compareDatabases,
        ({ servers, keptIn = {} }) =>
          byName(servers, (host) => stateOf(keptIn[host.name] ? host.kept[keptIn[host.name]].database : host.database)),
      ],
      [asked.readHostFile, () => undefined],
      [asked.readPodAuthority, () => ''],
      [asked.listOperations, (servers) => this.operations(servers)],
      [asked.readOperation, ({ entries, reference }) => readOperation(entries, reference)],
      [asked.askAboutRun, ({ run }) => ({ state: temporal.standing(run), isOwnWorker: true })],
      [
        beganHere,
        ({ entries, frozen }) =>
          entries.some(({ id, runs }) => id === frozen.operation.id && temporal.standing(runs[0]) !== 'unknown'),
      ],
      [readOwnRunbooks, (name) => ({ runbooks: [runbookNamed(name)], localFiles: true })],
      [readRunbook, runbookNamed],
      [listKeptFiles, ({ server, undo }) => keptFiles(hosts.named(server.node.name), undoneBy(undo))],
      [
        findCopies,
        ({ query }) => ({
          copies: this.snapshots().filter(({ name }) => name === query.name),
          others: [],
          findings: [],
        }),
      ],
      [openCopy, () => OPENED],
    ];
    this.answers = new Map(table.map(([{ question }, answer]) => [question, answer]));
  }

  /** Throws the Fault of a refusal. */
  decide(planning) {
    let next = planning.next();
    const answer = ({ name, query }) => {
      try {
        return { value: this.answers.get(name)!(query) };
      } catch (thrown) {
        if (thrown instanceof Fault) return { thrown };
        throw thrown;
      }
    };
    while (!next.done) next = planning.next(next.value.map(answer));
    return next.value;
  }

  /** As `doctor` asks, or the run `asker`. */
  advice(asker?: string) {
    const { hosts } = this;
    const { reached, servers, silent } = this.survey(this.cluster.nodes);
    const isServing = ({ name }) => hosts.serving.has(hosts.named(name));
    const main = mainEtcdCluster(etcdClustersOf(servers));
    const facts = {
      cluster: 'prod',
      at: Date.parse(dateOf(hosts.time)),
      servers,
      silent,
      ...this.decide(findOperations(reached)),
      hashes: Object.fromEntries(
        (main?.servers ?? []).map(({ name }) => [name, { hash: '1', revision: 1, compacted: 0 }]),
      ),
      databases: Object.fromEntries(
        servers
          .filter((one) => one.member && !isServing(one))
          .map(({ name }) => [name, stateOf(hosts.named(name).database)]),
      ),
      answers: Object.fromEntries(
        hosts.all.map((to) => {
          const others = hosts.all.filter((from) => from !== to && from.answers);
          return [to.address, others.length ? others.some((from) => this.peerPortAnswers(from, to)) : undefined];
        }),
      ),
      snapshots: this.snapshots(),
      ...{ agents: [], obstacles: [], unlisted: [], folder: [] },
    };
    return this.decide(advise(this.cluster, facts, asker));
  }

  observe(targets, operation?: string) {
    this.hosts.settle();
    const installs = healthy(this.hosts.all.length).reached;
    const [reached, silent] = [[], []];
    for (const node of targets) {
      const host = this.hosts.named(node.name);
      const { install, seen } = installs[this.hosts.all.indexOf(host)];
      if (host.answers)
        reached.push({ node, install, seen: Object.assign({ ...seen }, this.stateOf(host, operation)) });
      else silent.push({ node, problem: error('unreachable', 'it does not answer', 'Check it.', { node: node.name }) });
    }
    return { reached, silent };
  }

  private survey(targets) {
    const { reached, silent } = this.observe(targets);
    const servers = reached.map(({ seen }) => {
      const host = this.hosts.named(seen.name);
      return Object.assign(
        { ...healthy(this.hosts.all.length).servers[this.hosts.all.indexOf(host)] },
        seen,
        EXAMINED,
        {
          freeBytes: host.isFull ? 0 : 2 ** 34,
          liveMembers: seen.etcdProcesses.length ? host.database!.members : undefined,
          storedMembers: seen.etcdProcesses.length ? undefined : host.database?.members,
        },
      );
    });
    return { reached, servers, silent, obstacles: [] };
  }

  private stateOf(host: Host, operation?: string) {
    const { database, serviceRuns, hasFence, claim, journal } = host;
    const [runsEtcd, state] = [this.hosts.runsEtcd(host), this.hosts.serving.get(host)];
    const own = database?.members.find(({ name }) => name === database.name);
    const { receipts = {}, closed } = host.operations.get(operation) ?? {};
    return {
      hasFence,
      claim,
      receipts,
      closed,
      journal: journal.map((entry) => ({ ...entry, effects: effectsOf(entry.action) })),
      database: database ? 'etcd' : 'none',
      member: database?.name ?? null,
      service: {
        state: state && serviceRuns ? 'active' : serviceRuns ? 'activating' : 'inactive',
        detail: '',
        restarts: 0,
        pid: 1,
      },
      etcdProcesses: runsEtcd ? [200] : [],
      etcdListeners: runsEtcd ? ['127.0.0.1:2379'] : [],
      etcd: runsEtcd
        ? {
            id: own!.id,
            leader: state ? state.members.find(({ name }) => name === state.name)!.id : null,
            isLearner: own!.isLearner,
            serving: !!state,
            revision: database!.writes.length,
            members: own!.isLearner ? null : database!.members,
            marker: database!.marker,
            errors: [],
            bytes: 2 ** 20,
          }
        : { silent: 'nothing listens' },
    };
  }

  private peerPortAnswers = (from: Host, to?: Host) => !!to && this.hosts.reaches(from, to) && this.hosts.runsEtcd(to);

  private operations = (servers) =>
    servers.flatMap((server) =>
      [...this.hosts.named(server.node.name).operations].map(([id, record]) => ({
        ...record,
        id,
        server,
        node: server.node.name,
      })),
    );

  private snapshots = () =>
    this.hosts.snapshots
      .filter(({ on }) => on?.answers ?? true)
      .map(({ time, on }) => ({
        name: `snapshot-${time}`,
        place: on
          ? { kind: 'server', node: on.name, path: `/snapshot-${time}` }
          : { kind: 's3', bucket: 'b', key: `snapshot-${time}` },
        size: 2 ** 20 + 32,
        createdAt: dateOf(time),
      }));
}

const EXAMINED = { looping: false, symptoms: [], lastWords: [], nextStart: [], overrides: [], uptimeMs: 1e9 };

const OPENED = {
  content: CONTENT,
  token: { fingerprint: '0123456789ab', location: 'the cluster file' },
  files: { ServerCA: AUTHORITY },
  ...{ problems: [], changesSince: [], lastWrite: 0 },
};

const stateOf = (database: Database | null) =>
  database
    ? {
        revision: database.writes.length,
        lastEntry: { term: 1, index: database.index },
        members: database.members,
        marker: database.marker ?? undefined,
        bytes: 2 ** 20,
      }
    : { problem: 'it has no database', damaged: false };

function readOperation(entries, reference: string) {
  const own = entries.filter(({ id }) => id === reference);
  return {
    plan: own[0].plan,
    holders: own.map(({ node }) => node),
    closings: own.flatMap(({ closed }) => closed ?? []),
  };
}

/** A folder is its place in the host's list. */
const keptFiles = ({ kept }: Host, operations: string[]) => ({
  noted: [],
  present: [],
  databases: kept.flatMap(({ operation, database }, at) =>
    operations.includes(operation) ? { member: database.name, folder: `${at}` } : [],
  ),
});
