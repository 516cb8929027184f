// The settings that a Node's annotations record: its command line with the config files merged in, and its variables.
// See https://github.com/k3s-io/k3s/blob/main/pkg/nodeconfig/nodeconfig.go
import { z } from 'zod';
import { parseJson } from '../expected-errors.js';
import { DISTROS, type DistroName } from '../host/distro.js';
import { keyOf, takesValue } from '../host/flags.js';
import type { StoredNode } from '../snapshots/copies.js';
import { groupBy, splitList, splitPair, unique } from '../text.js';

/** One thing that can be set. In a list such as `kubelet-arg`, each item is one. */
export interface Setting {
  key: string;
  /** Which item of a list it is, as `max-pods`. Empty for a key that has one value. */
  item: string;
  values: string[];
}

type Pair = [key: string, value: string];

/** Lists whose items are NAME=VALUE, and those whose items are plain. */
const NAMED_ITEMS = /-(arg|extra-env)$|^(node-label|control-plane-(resource-\w+|probe-configuration))$/;
const PLAIN_ITEMS = /-extra-mount$|^(tls-san|disable|node-taint|airgap-extra-registry)$/;
/** Lists that make sense only as a whole. */
const WHOLE = /^((cluster|service)-cidr|cluster-dns|cni|ingress-controller|node-(external-)?ip)$/;

export const isList = (key: string) => NAMED_ITEMS.test(key) || PLAIN_ITEMS.test(key);

export const idOf = ({ key, item }: Setting) => `${key} ${item}`;

export const itemOf = (key: string, value: string) =>
  NAMED_ITEMS.test(key) ? splitPair(value.replace(/^-+/, ''))[0] : PLAIN_ITEMS.test(key) ? value : '';

export const itemsIn = (key: string, value: string) => (/^(tls-san|disable)$/.test(key) ? splitList(value) : [value]);

const RENAMED: Partial<Record<string, string>> = {
  url: 'server',
  'cis-profile': 'profile',
  'cluster-secret': 'token',
  'kubeconfig-output': 'write-kubeconfig',
  'kubeconfig-mode': 'write-kubeconfig-mode',
  'kubeconfig-group': 'write-kubeconfig-group',
};
/** The other variables that stand for a setting, from pkg/cli/cmds of both distributions. */
const SAME_NAME =
  /-(image|extra-mount|extra-env|port)$|^(cloud-provider|control-plane)-|^((agent-)?token(-file)?|vpn-auth(-file)?|cni|ingress-controller|enable-servicelb|prime|selinux|resolv-conf|debug|kubelet-path|audit-policy-file|pod-security-admission-config-file|system-default-registry|node-name(-from-cloud-provider-metadata)?)$/;

/** The settings among a service's variables. */
export const pairsInEnv = (env: Record<string, string>, distro: DistroName): Pair[] =>
  Object.entries(env).flatMap(([variable, value]): Pair[] => {
    const prefix = `${DISTROS[distro].envPrefix}_`;
    const name = variable.slice(prefix.length).toLowerCase().replaceAll('_', '-');
    const key = RENAMED[name] ?? (SAME_NAME.test(name) ? name : undefined);
    return key && value && variable.startsWith(prefix) ? [[key, value]] : [];
  });

/** Every `--key=value` has been split in two, even a switch, and even where it is the value of another flag. */
function pairsInArgs(args: string[]): Pair[] {
  const rest = args.slice(args.indexOf('server') + 1);
  const pairs: Pair[] = [];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [key, next] = [keyOf(word), rest[0]];
    if (!/^--?[a-z]/.test(word)) continue;
    if (word.includes('=')) pairs.push([key, splitPair(word)[1]]);
    else if (next === undefined || !(takesValue(key, next) || !next.startsWith('-'))) pairs.push([key, 'true']);
    else {
      const isSplit = /^--[^=]+$/.test(next) && /^[^-]/.test(rest[1] ?? '');
      pairs.push([key, rest.splice(0, isSplit ? 2 : 1).join('=')]);
    }
  }
  return pairs.filter(([key]) => /^[a-z][a-z0-9-]*$/.test(key));
}

/** Undefined if the Node has no annotations that can be read. */
export function settingsOf({ configuration }: StoredNode): Setting[] | undefined {
  const args = z.array(z.string()).safeParse(parseJson(configuration?.args ?? '')).data;
  if (!configuration || !args?.includes('server')) return undefined;
  const env = z.record(z.string(), z.string()).safeParse(parseJson(configuration.env)).data ?? {};
  const given = pairsInArgs(args);
  const fromEnv = pairsInEnv(env, configuration.distro).filter(([key]) => !given.some(([one]) => one === key));

  return [...groupBy([...fromEnv, ...given], ([key]) => key)].flatMap(([key, pairs]) => {
    const values = pairs.flatMap(([, value]) => itemsIn(key, value));
    if (isList(key)) {
      const items = groupBy(values.filter(Boolean), (value) => itemOf(key, value));
      return [...items].map(([item, own]) => ({ key, item, values: unique(own) }));
    }
    const value = WHOLE.test(key) ? values.flatMap(splitList).join() : values.at(-1);
    return value ? { key, item: '', values: [value] } : [];
  });
}
