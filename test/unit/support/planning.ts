// A cluster as a record of what planning would observe in it. The nodes go through the parsers that real ones do.
import { readFileSync } from 'node:fs';
import { listKeptFiles } from '../../../core/actions/put-back/find-undo.js';
import { compareWithOldData } from '../../../core/actions/put-back/survey.js';
import { findCopies, openCopy } from '../../../core/actions/stage-snapshot/proof.js';
import type { Cluster, ClusterNode } from '../../../core/cluster/cluster-file.js';
import { error, findingsOf, isError, type Finding } from '../../../core/finding.js';
import { summarise, type ReachedNode, type SeenNode } from '../../../core/host/observation.js';
import { surveyed, type SurveyedServer } from '../../../core/host/surveyed-server.js';
import type { Plan } from '../../../core/plan/plan.js';
import { decide, type Answer, type Observable, type Planning } from '../../../core/plan/rounds.js';
import { planRun } from '../../../core/planner/planner.js';
import { recheck } from '../../../core/planner/recheck.js';
import * as asked from '../../../core/preflight/observables.js';
import { packageFile } from '../../../remote/package-files.js';
import { discover, k3s, K3S_CONFIG, nodeOf, rke2, RKE2_CONFIG } from './hosts.js';
import { brief, member, server } from './nodes.js';
import { parse } from './plans.js';

export const NOW = Date.parse('2026-03-01T03:00:00Z');
export const VERSION = 'v1.31.4+rke2r1';
export const AUTHORITY = 'the authority of prod';

export const SNAPSHOT = {
  name: 'nightly',
  place: { kind: 'server', node: 'cp-1', path: '/data/server/db/snapshots/nightly' },
  size: 2 ** 20,
  createdAt: '2026-03-01T01:00:00.000Z',
} as const;

export const CONTENT = {
  sha256: 'a'.repeat(64),
  bytes: 2 ** 20,
  liveBytes: 2 ** 19,
  revision: 200,
  keys: 100,
  entries: new Map(),
  digest: 'digest',
  hasLeases: true,
  nodes: [],
  storedNodes: [],
  members: [],
  volumes: [],
  alarms: [],
  encryptsSecrets: false,
  hasRancherAgent: false,
  kubernetesVersions: [VERSION],
  etcdVersion: undefined,
  clusterId: 'uid',
  bootstrap: new Map(),
};

/** How a node differs from a healthy one. */
export interface NodeState {
  isOff?: boolean;
  dataDir?: string;
  /** Further lines of its config.yaml. */
  config?: string;
  /** Further files, by path. */
  files?: Record<string, string>;
  /** Whether it has never started. */
  isBlank?: boolean;
  /** Whether it is a K3s, which keeps its data in SQLite. */
  onSqlite?: boolean;
  /** Records of survey.sh. */
  survey?: Record<string, string>;
  seen?: Partial<SeenNode>;
  /** Of its database. */
  revision?: number;
}

export const shipped = (name: string) => readFileSync(packageFile(`runbooks/${name}.yaml`), 'utf8');

const numberOf = ({ host }: ClusterNode) => Number(host.at(-1));

/** The servers cp-1, cp-2 and so on, and then the agents. They are healthy until a test says otherwise. */
export class RecordedCluster {
  readonly cluster: Cluster;
  /** The names of the questions of each round, and their answers, in the last planning. */
  questions: string[][] = [];
  rounds: Answer[][] = [];
  private readonly states = new Map<string, NodeState>();
  private readonly answers = new Map<string, (query: never) => unknown>();

  constructor(servers = 3, agents = 1) {
    const nodes = Array.from({ length: servers + agents }, (_, at) => {
      const { host } = server(at + 1).peerEndpoint;
      return at < servers
        ? nodeOf({ name: `cp-${at + 1}`, host })
        : nodeOf({ name: `worker-${at + 1 - servers}`, host, role: 'agent' });
    });
    this.cluster = { name: 'prod', disposable: false, nodes };

    this.answer(asked.surveyNodes, (targets) => this.survey(targets));
    this.answer(asked.isPortOpen, ({ to }) => nodes.some((node) => node.host === to.host && !this.stateOf(node).isOff));
    this.answer(asked.dialPort, () => 'open');
    this.answer(asked.readHashes, ({ members }) =>
      Object.fromEntries(members.map(({ node }) => [node.name, { hash: '1', revision: 300, compacted: 0 }])),
    );
    this.answer(asked.compareDatabases, ({ servers: some }) =>
      Object.fromEntries(
        some.map(({ node }) => [
          node.name,
          { revision: this.stateOf(node).revision ?? 300, members: this.members, bytes: 2 ** 20 },
        ]),
      ),
    );
    this.answer(asked.readHostFile, () => undefined);
    this.answer(asked.listOperations, () => []);
    this.answer(asked.readPodAuthority, () => '');
    this.answer(compareWithOldData, () => []);
    this.answer(findCopies, () => ({ copies: [SNAPSHOT], others: [], findings: [] }));
    this.answer(openCopy, () => ({
      content: CONTENT,
      token: { fingerprint: '0123456789ab', location: '/data/server/token on cp-1' },
      files: { ServerCA: AUTHORITY },
      problems: [],
      changesSince: [],
      lastWrite: 0,
    }));
  }

  answer<Query, Value>({ question }: Observable<Query, Value>, give: (query: Query) => NoInfer<Value>): this {
    this.answers.set(question, give);
    return this;
  }

  /** Without names, it changes every server. */
  set(state: NodeState, ...names: string[]): this {
    for (const name of names.length ? names : this.servers.map((node) => node.name)) {
      const before = this.states.get(name);
      this.states.set(name, { ...before, ...state, seen: { ...before?.seen, ...state.seen } });
    }
    return this;
  }

  /** Leaves the records of an operation on the servers, each of which keeps the database that it had before. */
  remember(plan: Plan, outcome?: string): this {
    const { id, owner } = plan.operation;
    const closed = outcome ? { outcome, owner, members: [] } : undefined;
    const claim = outcome ? undefined : { operation: id, owner, holder: 'ana at her desk', run: 'run' };
    return this.set({ seen: { claim } })
      .answer(asked.listOperations, (servers) =>
        servers.map((one) => ({
          id,
          format: 1,
          closed,
          runs: ['run'],
          revision: plan.operation.revision,
          server: one,
        })),
      )
      .answer(asked.readOperation, ({ entries }) => ({
        plan,
        holders: entries.map((entry) => entry.server.node.name),
        closings: entries.flatMap((entry) => entry.closed ?? []),
      }))
      .answer(listKeptFiles, ({ server: { node } }) => ({
        noted: [],
        present: [],
        databases: [{ member: member(numberOf(node)).name, folder: `/kept/${node.name}` }],
      }))
      .answer(asked.askAboutRun, () => ({ state: 'ended', isOwnWorker: true }));
  }

  /** `runbook` is a shipped one's name, or the text of another. */
  planning(runbook: string, inputs: Record<string, unknown> = {}, operation = 'op'): Planning<Plan> {
    const parsed = parse(runbook.includes('\n') ? runbook : shipped(runbook));
    return planRun({ cluster: this.cluster, runbook: parsed, inputs, operation, owner: 'ana' }, NOW);
  }

  /** Throws the Fault of a refusal. */
  plan(runbook: string, inputs: Record<string, unknown> = {}, operation = 'op'): Plan {
    return this.inRounds(() => this.planning(runbook, inputs, operation));
  }

  recheck(approved: Plan): Plan['fingerprints'] {
    // An approved Plan has been through Temporal, and so through JSON.
    return this.inRounds(() => recheck(JSON.parse(JSON.stringify(approved)) as Plan, NOW + 600_000));
  }

  private inRounds<Result>(start: () => Planning<Result>): Result {
    [this.questions, this.rounds] = [[], []];
    for (;;) {
      const decision = decide(start(), this.rounds);
      if ('result' in decision) return decision.result;
      if ('fault' in decision) throw decision.fault;
      this.questions.push(decision.observe.map(({ name }) => name));
      this.rounds.push(
        decision.observe.map(({ name, query }) => {
          const give = this.answers.get(name);
          if (!give) throw new Error(`the test has no answer to "${name}"`);
          try {
            return { value: give(query as never) };
          } catch (thrown) {
            return { thrown };
          }
        }),
      );
    }
  }

  private get servers() {
    return this.cluster.nodes.filter(({ role }) => role === 'server');
  }

  private get members() {
    return this.servers.map((node) => member(numberOf(node)));
  }

  private stateOf({ name }: ClusterNode): NodeState {
    return this.states.get(name) ?? {};
  }

  survey(targets: ClusterNode[]): asked.SurveyedNodes {
    const off = targets.filter((node) => this.stateOf(node).isOff);
    const reached = targets.filter((node) => !off.includes(node)).map((node) => this.reach(node));
    return {
      reached,
      servers: reached.filter(({ node }) => node.role === 'server').map((one) => this.surveyServer(one)),
      silent: off.map((node) => ({ node, problem: error('unreachable', 'it is silent', '', { node: node.name }) })),
      obstacles: [],
    };
  }

  private reach(node: ClusterNode): ReachedNode {
    const { dataDir = '/data', config = '', seen, isBlank, files, onSqlite } = this.stateOf(node);
    const n = numberOf(node);
    const isServer = node.role === 'server';
    const settings = `node-name: ${node.name}\nnode-ip: ${node.host}\ndata-dir: ${dataDir}\ntoken: secret\n${config}`;
    const data = {
      [`${dataDir}/server/db/etcd/name`]: member(n).name,
      [`${dataDir}/server/db/${onSqlite ? 'state.db' : 'etcd/member/wal/0.wal'}`]: '',
      [`${dataDir}/server/tls/server-ca.crt`]: AUTHORITY,
      [`${dataDir}/server/token`]: 'secret',
    };
    const own = { ...files, ...(isServer && !isBlank ? data : {}) };
    const install = discover({
      ...(onSqlite ? k3s([], { [K3S_CONFIG]: settings, ...own }) : rke2({ [RKE2_CONFIG]: settings, ...own })),
      status: { [onSqlite ? 'k3s' : `rke2-${node.role}`]: isBlank ? 'inactive disabled' : 'active enabled' },
      facts: { etcd: isServer && !isBlank ? '200' : '' },
      node,
    });
    const view = onSqlite ? { id: '', leader: null, members: null } : { members: this.members };
    const { etcd } = isServer && !isBlank ? server(n, { marker: null, ...view }) : { etcd: { silent: 'it has none' } };
    const records = { claim: undefined, receipts: {}, closed: undefined, journal: [] };
    return { node, install, seen: { ...summarise(node.name, install), ...records, etcd, ...seen } };
  }

  private surveyServer({ node, install, seen }: ReachedNode): SurveyedServer {
    const records = {
      version: `rke2 version ${VERSION}`,
      disk: '/dev/sda1 20000000 10000000 10000000 50% /',
      'database-bytes': String(2 ** 20),
      clock: String(NOW / 1000),
      unpacked: `1 ${install.dataDir}/data/v1.31.4-rke2r1-0a1b/bin`,
      ...this.stateOf(node).survey,
    };
    const facts = surveyed(seen, install, new Map(Object.entries(records)), NOW);
    if (this.stateOf(node).onSqlite) return { ...facts, liveMembers: undefined };
    return 'id' in seen.etcd
      ? { ...facts, liveMembers: this.members }
      : {
          ...facts,
          liveMembers: undefined,
          storedMembers: seen.member === null && this.stateOf(node).isBlank ? undefined : this.members,
        };
  }
}

/** The errors with which a planning is refused, if it is. */
export function refusals(plan: () => unknown) {
  try {
    plan();
  } catch (thrown) {
    return findingsOf(thrown).filter(isError);
  }
  return [];
}

export const errorsAmong = (findings: Finding[]) => brief(findings.filter(isError));

/** The batches that run, each as its step and nodes. */
export const outline = ({ batches }: Plan) =>
  batches.filter(({ skip }) => !skip).map(({ step, nodes }) => `${step} ${nodes.join()}`.trim());
