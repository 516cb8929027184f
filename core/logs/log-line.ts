import { parseJson } from '../expected-errors.js';
import { Redactor } from '../secrets.js';
import { lines } from '../text.js';

/** The last line of a successful reset. Newer releases log it as an error. */
export const RESET_DONE = 'restart without --cluster-reset flag now';

/** Lines that appear in healthy starts and stops too. */
const NOISE = new RegExp(
  [
    'readyz:? 500|tls: bad certificate|[Bb]ootstrap key already exists|load-balancer\\.json|Unknown flag',
    // Any probe of a port causes this, ours too.
    'rejected connection.*\\bEOF\\b',
    'runtime core not ready|apiserver not ready|context canceled|use of closed network connection|http: Server closed',
    'invalid capacity 0 on image filesystem|unable to find data in memory cache|Skipping pod synchronization',
    'metrics\\.k8s\\.io|the object has been modified|Unable to remove old endpoints|failed to get summary stats',
  ].join('|'),
);

// logrus, zap (whose quotes may be escaped), Go itself, klog and capnslog, behind whatever prefix.
// Each looks behind only once it has found something, which makes the search ten times faster.
export const GRAVITY = {
  fatal:
    /level=(?:fatal|panic)|FATA\[|PANI\[|level\\{0,3}": ?\\{0,3}"(?:fatal|panic)|panic: |fatal error: |Error: (?<=(?:^|\]: |stderr F )Error: )|F\d{4} \d\d:| C \| /gm,
  error:
    /level=error|ERRO\[|level\\{0,3}": ?\\{0,3}"error|E\d{4} \d\d:| E \| |ERROR[\]: ]|error: (?<=(?:^|\]: )error: )|Error from server|Unable to connect/gm,
  warning: /level=warn|WARN\[|level\\{0,3}": ?\\{0,3}"warn|W\d{4} \d\d:| W \| |Failed to|Waiting for/g,
  /** systemd reports that the service failed, but not why. */
  exit: /Failed with result '|Main process exited, code=|Failed to start (?:Lightweight|Rancher)/g,
};
export type Gravity = keyof typeof GRAVITY;

/** A fatal line is never noise, except for the one that ends a successful reset. */
export const isNoise = (line: string, gravity?: Gravity) =>
  line.includes(RESET_DONE) || (gravity !== 'fatal' && NOISE.test(line));

/** The last of the gravest lines of a log; failing that, its last line. */
export function decisiveLine(log: string): string | undefined {
  const all = lines(plainText(log));
  const gravest = (Object.keys(GRAVITY) as Gravity[])
    .map((gravity) => all.findLast((line) => line.search(GRAVITY[gravity]) >= 0 && !isNoise(line, gravity)))
    .find(Boolean);
  const line = gravest ?? all.findLast((one) => !isNoise(one));
  return line && quotable(line);
}

// eslint-disable-next-line no-control-regex
const COLOUR = /(?:\x1b|\\u001b|\\x1b|#033|\^\[)\[[\d;]*[mK]/g;
/** journald and Docker. journald writes a message that has control characters as an array of bytes. */
const ENVELOPE = /^(?:.*?"MESSAGE" ?: ?|\{"log":)("(?:[^"\\\n]|\\.)*"|\[[\d, ]*\]).*/gm;

/** Whole lines as their program wrote them, without JSON envelopes and colours. */
export function plainText(text: string): string {
  const opened = text.includes('"MESSAGE"') || text.includes('{"log":') ? text.replace(ENVELOPE, unwrap) : text;
  return opened.replace(COLOUR, '').replace(/\r\n?/g, '\n');
}

function unwrap(line: string, field: string): string {
  const message = (parseJson(field) ?? line) as string | number[];
  return typeof message === 'string' ? message : new TextDecoder().decode(Uint8Array.from(message));
}

/** A secret setting and its value. The listed words are no values: they follow "token:" in upstream's own errors. */
const SECRET_SETTING =
  /((?:token|password|secret[-_]?(?:access[-_]?)?key|access[-_]?key(?:[-_]?id)?)\\*["']?(?: ?= ?|: ?)|--[\w-]{0,20}(?:token|-key)(?:\\*", ?| +)|Authorization: \w+ | -t (?<=(?:server|agent) .{0,200}))(?!(?:failed|Get|CA|token|to|is|not|or|hash|https:)[\s/])(\\*"[^"]+|'[^']+|[^\s"]+)/gi;
const WIDTH = 600;

/** A line that is fit to show: no secrets, no control characters, and short, but with `focus` still in it. */
export function quotable(line: string, focus = ''): string {
  const clean = new Redactor()
    .scrub(line.replace(/\p{Cf}/gu, '').replace(/\p{Cc}/gu, ' '))
    .replace(SECRET_SETTING, '$1[secret]')
    .replace(/^[\s>`]+/, '')
    .trim();
  const at = clean.toLowerCase().indexOf(focus.toLowerCase());
  return clean.length > WIDTH && at > WIDTH - 200
    ? `…${clean.slice(at - 200, at + WIDTH - 201)}`
    : clean.slice(0, WIDTH);
}
