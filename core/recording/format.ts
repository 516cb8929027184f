// What a recording's store holds. A chain is what one recorder wrote in one go: a record, perhaps a base, and segments.
// No object is ever rewritten and each chain has a name of its own, so two recorders need no lock.
import { z } from 'zod';

export const RECORDING_VERSION = 1;

const count = z.int().min(0);

export const chainSchema = z.object({
  version: z.literal(RECORDING_VERSION),
  id: z.string(),
  cluster: z.string(),
  /** The UID of the namespace kube-system, or empty. */
  clusterId: z.string(),
  timeline: count,
  /** Why it begins. Only one that `continues` can do without a base. */
  reason: z.enum(['first', 'continues', 'timeline', 'compacted', 'unreadable']),
  /** The revision of its base. Its segments have the changes after that. */
  revision: count,
  time: count,
  /** The chain that ends exactly where this one begins, and so need not be listed to know its end. */
  follows: z.string().optional(),
  /** Its own random key, encrypted with the stretched secret. `source` is where that secret was read from. */
  key: z.object({ id: z.string(), salt: z.string(), source: z.string(), wrapped: z.string() }),
});
export type ChainRecord = z.infer<typeof chainSchema>;

export interface Chain extends ChainRecord {
  hasBase: boolean;
  wasStopped: boolean;
  /** Its last revision, and the time up to which it has every change. */
  last: number;
  to: number;
}

/** One key's part of a transaction, or one key of a base. Times are in milliseconds, by the recorder's clock. */
export interface Change {
  revision: number;
  time: number;
  /** If it arrived late, it was made between this and `time`. Otherwise 0. */
  earliest: number;
  key: Buffer;
  isDeletion: boolean;
  value: Buffer;
  createdAt: number;
  version: number;
  /** In decimal, or empty. */
  lease: string;
}

export type Range = Pick<Change, 'earliest' | 'time'>;

/** A key as it was at the last stored revision. A deleted one has revision 0. */
export type Sample = [key: string, revision: number, hash: string];

/** What a recorder needs to go on from here. */
export interface Position {
  revision: number;
  /** Every change up to this time is stored. Changes that arrived late do not move it on. */
  time: number;
  /** The range of the stored changes that arrived late, while that reaches beyond `time`. */
  late?: Range | undefined;
  samples: Sample[];
  etcd: { clusterId: string; term: number; marker: string };
  sinceBase: { time: number; changes: number; bytes: number; baseBytes: number };
}

/** What a segment, a piece of a base, or a base's list says besides its changes. */
export interface Facts {
  /** For a segment, the name of the one before it, which ends in its checksum. A base's list names its pieces. */
  previous?: string | undefined;
  /** The seconds for which each lease was granted. */
  leases?: Record<string, number>;
  /** That of the position before it. */
  late?: Range | undefined;
  position?: Position;
  base?: { pieces: string[]; etcdVersion: string; members: { id: string; name: string; peerUrl: string }[] };
}

/** The changes after revision `after` and time `from`, up to revision `last` and time `to`. */
export interface Segment {
  name: string;
  chain: Chain;
  number: number;
  after: number;
  last: number;
  from: number;
  to: number;
  /** Whether it has only leases and events, which `history` then need not fetch. */
  isQuiet: boolean;
}

export const chainId = (time: number, random: string) =>
  `${new Date(time).toISOString().slice(0, 19).replace(/[-:]/g, '')}Z-${random}`;

export const CHAIN_FILE = /^(\d{8}T\d{6}Z-[0-9a-f]+)\.(json|base|stopped)$/;

const padded = (number: number) => String(number).padStart(6, '0');

/** The stored name has its checksum added. */
export const segmentStem = (
  chain: string,
  { number, after, last, from, to, isQuiet }: Omit<Segment, 'name' | 'chain'>,
) => `${chain}/${['changes', padded(number), after, last, from, to, isQuiet ? 'q' : 'c'].join('-')}`;

export const pieceStem = (chain: string, number: number) => `${chain}/base-${padded(number)}`;

export function segmentsIn(chain: Chain, names: string[]): Segment[] {
  return names
    .flatMap((name) => {
      const fields = /\/changes-(\d+)-(\d+)-(\d+)-(\d+)-(\d+)-([qc])-[0-9a-f]+$/.exec(name);
      if (!fields) return [];
      const [number = 0, after = 0, last = 0, from = 0, to = 0] = fields.slice(1).map(Number);
      return { name, chain, number, after, last, from, to, isQuiet: fields[6] === 'q' };
    })
    .sort((a, b) => a.number - b.number);
}
