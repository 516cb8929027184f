// An ordinary snapshot file for one point of a recording.
import { readSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { Fault } from '../../../core/finding.js';
import type { Source } from '../../../core/host/observation.js';
import { damaged } from '../../../core/recording/points.js';
import type { RecordedPlace } from '../../../core/snapshots/copies.js';
import { writeEtcdFile, type EtcdEntry } from '../../../snapshot/etcd-file.js';
import { paced } from '../../../snapshot/paced.js';
import { withScratchFile } from '../../scratch-file.js';
import type { Context } from '../../session.js';
import { withRecording } from './recording.js';
import { replay } from './replay.js';

type Spilled = Omit<EtcdEntry, 'key' | 'value'> & { key: string; position: number; length: number };

/** The values wait in a file until their order is known, so memory grows with the number of keys and not their size. */
export function buildPoint(context: Context, source: Source, place: RecordedPlace, to: string): Promise<void> {
  const { revision } = place;
  return withRecording(context, source, (recording) =>
    withScratchFile(context, 'values', async (path) => {
      const base = recording.chains.find(({ id }) => id === place.base);
      if (!base)
        throw new Fault(
          damaged(`the base ${place.base}.base is missing`, 'It may have been pruned. Choose a later point.'),
        );
      context.progress(`building revision ${revision} from its base and ${revision - base.revision} later revisions`);
      const [spilled, leases, file] = [[] as Spilled[], new Map<string, number>(), await open(path, 'w+', 0o600)];
      try {
        let position = 0;
        const cluster = await replay(recording, {
          base,
          revision,
          async take(live, seconds) {
            context.signal.throwIfAborted();
            for (const { key, value, revision: written, createdAt, version, lease } of live) {
              const { length } = value;
              spilled.push({
                key: key.toString('latin1'),
                position,
                length,
                revision: written,
                createdAt,
                version,
                lease,
              });
              position += length;
              if (lease) leases.set(lease, Math.max(leases.get(lease) ?? 0, seconds[lease] ?? 0));
            }
            if (live.length) await file.writeFile(Buffer.concat(live.map(({ value }) => value)));
          },
        });
        spilled.sort((a, b) => a.revision - b.revision || (a.key < b.key ? -1 : 1));
        async function* entries() {
          for await (const { key, position: at, length, ...rest } of paced(spilled)) {
            const value = Buffer.allocUnsafe(length);
            readSync(file.fd, value, 0, length, at);
            yield { ...rest, key: Buffer.from(key, 'latin1'), value };
          }
        }
        await writeEtcdFile(to, entries(), { ...cluster, leases, revision });
      } finally {
        await file.close();
      }
    }),
  );
}
