import type { CodeWith, ErrorCode, FindingCode } from '../finding-codes.js';
import { RESET_MESSAGE } from '../host/commands.js';
import { EXITS } from './log-line.js';

/** systemd names a unit by its description, or on some distributions by its name. */
const ofUnit = (verb: string) =>
  ['Lightweight Kub', 'Rancher Kub', 'k3s.service', 'k3s-agent.s', 'rke2-server.s', 'rke2-agent.s'].map(
    (unit) => `${verb} ${unit}`,
  );

/** Lines that are no fault, but say what became of one, or what the next lines mean. */
export const MARKS = {
  starting: [
    'Starting k3s v',
    'Starting k3s 1.',
    'Starting rke2 v',
    'Starting k3s agent',
    'Starting rke2 agent',
    ...ofUnit('Starting'),
    'Active: activating (start',
  ],
  exited: EXITS,
  stopping: ofUnit('Stopping'),
  stopped: ofUnit('Stopped'),
  /** systemd's word that the unit is up. Some units are so as soon as their process exists, so it ends no fault. */
  active: ofUnit('Started'),
  started: ['k3s is up and running', 'rke2 is up and running', 'agent is up and running'],
  tested: ['etcd data store connection OK', 'ETCD server is now running', 'Connection to etcd is ready'],
  api: ['Kube API server is now running', 'Successfully registered node'],
  ready: ['Fast updating node status as it just became ready', 'event="NodeReady"'],
  cloudSetup: ['is-enabled --quiet nm-cloud-setup'],
  noCloudSetup: ['unit file state for nm-cloud-setup'],
  /** The file is parsed straight after this line, and older releases do not name it in the error. */
  registries: ['Using private registry config file'],
  runtime: ['containerd is now running', 'Start streaming server'],
  synced: ['Pod for etcd is synced', 'Pod for kube-apiserver is synced'],
  tunnelled: ['connected to proxy'],
  joining: ['Managed etcd cluster not yet initialized'],
  slow: [
    'slow fdatasync',
    'apply request took too long',
    'took too long (',
    'send out heartbeat on time',
    'Slow SQL',
    '(total time: ',
  ],
  serving: ['ready to serve client requests'],
  elected: ['elected leader', 'became leader at term'],
  /** Each start runs a one-member etcd on a copy of the database, which serves and elects whatever the cluster does. */
  temporary: ['db/etcd-tmp', 'Starting temporary etcd', 'Starting local etcd to reconcile'],
  reset: [RESET_MESSAGE],
  joined: ['Starting etcd to join cluster', 'Starting etcd for cluster ['],
  /** Only a node that has had its join address's CA gets this far. */
  admitted: ['serving-kubelet.crt'],
  promoted: ['Promoted learner'],
  connected: ['became active'],
  disarmed: ['disarmed successfully', 'alarm disarmed'],
  defragmented: ['finished defragmenting', 'bytes after defragment'],
  tombstone: ['tombstone file has been detected, removing'],
  downloading: ['Retrieving etcd snapshot'],
  /** rancher-system-agent has written to its plan; Rancher has nothing left to wait for. */
  planned: ['updated plan secret'],
  /** One of that agent's commands has succeeded, and the installer among them. */
  commanded: ['<nil> and exit code: 0'],
  installed: ['run.sh] finished with err: <nil> and exit code: 0'],
  provisioned: ['provisioning done'],
  crash: ['panic: ', 'unexpected fault address', 'fatal error: fault', 'runtime.sigpanic'],
  nilPointer: ['nil pointer dereference'],
  /** containerd has a bbolt database too, which crashes in the same words. */
  containerd: [
    'containerd/containerd/',
    'containerd/vendor/',
    'io.containerd.metadata',
    'starting containerd',
    'loading plugin \\"io.containerd',
  ],
};
export type Mark = keyof typeof MARKS;

/** Phrases are literal and of any case, so that one search finds them all. Short ones survive a pager's cut. */
export interface Pattern {
  phrases: string[];
  /** The line must match this too. */
  with?: RegExp;
  unless?: RegExp;
  /** The line must be one that ends the process. */
  fatal?: true;
  /** It must come before the service is up. */
  atStart?: true;
  /** It must come at most so many characters after that mark. */
  after?: [Mark, number];
  notAfter?: [Mark, number];
  /** The line is no fault, and ends the one that has the same `Signature.subject`. */
  clears?: true;
  /** How often a line that healthy starts have too must come, with no recovery between. @default 1 */
  times?: number;
}

/** How far a line can be trusted alone, in the order of rank. */
export const TRUST = {
  /** Names a root cause, and so explains the symptoms and other errors around it. */
  cause: { severity: 'error', explains: true },
  /** A root cause, unless somebody meant it. */
  'maybe-meant': { severity: 'warning', explains: true },
  /** Shows that something is wrong, but not why. */
  symptom: { severity: 'warning', explains: true },
  /** A certain fault that stops no server. */
  aside: { severity: 'error', explains: false },
  /** An error that no signature has, and whose chain names a component and a reason. */
  inferred: { severity: 'warning', explains: true },
  /** A fault of the host, which may or may not be what troubles the server. */
  nearby: { severity: 'warning', explains: true },
  /** Shows only that one component waits for another. */
  waiting: { severity: 'warning', explains: true },
  /** Working clusters log it too. */
  hint: { severity: 'warning', explains: false },
  note: { severity: 'info', explains: false },
} as const;

export interface Signature {
  code: FindingCode;
  trust: keyof typeof TRUST;
  patterns: (string | Pattern)[];
  message: string;
  /** What to check or mend. It names no runbook, since none can start while a run is blocked. */
  remedy: string;
  /** What follows the remedy outside a run. */
  next?: string;
  /** Marks that, coming later, prove it over. */
  endedBy: Mark[];
  /** Beside this mark its lines are another program's. */
  near?: { mark: Mark; instead: Signature };
  /** Its lines do not prove it where the log also has a finding with this code. */
  yieldsTo?: FindingCode;
  /** Its phrases say what failed, and the finding adds why, from the innermost error of the line. */
  addsReason?: true;
  /** Finds what the line is about. SUBJECT stands for that in the message and the remedy. */
  subject?: RegExp;
  /** It means something only as the log's last line. */
  atEnd?: true;
  /** It means something only if the service fails shortly after it. */
  beforeExit?: true;
  /** Wiping the server and rejoining it cures it. */
  curedByReplacing?: true;
}

export const patternsOf = ({ patterns }: Signature) =>
  patterns.map((one): Pattern => (typeof one === 'string' ? { phrases: [one] } : one));

/** A chain of errors gives an error where it ends the process, and else a warning. */
export type ChainCode = ErrorCode & CodeWith<'warning:log'>;

type Details = Omit<Signature, 'code' | 'trust' | 'endedBy'> & { endedBy?: Mark[] };

/** The registry has to allow a code the severity that its trust gives it. */
const withTrust =
  <Code extends FindingCode>(trust: Signature['trust']) =>
  (code: Code, details: Details): Signature => ({ code, trust, endedBy: [], ...details });

export const cause = withTrust<ErrorCode>('cause');
export const maybeMeant = withTrust<CodeWith<'warning:log'>>('maybe-meant');
export const symptom = withTrust<CodeWith<'warning:log'>>('symptom');
export const aside = withTrust<ErrorCode>('aside');
export const nearby = withTrust<CodeWith<'warning:log'>>('nearby');
export const waiting = withTrust<CodeWith<'warning:log'>>('waiting');
export const hint = withTrust<CodeWith<'warning:log'>>('hint');
export const note = withTrust<CodeWith<'info'>>('note');

export const DOCTOR = '"requorum doctor -c CLUSTER"';
