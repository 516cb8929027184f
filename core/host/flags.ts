// Reads a command line as RKE2 and K3s do: by urfave/cli, on top of Go's flag package.
import { splitPair } from '../text.js';

/** One flag of the service's command line, with the words that spelled it. */
export interface Flag {
  key: string;
  value: string;
  words: string[];
}

export const SHORT: Record<string, string> = {
  c: 'config',
  d: 'data-dir',
  i: 'node-ip',
  l: 'log',
  o: 'write-kubeconfig',
  s: 'server',
  t: 'token',
};

/** Settings whose values are secret. Their values may begin with a dash. */
export const SECRET_KEYS = [
  'token',
  'agent-token',
  'etcd-s3-access-key',
  'etcd-s3-secret-key',
  'etcd-s3-session-token',
  'datastore-endpoint',
  'vpn-auth',
];

/** Besides `disable-*` and `enable-*`: the BoolFlags in pkg/cli/cmds of both distributions. */
const SWITCHES = `alsologtostderr cluster-init cluster-reset debug docker embedded-registry etcd-disable-snapshots
  etcd-expose-metrics etcd-s3 etcd-s3-insecure etcd-s3-skip-ssl-verify etcd-snapshot-compress flannel-external-ip
  flannel-ipv6-masq kine-tls no-flannel node-name-from-cloud-provider-metadata nonroot-devices prefer-bundled-bin prime
  protect-kernel-defaults rootless secrets-encryption selinux supervisor-metrics tls-san-security with-node-id`.split(
  /\s+/,
);

/** A flag that we do not know, which a later release may have, is judged by the word after it. */
export function takesValue(key: string, next: string): boolean {
  if (SWITCHES.includes(key) || /^(disable|enable)-/.test(key)) return false;
  return (
    [...SECRET_KEYS, ...Object.values(SHORT), 'disable'].includes(key) ||
    /-(arg|file|dir|name|ip|address|cidr|port|iface|san|label|taint|endpoint|backend|mode)$|^etcd-s3-(bucket|folder|endpoint-ca|config-secret)$/.test(
      key,
    ) ||
    !/^(-.+|true|false)$/is.test(next)
  );
}

const isFlag = (word: string) => /^-./s.test(word) && word !== '--';

/** The name in a flag's first word. */
export function keyOf(word: string): string {
  const [name] = splitPair(word.replace(/^--?/, ''));
  return SHORT[name] ?? name;
}

/**
 * Parsing ends at the first word that is neither a flag nor a flag's value, and the service ignores the rest.
 * `skipsStrays` is asked only where releases differ in that.
 */
export function parseFlags(args: string[], skipsStrays: () => boolean): { flags: Flag[]; ignored: string[] } {
  const flags: Flag[] = [];
  const rest = [...args];
  let followsSwitch = false;
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (!isFlag(word)) {
      if (word === '--' || followsSwitch || !rest.some(isFlag) || !skipsStrays())
        return { flags, ignored: [word, ...rest] };
      continue;
    }
    const key = keyOf(word);
    const [next] = rest;
    followsSwitch = false;
    if (word.includes('=')) flags.push({ key, value: splitPair(word)[1], words: [word] });
    else if (next !== undefined && takesValue(key, next)) {
      flags.push({ key, value: next, words: [word, ...rest.splice(0, 1)] });
    } else {
      flags.push({ key, value: 'true', words: [word] });
      followsSwitch = true;
    }
  }
  return { flags, ignored: [] };
}

/**
 * The file is looked for before any parsing, so the first mention wins, even among ignored words.
 * See findConfigFileFlag in https://github.com/k3s-io/k3s/blob/main/pkg/configfilearg/parser.go
 */
export function configArgument(args: string[]): string | undefined {
  const at = args.findIndex((word) => /^(--config|-c)(=|$)/.test(word));
  const word = args[at];
  if (word === undefined) return undefined;
  return word.includes('=') ? splitPair(word)[1] : args[at + 1];
}
