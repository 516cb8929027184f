import { z } from 'zod';
import { fingerprint } from './token.js';

/**
 * What identifies a cluster on a server or in a snapshot. Names, addresses and tokens do not: two clusters can share
 * them.
 */
export const identitySchema = z.strictObject({
  /** The UID of the namespace `kube-system`. It outlives a rotation of the authority. */
  id: z.string().optional(),
  /** A fingerprint of the server CA. It outlives the loss of the database. */
  authority: z.string().optional(),
});
export type Identity = z.infer<typeof identitySchema>;

export const authorityOf = (pem: string | undefined) => (pem?.trim() ? fingerprint(pem.trim()) : undefined);

export const isKnown = ({ id, authority }: Identity) => !!(id ?? authority);

export const isSameCluster = (a: Identity, b: Identity) =>
  (!!a.id && a.id === b.id) || (!!a.authority && a.authority === b.authority);

/** A server that lost its database can found a new cluster under its old authority, so the ids decide where both have one. */
export function areDifferentClusters(a: Identity, b: Identity): boolean {
  if (a.id && b.id) return a.id !== b.id;
  return !!a.authority && !!b.authority && a.authority !== b.authority;
}

export const describeIdentity = ({ id, authority }: Identity) =>
  id ? `cluster ${id}` : `certificate authority #${authority}`;
