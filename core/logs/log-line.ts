import { z } from 'zod';
import { parseJson } from '../expected-errors.js';
import { RESET_MESSAGE } from '../host/commands.js';
import { Redactor } from '../secrets.js';
import { lines } from '../text.js';
import { plainText } from './plain-text.js';

export const anyOf = (...shapes: RegExp[]) => new RegExp(shapes.map(({ source }) => source).join('|'), 'i');

/** Healthy servers log these, however often. */
const HARMLESS = anyOf(
  /bootstrap key already exists|load-balancer\.json|Unknown flag \S+ found in|Failed to get unit file state/,
  // Any probe of a port causes these, ours too.
  /rejected connection.*\bEOF\b|TLS handshake error.*(EOF|reset by peer)/,
  /context canceled|use of closed network connection|http: Server closed|failing open/,
  /invalid capacity 0 on image filesystem|unable to find data in memory cache|Nameserver limits/,
  /metrics\.k8s\.io|the object has been modified|Unable to remove old endpoints|failed to get summary stats/,
  /(ContainerStatus|DeleteContainer|RemoveContainer).*not found|revision has been compact/,
  /grpc: addrConn.*operation was canceled|Proxy error: (write|read) failed|Image garbage collection failed once/,
  /Failed to load kernel module|Failed to get the info of the filesystem|Done waiting for|client-side throttling/,
  /could not convert event object|failed to update managedFields|orphaned pod|path does not exist, ignoring/,
  /Unable to fetch (pod|container) log stats|Failed to create existing container|failed to write status|bookmark expired/,
  /status=0\/SUCCESS|error:? ?<nil>|->(RECOVERING|HEALTHY|PREFERRED|ACTIVE)\b|during parsing of last run time/,
  // containerd tries every plugin that it has, and the kubelet every runtime.
  /Registration of the \w+ container factory failed|failed to unmarshal etcd key: unexpected end of JSON/,
  /skip loading plugin|(load plugin|use snapshotter).*(aufs|btrfs|devmapper|zfs|blockfile|tracing)/,
  // These list flags, such as --fail-swap-on.
  /Running (kube[\w-]+|cloud-controller-manager) --/,
);

/** Healthy starts log these for a while. They matter only if they go on to the end of the log. */
const PASSING = anyOf(
  /readyz:? 500|tls: bad certificate|runtime core not ready|apiserver not ready|Skipping pod synchronization/,
  /no nodes have reconciled ETCDSnapshotFile|Failed to connect to proxy|Remotedialer proxy error|error in remotedialer/,
  /failed to load cni during init/,
);

/** systemd reports that the service failed, but not why. */
export const EXITS = [
  "Failed with result '",
  'Main process exited, code=',
  'entered failed state',
  'Scheduled restart job',
  'Failed to start Lightweight',
  'Failed to start Rancher',
  'service failed because',
  'Control process exited',
  'request repeated too quickly',
  'start operation timed out',
  'Active: failed',
  ...['exit-code', 'signal', 'core-dump'].map((result) => `Result: ${result}`),
];

const UNIT = /systemd\[\d+\]: ([\w@.:\\-]+\.(?:service|scope|slice|mount)): /;
const OUR_UNIT = /^(k3s|rke2|rancher|etcd|kube|containerd|docker|cri-docker).*\.service$/;

/** A whole journal has systemd's lines about every unit, and about each container. */
export function isOfAnotherUnit(line: string): boolean {
  const unit = UNIT.exec(line.slice(0, 300))?.[1];
  return !!unit && !OUR_UNIT.test(unit);
}

/** The kubelet passes on the errors of any pod, volume and probe, in the words of programs that are not the cluster's. */
export const OF_A_POD =
  /Error syncing pod|(Start|Create)Container|RunPodSandbox|ExecSync|Probe (failed|errored)|MountVolume/;

// logrus, zap (whose quotes may be escaped), Go itself, klog and capnslog, behind whatever prefix.
// Each looks behind only once it has found something, which makes the search ten times faster.
export const GRAVITY = {
  /** Newer releases log the error that ends them as a request to shut down: pkg/signals/signals.go in K3s. */
  fatal:
    /level=(?:fatal|panic|error msg="Shutdown request)|FATA\[|\[FATAL\]|PANI\[|level\\{0,3}": ?\\{0,3}"(?:fatal|panic)|panic: |fatal error: |Error: (?<=(?:^|\]: |stderr F )Error: )|F\d{4} \d\d:|"command failed" err|"Failed to (?:start ContainerManager|start cAdvisor|run kubelet)"| C \| /gm,
  error:
    /level=error|ERRO\[|level\\{0,3}": ?\\{0,3}"error|E\d{4} \d\d:| E \| |ERROR[\]: ]|error: (?<=(?:^|\]: )error: )|Error from server|Unable to connect/gm,
  warning: /level=warn|WARN\[|level\\{0,3}": ?\\{0,3}"warn|W\d{4} \d\d:| W \| |Failed to|Waiting for/g,
  exit: new RegExp(EXITS.join('|'), 'gi'),
};
type Gravity = keyof typeof GRAVITY;

export const hasGravity = (line: string, gravity: Gravity) => line.search(GRAVITY[gravity]) >= 0;
export const isFatal = (line: string) => hasGravity(line, 'fatal') && !line.includes(RESET_MESSAGE);

export const isHarmless = (line: string) => line.includes(RESET_MESSAGE) || (HARMLESS.test(line) && !isFatal(line));
export const isNoise = (line: string) => isHarmless(line) || (PASSING.test(line) && !isFatal(line));

/** A line of Go's stack trace, or of the registers after it. */
export const FRAME = /\.(go|s):\d+ \+0x|\bgoroutine \d+ .*\]:$|(^|: )(r[a-z\d]{1,5}|[cfg]s|pc|lr|sp) +0x[\da-f]+$/;

/** A pager ends a line that it cuts with ">", and "systemctl status" puts dots in it. */
export const isCut = (line: string) => /(?<!<\/?\w{1,9}|-)>\s*$|="[^"]*(?:…|\.\.\.)\s*$/.test(line.slice(-400));

/** The last of the gravest lines of a log; failing that, its last line. */
export function decisiveLine(log: string): string | undefined {
  const all = lines(plainText(log)).filter((line) => !isNoise(line));
  const gravest = (['fatal', 'error', 'warning', 'exit'] as const)
    .map((gravity) => all.findLast((line) => hasGravity(line, gravity)))
    .find(Boolean);
  const line = gravest ?? all.at(-1);
  return line && quotable(line);
}

const zapEntry = z.looseObject({ level: z.string(), msg: z.string(), error: z.string().optional() });
const UNSHOWN = ['level', 'ts', 'msg', 'error', 'caller', 'logger', 'stacktrace'];

/** etcd logs JSON, behind whatever prefix the journal or the pod's log adds. */
function parseZap(line: string) {
  const at = line.indexOf('{"level"');
  const entry = at < 0 ? undefined : zapEntry.safeParse(parseJson(line.slice(at))).data;
  return entry && { prefix: line.slice(0, at), entry };
}

function readable(line: string): string {
  const zap = parseZap(line);
  if (!zap) return line;
  const { level, ts, msg, error } = zap.entry;
  const fields = Object.entries(zap.entry)
    .filter(([name]) => !UNSHOWN.includes(name))
    .map(([name, value]) => ` ${name}=${JSON.stringify(value)}`);
  const prefix = zap.prefix || (typeof ts === 'string' ? `${ts} ` : '');
  return `${prefix}${[level, msg, error].filter(Boolean).join(': ')}${fields.join('')}`;
}

/** This bounds what the regular expressions on a message can cost. */
const LONGEST = 4000;
const PREFIX =
  /^.{0,250}?(?:level=\w+ msg=|[IWEF]\d{4} [\d:.]+ +\d+ \S+\] |[A-Z]{4}\[[^\]]+\] | [A-Z] \| |"msg":)|^.{0,100}?(?:\[\d+\]: |std(?:err|out) F )/;

/** What a line says, with the error that it wraps at the end, and without its time and level. */
export function messageIn(line: string): string {
  const entry = parseZap(line)?.entry;
  const parts = [entry?.msg, entry?.target, entry?.error].filter((part) => typeof part === 'string');
  if (parts.length) return parts.join(': ').slice(0, LONGEST);
  return line
    .slice(0, LONGEST)
    .replace(PREFIX, '')
    .replace(/" (?:[\w-]+=\S+ )*err(?:or)?="/, ': ')
    .replace(/(?<!\\)"(?: [\w-]+=(?:"[^"]*"|\S+))+\s*$/, '')
    .replace(/^"|"\s*$/g, '')
    .replace(/\\+"/g, '"')
    .trim();
}

/** A secret setting and its value. The listed words are no values: they follow "token:" in upstream's own errors. */
const SECRET_SETTING =
  /((?:token|password|secret[-_]?(?:access[-_]?)?key|access[-_]?key(?:[-_]?id)?)\\*["']?(?: ?= ?|: ?)|--[\w-]{0,20}(?:token|-key)(?:\\*", ?| +)|Authorization: \w+ | -t (?<=(?:server|agent) .{0,200}))(?!(?:failed|Get|CA|token|to|is|no|not|or|permission|hash|https:)[\s/])(\\*"[^"]+|'[^']+|[^\s"]+)/gi;
const WIDTH = 600;

/** Also without control characters, which could hide a secret's name or steer a terminal. */
export const withoutSecrets = (text: string) =>
  new Redactor().scrub(text.replace(/\p{Cf}/gu, '').replace(/\p{Cc}/gu, ' ')).replace(SECRET_SETTING, '$1[secret]');

/** A line that is fit to show: no JSON or secrets, and short, but with `focus` still in it. */
export function quotable(line: string, focus = ''): string {
  const clean = withoutSecrets(readable(line))
    .replace(/^[\s>`]+/, '')
    .trim();
  const at = clean.toLowerCase().indexOf(focus.toLowerCase());
  return clean.length > WIDTH && at > WIDTH - 200
    ? `…${clean.slice(at - 200, at + WIDTH - 201)}`
    : clean.slice(0, WIDTH);
}
