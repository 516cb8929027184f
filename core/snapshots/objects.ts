import { UsageFault } from '../finding.js';
import { BUILT_IN_GROUPS, KINDS, pluralOf, splitKind, wordsFor } from './kinds.js';

/** One live key. Its value is never kept. */
export interface LiveKey {
  /** The revision at which it was last written. */
  revision: number;
  bytes: number;
  hash?: string | undefined;
}

export type ObjectName = ReturnType<typeof objectOf>;

const OTHER_KEY = 'other key';

const BY_FOLDER = new Map(KINDS.map(({ folder, kind }) => [folder, kind]));

/** Keys are held as Latin-1, with one character for each byte. This decodes one as UTF-8. */
export const keyText = (key: string) => Buffer.from(key, 'latin1').toString();

/**
 * A custom resource's kind is written as kubectl takes it: `widgets.example.com`. An object of the whole cluster has
 * an empty namespace.
 */
export function objectOf(key: string) {
  const [root, registry, first = '', ...rest] = key.split('/');
  if (root || registry !== 'registry' || !rest.length) return { kind: OTHER_KEY, namespace: '', name: key };
  const isNested = rest.length > 1 && (first.includes('.') || first === 'services');
  const resource = isNested ? rest.shift() : first;
  const kind = BY_FOLDER.get(isNested ? `${first}/${resource}` : first) ?? (isNested ? `${resource}.${first}` : first);
  const [namespace = ''] = rest.length > 1 ? rest.splice(0, 1) : [];
  return { kind, namespace, name: rest.join('/') };
}

/** These objects change all the time, and nobody would miss them. */
export const isChurn = ({ kind, name }: ObjectName) =>
  ['Lease', 'Event', 'masterleases', 'peerserverleases', 'events.events.k8s.io'].includes(kind) ||
  name === 'compact_rev_key';

/** Controllers, kubelets and the servers write these, and would do so again. */
const MADE_AGAIN = new Set(
  `Pod ReplicaSet ControllerRevision Endpoints EndpointSlice Job Node CSINode CSIStorageCapacity VolumeAttachment
  IPAddress CertificateSigningRequest etcdsnapshotfiles.k3s.cattle.io ranges`.split(/\s+/),
);

/** Whether somebody would miss it. */
export const isDear = (object: ObjectName) =>
  object.kind !== OTHER_KEY &&
  !isChurn(object) &&
  !MADE_AGAIN.has(object.kind) &&
  !(object.kind === 'ConfigMap' && /^(kube-root-ca\.crt|(k3s|rke2)-etcd-snapshots)$/.test(object.name));

const RANKS = new Map(KINDS.map(({ kind }, index) => [kind, index]));
/** Custom resources come after what people write themselves, and before what controllers make again. */
const CUSTOM_RANK = KINDS.findIndex(({ kind }) => kind === 'ClusterRoleBinding') + 0.5;
const rank = (kind: string) => RANKS.get(kind) ?? (kind.includes('.') ? CUSTOM_RANK : RANKS.size);

export const byKind = (a: { kind: string }, b: { kind: string }) =>
  rank(a.kind) - rank(b.kind) || a.kind.localeCompare(b.kind);

export const counted = (count: number, kind: string) =>
  `${count} ${count === 1 || (!RANKS.has(kind) && kind !== OTHER_KEY) ? kind : pluralOf(kind)}`;

/**
 * A test for the kinds that `objectOf` gives. It is for searching keys alone, in which a kind may be absent and no
 * definition can be read. So unlike `resolveKind` it refuses no word, and knows no custom resource's short name.
 */
export function kindMatcher(typed: string): (kind: string) => boolean {
  const { word, groups } = splitKind(typed);
  const mayBeIn = (group: string) => !groups.length || groups.includes(group);
  const builtIn = BUILT_IN_GROUPS.some(mayBeIn) && KINDS.find(({ kind }) => wordsFor(kind).includes(word));
  return (kind: string) => {
    if (builtIn) return kind === builtIn.kind;
    const [resource = '', ...own] = kind.split('.');
    return [word, pluralOf(word)].includes(resource) && mayBeIn(own.join('.'));
  };
}

/** Reads KIND/NAMESPACE/NAME or KIND/NAME. */
export function parseObject(text: string): (key: string) => boolean {
  const [, typed, namespace = '', name] = /^([\w.-]+)\/(?:([^/]*)\/)?([^/]+)$/.exec(text.trim()) ?? [];
  if (!typed || !name) {
    const remedy = 'Write KIND/NAMESPACE/NAME, as in deployment/shop/web, or KIND/NAME for one without a namespace.';
    throw UsageFault.of('invalid-input', `"${text}" does not name an object`, remedy);
  }
  const isKind = kindMatcher(typed);
  const ending = Buffer.from(`/${name}`).toString('latin1');
  return (key) => {
    if (!key.endsWith(ending)) return false;
    const object = objectOf(key);
    return object.namespace === namespace && `/${object.name}` === ending && isKind(object.kind);
  };
}

/** Counts and sizes for each kind in each namespace. */
export function tally(entries: Map<string, LiveKey>) {
  type Row = { kind: string; namespace: string; count: number; bytes: number };
  const rows = new Map<string, Row>();
  // Kind and namespace depend only on what precedes a key's last slash.
  const folders = new Map<string, { key: string; count: number; bytes: number }>();
  entries.forEach(({ bytes }, key) => {
    const folder = key.slice(0, key.lastIndexOf('/') + 1);
    const sum = folders.get(folder);
    if (!sum) return void folders.set(folder, { key, count: 1, bytes });
    sum.count++;
    sum.bytes += bytes;
  });
  for (const [, { key, count, bytes }] of [...folders].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const { kind, namespace } = objectOf(key);
    const row = rows.get(`${kind}/${namespace}`) ?? { kind, namespace, count: 0, bytes: 0 };
    rows.set(`${kind}/${namespace}`, { ...row, count: row.count + count, bytes: row.bytes + bytes });
  }
  return [...rows.values()];
}

/** The same rows summed by one of their columns, the largest first. */
export function sumBy(rows: ReturnType<typeof tally>, column: 'kind' | 'namespace') {
  const sums = new Map<string, { name: string; count: number; bytes: number }>();
  for (const row of rows) {
    const { count = 0, bytes = 0 } = sums.get(row[column]) ?? {};
    sums.set(row[column], { name: row[column], count: count + row.count, bytes: bytes + row.bytes });
  }
  return [...sums.values()].sort((a, b) => b.bytes - a.bytes);
}
