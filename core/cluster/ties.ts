// Checks that a cluster's name, or a schedule, still refers to the cluster that it was set up for.
import { z } from 'zod';
import { error, type Finding } from '../finding.js';
import { inWords } from '../text.js';
import { serversOf, type Cluster } from './cluster-file.js';
import { areDifferentClusters, describeIdentity, identitySchema, isKnown, type Identity } from './identity.js';
import { canonicalHost, formatEndpoint } from './network.js';

export const hostsSchema = z.array(z.strictObject({ address: z.string(), jump: z.string().optional() })).min(1);
export type Hosts = z.infer<typeof hostsSchema>;

export const hostsOf = (cluster: Cluster): Hosts =>
  serversOf(cluster).map(({ host, ssh }) => ({
    address: formatEndpoint({ host: canonicalHost(host), port: ssh.port ?? 22 }),
    jump: ssh.jump?.replace(/[^,@]*@/g, ''),
  }));

/**
 * Servers are replaced over time, so one in common is enough. Two sites can have the same addresses, each behind its
 * own jump host.
 */
export const shareAServer = (a: Hosts, b: Hosts) =>
  a.some((one) => b.some(({ address, jump }) => one.address === address && (!one.jump || !jump || one.jump === jump)));

export const describeHosts = (hosts: Hosts) =>
  inWords(
    hosts.map(({ address, jump }) => (jump ? `${address} behind ${jump}` : address)),
    5,
  );

/** The cluster that a schedule was applied for. */
export const tieSchema = z.strictObject({ hosts: hostsSchema, identity: identitySchema.optional() });
export type Tie = z.infer<typeof tieSchema>;

/** `identities` are those of the servers that answer. If there are none, only the addresses are compared. */
export function brokenTie(name: string, tie: Tie, hosts: Hosts, identities: Identity[]): Finding | undefined {
  const known = identities.filter(isKnown);
  const { identity } = tie;
  const difference = !shareAServer(tie.hosts, hosts)
    ? `${describeHosts(tie.hosts)}, and its file now lists ${describeHosts(hosts)}`
    : identity &&
      known[0] &&
      known.every((one) => areDifferentClusters(identity, one)) &&
      `${describeIdentity(identity)}, and its servers now are ${describeIdentity(known[0])}`;
  if (!difference) return undefined;
  const remedy = `If that is another cluster, give it a name of its own. If the schedules are to move there: requorum schedules apply -c FILE --rebind`;
  return error('schedule-elsewhere', `the schedules of ${name} are for ${difference}`, remedy);
}

/** The identity that the servers share. Undefined if they are of different clusters. */
export function commonIdentity(identities: Identity[]): Identity | undefined {
  const known = identities.filter(isKnown);
  if (known.some((one) => known.some((other) => areDifferentClusters(one, other)))) return undefined;
  return known.find(({ id }) => id) ?? known[0];
}
