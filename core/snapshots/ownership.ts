// Which snapshots are this cluster's, where several clusters have saved to one place.
import { isKnown, type Identity } from '../cluster/identity.js';
import { error, info, type Finding } from '../finding.js';
import { describePlace, isOfNamesake, newestFirst, type SnapshotCopy } from './copies.js';
import { groupBy, unique } from '../text.js';
import { splitName } from './names.js';
import { ROUND_MS } from './retention.js';
import type { StoredCopy } from './storage.js';

/** The cluster whose snapshots are looked for. */
export interface Owner {
  /** One for each server that answered. */
  servers: Identity[];
  /** Fingerprints of the servers' tokens, and of the cluster file's. */
  tokens: string[];
  fileToken: string | undefined;
  /** The names that its nodes go by. */
  nodes: string[];
  /** Whether it is known by its token alone, since its servers are gone. */
  byToken?: boolean;
}

const clusterOf = ({ origin }: StoredCopy) => origin?.cluster ?? '';

type ClusterSnapshots = ReturnType<typeof byCluster>[number];

/** Each cluster's snapshots, newest first. */
const byCluster = (copies: StoredCopy[]) =>
  [...groupBy(newestFirst(copies).filter(clusterOf), clusterOf)].map(([id, own]) => ({
    id,
    copies: own,
    /** The certificate authority in the newest copy that has been opened. */
    authority: own.find(({ origin }) => origin?.authority)?.origin?.authority,
    tokens: unique(own.flatMap(({ origin }) => origin?.tokens ?? [])),
  }));

/** A token that no server has is either out of date, or that of the cluster that the file was written for. */
const hasUnusedFileToken = ({ fileToken, tokens }: Owner) => !!fileToken && !tokens.includes(fileToken);

const hasNoIdentity = ({ servers }: Owner) => !servers.some(isKnown);

/** Whether it matters which token each snapshot was taken under. */
export const dependsOnTokens = (owner: Owner) => hasNoIdentity(owner) || hasUnusedFileToken(owner);

function mayOpen({ tokens }: ClusterSnapshots, owner: Owner): boolean {
  const held = [...owner.tokens, ...(owner.fileToken ? [owner.fileToken] : [])];
  return !tokens.length || !held.length || tokens.some((token) => held.includes(token));
}

function classify(copies: StoredCopy[], owner: Owner) {
  const all = byCluster(copies);
  const hasAuthority = (authority: string | undefined) => owner.servers.some((one) => one.authority === authority);
  const byId = all.filter(({ id }) => owner.servers.some((server) => server.id === id));
  // An id that saved snapshots while ours did is another cluster's. One that stopped earlier may be these servers'
  // former id.
  const earlier = all.filter(
    (one) =>
      !byId.includes(one) &&
      mayOpen(one, owner) &&
      byId.every(({ copies: own }) => own.every(({ createdAt }) => createdAt >= one.copies[0].createdAt)),
  );
  const own = [
    ...byId,
    ...earlier.filter(({ authority }) => hasNoIdentity(owner) || (authority && hasAuthority(authority))),
  ];
  const others = all.filter((one) => !own.includes(one));
  const hasFileToken = ({ tokens }: ClusterSnapshots) => tokens.includes(owner.fileToken ?? '');
  return {
    own,
    others,
    /** Other clusters whose snapshots were taken under the cluster file's token, which none of ours was. */
    ofFileToken: hasUnusedFileToken(owner) && !own.some(hasFileToken) ? others.filter(hasFileToken) : [],
    unopened: owner.servers.some(({ authority }) => authority) ? earlier.filter(({ authority }) => !authority) : [],
    // A copy with no cluster id may be a damaged one of ours. It stays a candidate, or an older one would be chosen in
    // silence.
    candidates: newestFirst(copies).filter((copy) => {
      if (clusterOf(copy)) return own.some(({ id }) => id === clusterOf(copy));
      return !copy.origin?.authority || hasNoIdentity(owner) || hasAuthority(copy.origin.authority);
    }),
  };
}

export const isBefore = (before: string | undefined) => (copy: SnapshotCopy) => !before || copy.createdAt < before;

/** How many of one cluster's snapshots are tried for its authority, and how many with no metadata for their token. */
const [MAX_TRIES, MAX_UNLABELLED] = [3, 10];

/** The next copy that has to be fetched to learn whose it is. Usually the metadata says enough, and there is none. */
export function nextToRead(copies: StoredCopy[], owner: Owner, read: StoredCopy[], before?: string) {
  const { candidates, ofFileToken, unopened } = classify(copies, owner);
  const eligible = candidates.filter(isBefore(before));
  const looksFurther = dependsOnTokens(owner) && !ofFileToken.length && read.length < MAX_UNLABELLED;
  const hasLabelledCopy = ({ name }: StoredCopy) => eligible.some((copy) => copy.name === name && clusterOf(copy));
  return [
    ...eligible.slice(0, 1).filter((copy) => !clusterOf(copy)),
    ...unopened.flatMap((one) => one.copies.slice(0, MAX_TRIES)),
    ...(looksFurther ? eligible.filter((copy) => !clusterOf(copy) && !hasLabelledCopy(copy)) : []),
  ].find((copy) => !read.includes(copy));
}

export function ownership(copies: StoredCopy[], owner: Owner, before?: string) {
  const { own, others, ofFileToken, candidates } = classify(copies, owner);
  const newestOf = (clusters: ClusterSnapshots[]) => clusters.flatMap((one) => one.copies.find(isBefore(before)) ?? []);
  const [ours, theirs, wanted] = [newestOf(own), newestOf(others), newestOf(ofFileToken)];
  const passed = sameRoundByUnknownNodes(candidates.filter(isBefore(before)), owner);
  const usable = candidates.filter((copy) => !passed.includes(copy));
  const eligible = usable.filter(isBefore(before));
  const other = wanted[0] ?? (eligible.length ? undefined : theirs[0]);
  const refusal =
    wanted.length + ours.length > 1
      ? severalClusters(ours, wanted)
      : other && (owner.byToken ? noneUnderToken(owner, theirs) : onlyOthers(other, theirs));
  return {
    /** All that are not known to be another cluster's, newest first. */
    own: usable,
    /** The ids that are this cluster's. */
    ids: unique([...own, ...owner.servers].flatMap(({ id }) => id ?? [])),
    /** Why `latest` or `before:` cannot choose among them. */
    refusal,
    /** Set if the newest may be of a copy of this cluster. */
    twin: takenByUnknownNode(eligible, owner) ?? takenByNodeOfSameName(eligible, owner),
    notes: theirs.length ? [passedOver(theirs)] : [],
  };
}

const describe = (copy: StoredCopy) => `${describePlace(copy.place)}: cluster ${clusterOf(copy)}, ${copy.createdAt}`;
const flagFor = ({ place }: SnapshotCopy) => `--set snapshot=${describePlace(place)}`;

function severalClusters(ours: StoredCopy[], wanted: StoredCopy[]): Finding {
  const message = wanted.length
    ? "the cluster file's token is that of another cluster than these servers are, and both have snapshots"
    : 'the snapshots that could be meant are of more than one cluster';
  const flags = [...wanted, ...ours].map(flagFor).join(', or ');
  const remedy = `Keep every token that you have. This lasts until the other cluster's snapshots are moved away. Compare them with "requorum snapshots inspect", and name one: ${flags}`;
  const evidence = [
    ...wanted.map((copy) => `${describe(copy)}, under the cluster file's token`),
    ...ours.map(describe),
  ];
  return error('snapshot-ambiguous', message, remedy, { evidence });
}

const onlyOthers = (newest: StoredCopy, all: StoredCopy[]) =>
  error(
    'snapshot-other-cluster',
    'there are snapshots, but none is shown to be of the cluster that these servers are',
    `If these servers are to take the place of the cluster that saved it, run "rebuild" with its token, or name it: ${flagFor(newest)}`,
    { evidence: all.map(describe) },
  );

const noneUnderToken = ({ fileToken }: Owner, all: StoredCopy[]) =>
  error(
    'token-mismatch',
    `there are snapshots, but none was taken under the token #${fileToken}`,
    'Put the old servers\' token in a new file, and name that as "token" in the cluster file. Keep the tokens that you have.',
    { evidence: all.map((copy) => `${describe(copy)}, token #${copy.origin?.tokens?.join(' or #')}`) },
  );

const passedOver = (newest: StoredCopy[]) =>
  info('snapshots-passed-over', "other clusters' snapshots are ignored", 'To use one, name it.', {
    evidence: newest.slice(0, 5).map(describe),
  });

/** A cluster that was restored from this one's snapshot has its id and its authority. Only the names of its nodes differ. */
function takenByUnknownNode(eligible: StoredCopy[], { nodes }: Owner): Finding | undefined {
  const [newest] = eligible;
  const node = newest?.origin?.node;
  const ours = eligible.find(({ name }) => splitName(name, nodes, []));
  if (!node || nodes.includes(node) || !ours || ours === newest) return undefined;
  const message = `${newest.name} was taken by ${node}, which is none of these servers, and may be of a copy of this cluster`;
  return error('possible-twin', message, `For the newest that these servers took, use ${flagFor(ours)}.`);
}

/**
 * An unknown node that saved at the same time as ours may be a replaced server. Our own copy is as recent, and is
 * preferred.
 */
function sameRoundByUnknownNodes(eligible: StoredCopy[], { nodes }: Owner): StoredCopy[] {
  const ours = Date.parse(eligible.find(({ name }) => splitName(name, nodes, []))?.createdAt ?? '');
  return eligible.filter(({ origin, createdAt }) => {
    const lead = Date.parse(createdAt) - ours;
    return origin?.node && !nodes.includes(origin.node) && lead >= 0 && lead <= ROUND_MS;
  });
}

/** People delete on-demand snapshots in any order, so a missing one must not hold up a restore. */
function takenByNodeOfSameName(eligible: StoredCopy[], { nodes }: Owner): Finding | undefined {
  const [newest] = eligible;
  const series = newest && splitName(newest.name, nodes, []);
  if (!series || series.base === 'on-demand') return undefined;
  const local = eligible.filter(
    ({ place, name }) => place.kind === 'server' && name.startsWith(`${series.base}-${series.node}-`),
  );
  if (!local[0] || !isOfNamesake(newest, local)) return undefined;
  const message = `${series.node} has older snapshots but not ${newest.name}, which may be of a copy of this cluster`;
  return error('possible-twin', message, `For the newest that it has, use ${flagFor(local[0])}.`);
}

/** RKE2 and K3s count and prune by name alone, so clusters that share a folder delete each other's snapshots. */
export function sharedFolder(copies: StoredCopy[]): Finding[] {
  const clusters = byCluster(newestFirst(copies.filter(({ place }) => place.kind === 's3')).slice(0, 10));
  if (clusters.length < 2) return [];
  const message =
    "the bucket's folder has snapshots of more than one cluster, and each one's retention deletes the other's";
  const remedy = 'Give each cluster its own "etcd-s3-folder", and move the snapshots of any that is gone to another.';
  return [error('shared-folder', message, remedy, { evidence: clusters.map((one) => describe(one.copies[0])) })];
}

/** Two clusters whose nodes have the same names also give their scheduled snapshots the same names. */
export function oneClustersCopies(name: string, copies: StoredCopy[], servers: Identity[]): StoredCopy[] | Finding {
  const ids = unique(copies.map(clusterOf).filter(Boolean));
  if (ids.length < 2) return copies;
  const own = ids.filter((id) => servers.some((server) => server.id === id));
  if (own.length === 1) return copies.filter((copy) => clusterOf(copy) === own[0]);
  const remedy = `Say which one you mean: ${copies.map(flagFor).join(', or ')}`;
  return error('snapshot-ambiguous', `several clusters have a ${name}`, remedy, { evidence: copies.map(describe) });
}
