import { effectsOf } from '../../../core/actions/index.js';
import { parseJournal } from '../../../core/host/state-files.js';
import type { EtcdView, Member, SeenNode } from '../../../core/host/observation.js';
import type { SurveyedServer } from '../../../core/host/surveyed-server.js';
import type { Finding } from '../../../core/finding.js';

export const member = (n: number): Member => ({
  id: `id${n}`,
  name: `cp-${n}-0a1b2c3d`,
  peerUrl: `https://192.0.2.1${n}:2380`,
  isLearner: false,
});

/** Server `n` of a healthy cluster of three, which cp-1 leads. */
export const server = (n: number, view: Partial<EtcdView> = {}): SeenNode => ({
  ...{ name: `cp-${n}`, nodeName: `cp-${n}`, role: 'server', distro: 'rke2', unit: 'rke2-server', dataDir: '/data' },
  ...{ runsEtcd: true, runsApi: true, runsKubelet: true, hasFence: false, database: 'etcd', claim: undefined },
  peerEndpoint: { host: `192.0.2.1${n}`, port: 2380 },
  service: { state: 'active', detail: 'running', restarts: 0, pid: 100 },
  etcdProcesses: [200],
  etcdListeners: ['127.0.0.1:2379'],
  ...{ receipts: {}, closed: undefined, journal: [], member: member(n).name },
  etcd: {
    ...{ id: `id${n}`, leader: 'id1', isLearner: false, revision: 300, serving: true, errors: [], bytes: 2 ** 20 },
    members: [1, 2, 3].map(member),
    marker: 'op/reset',
    ...view,
  },
});

export const surveyed = (n: number, change: Partial<SurveyedServer> = {}): SurveyedServer => ({
  ...server(n),
  ...{ version: 'v1.31.4+rke2r1', freeBytes: 10_000 * 2 ** 20, mounts: [], critical: {} },
  ...{ databaseBytes: 2 ** 20, quota: 2 ** 31, wasRestored: false, isDisabled: false, uptimeMs: 1e9, clockOffsetMs: 0 },
  ...{ certificate: undefined, hardening: [] },
  liveMembers: [1, 2, 3].map(member),
  formerMembers: [],
  preparation: { etcdAccounts: [], sysctls: {}, hasImages: true, imageSources: [] },
  ...change,
});

/** What changes when a server's unit is stopped and killall has run. */
export const DOWN = {
  service: { state: 'inactive', detail: 'dead', restarts: 0, pid: 0 },
  ...{ etcd: { silent: 'nothing listens' }, etcdProcesses: [], etcdListeners: [], liveMembers: undefined },
};

export const journalOf = (lines: string[] = []) => parseJournal(lines.join('\n'), effectsOf);

export const brief = (findings: Finding[]) => findings.map(({ severity, code, node }) => `${severity} ${code} ${node}`);
