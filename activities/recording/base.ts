import pMap from 'p-map';
import { inChunks } from '../../core/chunks.js';
import { Fault, ignore } from '../../core/finding.js';
import { minorOf } from '../../core/host/versions.js';
import { pieceStem, type Change, type Position } from '../../core/recording/format.js';
import type { EtcdMember } from '../../remote/etcd.js';
import { pack } from '../../snapshot/recorded.js';
import type { Store } from '../snapshots/recorded/store.js';
import { Leases } from './leases.js';
import { MAX_OBJECT_BYTES, sampleOf, sizeOf, type ChainWriter } from './writer.js';

/**
 * Stores every key as it was at the start of the chain. The list of its pieces goes last, so a base is there whole or not
 * at all. It is read at that very revision, which therefore needs no guessing.
 */
export async function storeBase(
  member: EtcdMember,
  store: Store,
  { record, key }: ChainWriter,
  start: Position,
  signal: AbortSignal,
): Promise<Position> {
  const [leases, pieces] = [new Leases(member.changes), [] as string[]];
  let [waiting, newest, baseBytes] = [[] as Change[], [] as Change[], 0];
  const storePiece = async () => {
    const facts = { previous: pieces.at(-1), leases: await leases.of(waiting) };
    const { name, bytes } = pack(key, pieceStem(record.id, pieces.length + 1), facts, waiting);
    await store.write(name, bytes);
    pieces.push(name);
    baseBytes += sizeOf(waiting);
    newest = [...newest, ...waiting].sort((a, b) => a.revision - b.revision).slice(-6);
    waiting = [];
  };
  const [members, version] = await Promise.all([member.members(), member.changes.version()]);
  const list = `${record.id}.base`;
  try {
    for await (const page of member.changes.pagesAt(record.revision))
      for (const some of inChunks(page, 20)) {
        signal.throwIfAborted();
        waiting.push(...some.map((one) => ({ ...one, time: 0, earliest: 0 })));
        if (sizeOf(waiting) > MAX_OBJECT_BYTES) await storePiece();
      }
    await storePiece();
    const sinceBase = { time: start.time, changes: 0, bytes: 0, baseBytes };
    const position = { ...start, samples: newest.map(sampleOf), sinceBase };
    const base = { pieces, members, etcdVersion: `${minorOf(version)}.0` };
    await store.write(list, pack(key, list, { position, base }).bytes);
    return position;
  } catch (thrown) {
    // A base that fails again and again would otherwise fill the store.
    const removePieces = () => pMap(pieces, (name) => store.remove(name), { concurrency: 8 });
    await store.remove(list).then(removePieces).catch(ignore(Fault));
    throw thrown;
  }
}
