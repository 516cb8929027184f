import { posix } from 'node:path';
import { z } from 'zod';
import { undefinedOn } from '../expected-errors.js';
import { Fault } from '../finding.js';
import { splitPair } from '../text.js';
import type { ClusterNode } from '../cluster/cluster-file.js';
import { parseCertificate } from './certificate.js';
import { DISTROS } from './distro.js';
import { SECRET_KEYS } from './flags.js';
import { onOneLine, type HostFacts } from './host-facts.js';
import { fenceFiles, hostPath } from './layout.js';
import { canonicalHost, isWildcard, parseEndpoint, parseListeners, type Endpoint } from '../cluster/network.js';
import { AGENT_UNIT, CONNECTION_FILE, rancherOn, ranchersDropIn } from './rancher.js';
import { findService, type Service } from './service.js';
import { configEntries, type Settings } from './settings.js';
import { exactToken, parseToken, type Token } from '../cluster/token.js';

export interface Certificates {
  ca: string;
  cert: string;
  key: string;
}

export interface LocatedToken extends Token {
  location: string;
}

/** Everything discovered about one node. It holds secrets, so it never leaves an activity. */
export type Install = ReturnType<typeof describeInstall>;

export function describeInstall(node: ClusterNode, facts: HostFacts) {
  const service = findService(node, facts);
  const own = findService(node, facts, true);
  const { distro, settings } = service;
  const ownDataDir = posix.resolve('/', settings.get('data-dir') ?? hostPath(node, `/var/lib/rancher/${distro}`));
  const dataDir = posix.resolve(node.paths.dataDir ?? ownDataDir);
  const server = `${dataDir}/server`;
  const etcdConfig = readEtcdConfig(facts, `${server}/db/etcd/config`);
  const address = canonicalHost(nodeAddress(settings, facts, etcdConfig.advertised) ?? node.host);

  const client = etcdConfig.clientUrls.at(0) ?? { host: address, port: 2379 };
  const peerEndpoint = { host: address, port: etcdConfig.advertised?.port ?? 2380 };
  const bound = canonicalHost(settings.get('bind-address') ?? address);
  const ownHosts = [address, bound, ...[...etcdConfig.clientUrls, ...etcdConfig.peerUrls].map(({ host }) => host)];
  const listeners = parseListeners(facts.fact('listeners')).filter(
    ({ host }) => isWildcard(host) || ownHosts.includes(host),
  );
  const clientListeners = listeners.filter(({ port }) => port === client.port);
  const listening = clientListeners.find(({ host }) => host === client.host) ?? clientListeners.at(0);

  const { joinPort, joinPortKeys } = DISTROS[distro];
  const joinEndpoint = {
    host: isWildcard(bound) ? address : bound,
    port: joinPortKeys.map((key) => Number(settings.get(key))).find(Boolean) ?? joinPort,
  };
  const fence = fenceFiles(node, service.unit);
  // Asked for before it exists, so that the first look after a stop needs no second round.
  facts.read(fence.dropIn);
  const agentTokenFile = settings.get('agent-token-file');
  const nodeId = settings.enabled('with-node-id') && facts.read(hostPath(node, '/etc/rancher/node/id'))?.trim();

  return {
    ...service,
    dataDir,
    /** The same, without the cluster file's override. */
    ownDataDir,
    snapshotDir: onOneLine(posix.resolve(server, settings.get('etcd-snapshot-dir') ?? 'db/snapshots')),
    killall: node.paths.killall ?? `${posix.dirname(service.binary)}/${distro}-killall.sh`,
    kubeconfig: settings.get('write-kubeconfig') ?? hostPath(node, `/etc/rancher/${distro}/${distro}.yaml`),
    /** The Node name that its configuration and hostname give. */
    nodeName: (settings.get('node-name') ?? facts.fact('hostname').trim()).toLowerCase() + (nodeId ? `-${nodeId}` : ''),
    /** The Node's real name, where a cloud gives it one. */
    cloudName: cloudName(service, facts, dataDir, address),
    address,
    interfaces: interfacesOf(facts),
    /** Where other nodes join this one. */
    joinEndpoint,
    peerEndpoint,
    /** Where this node's etcd listens for clients now, if it does. */
    clientEndpoint: listening && { ...listening, host: isWildcard(listening.host) ? '127.0.0.1' : listening.host },
    etcdListeners: listeners.filter(({ port }) => port === client.port || port === peerEndpoint.port),
    etcdProcesses: facts.etcdProcesses(dataDir),
    /** The members that etcd was last started with. */
    initialCluster: etcdConfig.initialCluster,
    database: datastore(settings, facts, server),
    memberName: facts.read(`${server}/db/etcd/name`)?.trim() ?? '',
    /** `OPERATION/STEP`, if requorum has put its SQLite database in place. That has no member's name to go by. */
    restoredBy: facts.read(`${server}/db/state.db.requorum`)?.trim(),
    join: joinSettings(settings, facts),
    /** The same, without our overrides. */
    ownJoin: joinSettings(own.settings, facts),
    /** The service as it would be without them. */
    own,
    /** The token that the server wrote at its last start. */
    storedToken: locate(parseToken(facts.readTyped(`${server}/token`)), `${server}/token`),
    agentToken: agentTokenFile ? facts.read(agentTokenFile)?.trim() : settings.get('agent-token'),
    serverCa: facts.read(`${server}/tls/server-ca.crt`),
    clientCertificates: certificates(facts, `${server}/tls/etcd`, 'server-ca', ['client', 'server-client']),
    peerCertificates: certificates(facts, `${server}/tls/etcd`, 'peer-ca', ['peer-server-client']),
    hasFence: [fence.file, fence.dropIn].filter((path) => facts.exists(path)).length === 2,
    rancher: rancherOn(node, distro, facts),
    /** The files there that Rancher or its system agent has written. */
    rancherFiles: [ranchersDropIn(distro), `/etc/systemd/system/${AGENT_UNIT}.service`, CONNECTION_FILE]
      .map((path) => hostPath(node, path))
      .filter((path) => facts.exists(path)),
    /** Whether anything listens on the join port. */
    joinPortOpen: listeners.some(({ port }) => port === joinEndpoint.port),
  };
}

const locate = (token: Token | undefined, location: string): LocatedToken | undefined =>
  token && { ...token, location };

/** The secrets of a reset, besides the token, whose arguments hide other values in the files. */
export const hiddenSecrets = (settings: Settings) =>
  SECRET_KEYS.filter((key) => !/^(token|etcd-s3.*)$/.test(key) && settings.hidesFile(key));

export type JoinSettings = ReturnType<typeof joinSettings>;

/** How a service would join, by its configuration. */
function joinSettings(settings: Settings, facts: HostFacts) {
  const file = settings.get('token-file');
  return {
    server: settings.get('server'),
    token: file
      ? locate(parseToken(facts.readTyped(file)), file)
      : locate(exactToken(settings.get('token')), settings.sourceOf('token') ?? ''),
    /** Whether a secret is an argument, and the files have another value for it. */
    hidesSecret: (!file && settings.hidesFile('token')) || hiddenSecrets(settings).length > 0,
    /** Whether the token's file has a byte-order mark, which the service takes for a part of the token. */
    garbled: !!file && facts.read(file) !== facts.readTyped(file),
  };
}

function datastore(settings: Settings, facts: HostFacts, server: string): 'etcd' | 'sqlite' | 'external' | 'none' {
  const [hasEtcd, hasSqlite] = ['etcd/member/wal', 'state.db'].map((path) => facts.exists(`${server}/db/${path}`));
  // The order is that of assignManagedDriver in https://github.com/k3s-io/k3s/blob/main/pkg/cluster/managed.go
  if (hasEtcd) return 'etcd';
  if (settings.get('datastore-endpoint')) return 'external';
  return hasSqlite && !settings.enabled('disable-etcd') ? 'sqlite' : 'none';
}

/** From the lines of `ip -o addr`. */
const interfacesOf = (facts: HostFacts) =>
  [...facts.fact('addresses').matchAll(/^\d+:\s+(\S+)\s+inet6?\s+([^\s/]+).* scope global/gm)].map(
    ([, device = '', host = '']) => ({ device, host }),
  );

/**
 * In upstream's order: `node-ip`, the flannel interface, the default route. etcd's last address beats the route while
 * the host may have it. See https://github.com/k3s-io/k3s/blob/main/pkg/cli/server/server.go
 */
function nodeAddress(settings: Settings, facts: HostFacts, advertised: Endpoint | undefined): string | undefined {
  const addresses = interfacesOf(facts);
  const of = (device?: string) => addresses.find((address) => address.device === device)?.host;
  const stillOurs = addresses.length === 0 || addresses.some(({ host }) => host === advertised?.host);
  return (
    settings.list('node-ip').find(Boolean) ??
    of(settings.get('flannel-iface')) ??
    (stillOurs ? advertised?.host : undefined) ??
    of(/\bdev (\S+)/.exec(facts.fact('route'))?.[1]) ??
    addresses[0]?.host
  );
}

/**
 * With these settings RKE2 takes the Node's name from the cloud's metadata service, whatever `node-name` says:
 * https://github.com/rancher/rke2/blob/master/pkg/rke2/rke2_linux.go
 */
function isNamedByCloud({ settings, env }: Service): boolean {
  return (
    (settings.get('cloud-provider-name') ?? env.RKE2_CLOUD_PROVIDER_NAME) === 'aws' ||
    settings.enabled('node-name-from-cloud-provider-metadata') ||
    /^(1|t|true)$/i.test(env.RKE2_NODE_NAME_FROM_CLOUD_PROVIDER_METADATA ?? '')
  );
}

/** The name that a cloud gave the Node at its last start, as the kubelet's certificate has it. */
function cloudName(service: Service, facts: HostFacts, dataDir: string, address: string): string | undefined {
  if (!isNamedByCloud(service)) return undefined;
  // There is none before the first start, and a damaged one is written anew.
  const certificate = parseCertificate(facts.read(`${dataDir}/agent/serving-kubelet.crt`) ?? '');
  const isIp = z.ipv4().or(z.ipv6()).safeParse(address).success;
  // A host that was cloned from another has that one's certificate until it starts.
  return isIp && certificate?.checkIP(address) ? /^CN=(.+)$/m.exec(certificate.subject)?.[1] : undefined;
}

function readEtcdConfig(facts: HostFacts, path: string) {
  // The server writes this file anew at each start, so invalid YAML in it must not stop a restore.
  const entries = new Map(undefinedOn([Fault], () => configEntries({ path, text: facts.read(path) ?? '' })));
  const items = (key: string) => (entries.get(key) ?? []).flatMap((value) => value.split(',')).filter(Boolean);
  const endpoints = (key: string) => items(key).flatMap((url) => parseEndpoint(url) ?? []);
  return {
    clientUrls: endpoints('listen-client-urls'),
    peerUrls: endpoints('listen-peer-urls'),
    advertised: endpoints('initial-advertise-peer-urls').at(0),
    initialCluster: items('initial-cluster')
      .map(splitPair)
      .map(([name, peerUrl]) => ({ name, peerUrl })),
  };
}

function certificates(facts: HostFacts, folder: string, authority: string, names: string[]): Certificates | undefined {
  const ca = facts.read(`${folder}/${authority}.crt`);
  const pairs = names.map((name) => [facts.read(`${folder}/${name}.crt`), facts.read(`${folder}/${name}.key`)]);
  const [cert, key] = pairs.find((pair) => pair.every(Boolean)) ?? [];
  return ca && cert && key ? { ca, cert, key } : undefined;
}
