import { Fault, ignore } from '../../core/finding.js';
import { minorOf } from '../../core/host/versions.js';
import { pieceStem, type Change, type Position, type Sample } from '../../core/recording/format.js';
import type { EtcdMember } from '../../remote/etcd.js';
import { pack } from '../../snapshot/recorded.js';
import { removeAll, type Store } from '../snapshots/recorded/store.js';
import { checksumLine, checksumsName } from './checksums.js';
import { Leases } from './leases.js';
import { MAX_OBJECT_BYTES, samplesAfter, sizeOf, type ChainWriter } from './writer.js';

/**
 * Stores every key as it was at the start of the chain. The list of its pieces goes last, so a base is there whole or not
 * at all. It is read at that very revision, which therefore needs no guessing.
 */
export async function storeBase(
  member: EtcdMember,
  store: Store,
  { record, recordBytes, key }: ChainWriter,
  start: Position,
  signal: AbortSignal,
): Promise<Position> {
  const [leases, pieces] = [new Leases(member.changes), [] as string[]];
  const [list, checksums] = [`${record.id}.base`, [checksumLine(`${record.id}.json`, recordBytes)]];
  let [waiting, waitingBytes, samples, baseBytes] = [[] as Change[], 0, [] as Sample[], 0];
  const storePiece = async () => {
    const facts = { leases: await leases.of(waiting) };
    const { name, bytes } = pack(key, pieceStem(record.id, pieces.length + 1), facts, waiting);
    // A write that fails may have arrived all the same, so the piece counts from now on.
    pieces.push(name);
    checksums.push(checksumLine(name, bytes));
    baseBytes += waitingBytes;
    [samples, waiting, waitingBytes] = [samplesAfter(samples, waiting), [], 0];
    await store.write(name, bytes);
  };
  const [members, version] = await Promise.all([member.members(), member.changes.version()]);
  try {
    for await (const page of member.changes.pagesAt(record.revision))
      for (const one of page) {
        signal.throwIfAborted();
        waiting.push({ ...one, time: 0, earliest: 0 });
        waitingBytes += sizeOf([one]);
        if (waitingBytes > MAX_OBJECT_BYTES) await storePiece();
      }
    await storePiece();
    const position = { ...start, samples, sinceBase: { time: start.time, changes: 0, bytes: 0, baseBytes } };
    const base = { pieces, members, etcdVersion: `${minorOf(version)}.0` };
    const { bytes } = pack(key, list, { position, base });
    checksums.push(checksumLine(list, bytes));
    await store.write(checksumsName(record.id), Buffer.from(`${checksums.join('\n')}\n`));
    await store.write(list, bytes);
    return position;
  } catch (thrown) {
    // A base that fails again and again would otherwise fill the store.
    const removeRest = () => removeAll(store, [...pieces, checksumsName(record.id)]);
    await store.remove(list).then(removeRest).catch(ignore(Fault));
    throw thrown;
  }
}
