// What a snapshot knows of the cluster's servers, and which of their settings hold for new ones.
import { hostOfMember, nodeOfMember } from '../cluster/members.js';
import { canonicalHost, isWildcard, parseEndpoint } from '../cluster/network.js';
import type { DistroName } from '../host/distro.js';
import { SECRET_KEYS } from '../host/flags.js';
import { isAtLeast } from '../host/versions.js';
import type { Content } from '../snapshots/content.js';
import { groupBy, splitPair, unique } from '../text.js';
import { idOf, settingsOf, type Setting } from './node-settings.js';

export interface OldServer {
  name: string;
  /** Its IP addresses, and its other names. */
  addresses: string[];
  aliases: string[];
}

/** Why a setting of the old servers is not given to the new ones. */
export const WHY_LEFT_OUT = {
  machine: 'it was about one machine',
  address: "it has an old server's name or address",
  secret: 'it is a secret, which a snapshot should not have',
  differs: 'the old servers did not agree on it',
  bucket: 'another setting of the bucket is left out',
  asked: 'you asked for that',
  own: 'the server has a value of its own',
  lacking: 'the server lacks what it names',
};

export interface LeftOut extends Setting {
  why: keyof typeof WHY_LEFT_OUT;
}

export type OldCluster = ReturnType<typeof oldClusterOf>;

const RELEASE = /^v\d+\.\d+\.\d+(-rc\d+)?\+(k3s\d+|rke2r\d+)$/;

export function oldClusterOf({ storedNodes, members }: Pick<Content, 'storedNodes' | 'members'>) {
  // Only a role's label shows a server, since a kubelet may write any annotation on its own Node.
  const nodes = storedNodes.filter(({ isServer }) => isServer);
  const servers: OldServer[] = nodes.map(({ name, addresses, aliases }) => ({ name, addresses, aliases }));
  // A server with `disable-agent` has no Node.
  for (const member of members) {
    const host = hostOfMember(member);
    if (host && !servers.some(({ addresses }) => addresses.includes(host)))
      servers.push({ name: nodeOfMember(member) || host, addresses: [host], aliases: [] });
  }
  const versions = (nodes.length ? nodes : storedNodes)
    .map(({ version }) => version)
    .filter((one) => RELEASE.test(one));
  const release = versions.find((version) => versions.every((other) => isAtLeast(version, other)));
  const distro: DistroName | undefined = release
    ? release.includes('+k3s')
      ? 'k3s'
      : 'rke2'
    : nodes.find(({ configuration }) => configuration)?.configuration?.distro;
  const each = nodes.map(settingsOf).filter((settings) => settings !== undefined);
  return { servers, release, distro, each, ...merge(each, servers) };
}

/** The run gives these, or they would mean another datastore. */
const OF_THE_RUN = /^(server|token|token-file|cluster-(secret|init|reset.*)|config|datastore-.*|kine-tls)$/;
const OF_A_MACHINE =
  /^(node-(name|ip|external-ip|(in|ex)ternal-dns)|with-node-id|(advertise|bind|apiserver-bind)-address|data-dir|rootless|disable-(etcd|apiserver|controller-manager|scheduler|agent))$/;
const ARGUMENT_OF_A_MACHINE =
  /^(provider-id|node-ip|hostname-override|advertise-address|name|force-new-cluster|initial-(cluster|advertise).*)$/;
/** People set these on one server and mean the cluster, or a join would have refused a difference. */
const OF_ANY_SERVER = /^(tls-san|etcd-s3.*|(cluster|service)-cidr|cluster-(dns|domain)|secrets-encryption.*)$/;
const OF_A_NODE = /^(node-(label|taint)|kubelet-arg|kube-proxy-arg)$/;

/** Upstream masks only some, and no plan may hold the others. */
export const isSecret = ({ key, item, values }: Setting) =>
  SECRET_KEYS.includes(key) ||
  /(secret|password|token|(access|secret|api)[-_]key(_id)?)$/i.test(
    key.endsWith('-arg') || key.endsWith('-env') ? item : '',
  ) ||
  values.some((value) => /:\/\/[^/]*:[^/]*@/.test(value) || value === '********');

/** A name elsewhere, as in a path or a bucket's folder, is no address. */
function namesOldServer({ key, values }: Setting, old: string[]): boolean {
  if (!/^(tls-san|etcd-s3-(endpoint|proxy)|system-default-registry)$|-(arg|extra-env)$/.test(key)) return false;
  const parts = values.flatMap((value) => (value.includes('=') ? splitPair(value)[1] : value).split(','));
  const hostsIn = (part: string) => [
    canonicalHost(part),
    parseEndpoint(part.includes('://') ? part : `https://${part}`)?.host,
  ];
  return parts
    .filter((part) => !part.startsWith('/'))
    .flatMap(hostsIn)
    .some((host) => !!host && !isWildcard(host) && old.includes(host));
}

function merge(each: Setting[][], servers: OldServer[]): { settings: Setting[]; leftOut: LeftOut[] } {
  const old = servers.flatMap(({ name, addresses, aliases }) => [name, ...addresses, ...aliases]);
  const isOn = (settings: Setting[], key: string) =>
    settings.some((one) => one.key === key && one.values[0] === 'true');
  const having = (role: string) => each.filter((settings) => !isOn(settings, `disable-${role}`));

  const judged = [...groupBy(each.flat(), idOf).values()].flatMap((all): (Setting & Partial<LeftOut>)[] => {
    const [setting] = all;
    const { key, item } = setting;
    if (OF_THE_RUN.test(key)) return [];
    if (all.some(isSecret)) return [{ key, item, values: [], why: 'secret' }];
    const seen = { key, item, values: unique(all.flatMap(({ values }) => values)) };
    if (OF_A_MACHINE.test(key) || (key.endsWith('-arg') && ARGUMENT_OF_A_MACHINE.test(item)))
      return [{ ...seen, why: 'machine' }];
    if (namesOldServer(seen, old)) return [{ ...seen, why: 'address' }];
    // Where the roles were split, a setting was only on the servers that it concerned.
    const concerned = OF_A_NODE.test(key) ? each : having(key.startsWith('etcd-') ? 'etcd' : 'apiserver');
    const wasOnAll = concerned.every((settings) => settings.some((one) => all.includes(one)));
    const agree = all.every(({ values }) => values.length === seen.values.length);
    return [agree && (wasOnAll || OF_ANY_SERVER.test(key)) ? seen : { ...seen, why: 'differs' }];
  });
  return withWholeBucket(
    judged.filter(({ why }) => !why),
    judged.filter((one): one is LeftOut => !!one.why),
  );
}

export const isOfBucket = ({ key }: Setting) => key.startsWith('etcd-s3');

/** Without its endpoint or folder, the rest would send snapshots to some other place. */
export function withWholeBucket(settings: Setting[], leftOut: LeftOut[]) {
  const isSpoilt = leftOut.some(({ key }) => /^etcd-s3(-(endpoint|bucket|folder|region|config-secret))?$/.test(key));
  if (!isSpoilt) return { settings, leftOut };
  const bucket = settings.filter(isOfBucket).map((one): LeftOut => ({ ...one, why: 'bucket' }));
  return { settings: settings.filter((one) => !isOfBucket(one)), leftOut: [...leftOut, ...bucket] };
}

export const describeSetting = ({ key, item, values }: Setting) =>
  values.length ? `${key}: ${values.join(', ')}` : [key, item].filter(Boolean).join(': ');

export const describeLeftOut = (one: LeftOut) => `${describeSetting(one)} (${WHY_LEFT_OUT[one.why]})`;

/** It installs the release, and does not start it. */
export const installLine = (release: string) =>
  release.includes('+k3s')
    ? `curl -sfL https://get.k3s.io | INSTALL_K3S_VERSION=${release} INSTALL_K3S_SKIP_START=true sh -`
    : `curl -sfL https://get.rke2.io | INSTALL_RKE2_VERSION=${release} sh -`;
