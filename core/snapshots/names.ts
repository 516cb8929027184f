/** RKE2 and K3s add `.zip` at most. The other endings are of a snapshot that a person has packed. */
export const TIMED = /^(.+)-(1\d{9}|2[0-4]\d{8})(\.(?:zip|gz|tgz|tar))*$/;

const SHAPES = [
  // The JSON that goes with a snapshot of the same name.
  ['metadata', /(^|\/)\.metadata\/[^/]+$/],
  ['other', /(^|\/)\.[^/]*$/],
  ['unfinished', /\.part$/],
  ['etcd-internal', /(^|\/)[0-9a-f]{16}(-[0-9a-f]{16})?\.(snap\.db|snap|wal)$/],
  [
    'rke1',
    /(^|\/)(c-[a-z0-9]{5}-[mr][ls]-[a-z0-9]{5}(_[^/]*)?|rke_etcd_snapshot_[^/]+|[\d-]{10}T[\d:]{8}Z_etcd)(\.zip)?$/,
  ],
  // As RKE2 and K3s name their snapshots: BASE-NODE-SECONDS, with or without the node and .zip.
  ['snapshot', /[^/]-(1\d{9}|2[0-4]\d{8})(\.zip)?$/],
  // The name of a Kubernetes object that describes a snapshot, and of no file.
  ['record', /(^|\/)(local|s3)-[^/]+-[0-9a-f]{6}$/],
  ['record', /[^/]-(on-demand|etcd-snapshot)-[^/]+-([0-9a-f]{5}|local|s3)$/],
] as const;

/** By a file's name, path or S3 URL. `other` is a snapshot that a person has named, or any other file. */
export const shapeOf = (path: string) => SHAPES.find(([, pattern]) => pattern.test(path))?.[0] ?? 'other';

/** The time in a snapshot's name, in milliseconds. It outlives copying, and the modification time does not. */
export function timeInName(name: string, modified: Date): number | undefined {
  const digits = TIMED.exec(name.replace(/\.part$/, ''))?.[2];
  if (!digits) return undefined;
  // Read as seconds, a hand-made YYYYMMDDHH lies in 2034, and would be the latest for years.
  const isDate = /^20\d\d[01]\d[0-3]\d[0-2]\d$/.test(digits) && Number(digits) * 1000 - +modified > 86_400_000;
  return isDate ? undefined : Number(digits) * 1000;
}

/** The file that an ETCDSnapshotFile's name stands for. */
export const fileOfRecord = (name: string) => /^(?:local|s3)-(.+)-[0-9a-f]{6}$/.exec(name)?.[1];

/**
 * Both the base and the node may have dashes, so only a known node or a known base says where one ends. `node` is empty
 * in the names of 2020, which had none.
 */
export function splitName(name: string, nodes: string[], bases: string[]): { base: string; node: string } | undefined {
  const stem = TIMED.exec(name.replace(/\.part$/, ''))?.[1] ?? '';
  const longest = (candidates: string[]) => candidates.sort((a, b) => b.length - a.length)[0];
  const node = longest(nodes.filter((one) => stem.endsWith(`-${one}`)));
  if (node) return { base: stem.slice(0, -node.length - 1), node };
  const base = longest(bases.filter((one) => `${stem}-`.startsWith(`${one}-`)));
  return base ? { base, node: stem.slice(base.length + 1) } : undefined;
}
