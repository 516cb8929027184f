import type { LiveKey } from '../../core/snapshots/objects.js';
import { paced } from '../paced.js';
import { hashOfValue } from '../sha256.js';
import { bufferOf, withKine } from './read.js';

/** What kine would serve, by its rule and through its index, and so by other ways than `readKineKeys` takes. */
export const servedKeys = (path: string) =>
  withKine(path, async (sqlite) => {
    const rows = sqlite.each<{ id: number; name: Uint8Array; value: Uint8Array | null }>(
      `SELECT id, CAST(name AS BLOB) AS name, value FROM kine AS own INDEXED BY kine_name_id_index
       WHERE own.name >= '/' AND own.name < '0' AND NOT deleted AND id = (SELECT max(id) FROM kine WHERE name = own.name)`,
    );
    const entries = new Map<string, LiveKey>();
    for await (const { id: revision, name, value } of paced(rows)) {
      const bytes = bufferOf(value);
      entries.set(bufferOf(name).toString('latin1'), { revision, bytes: bytes.length, hash: hashOfValue(bytes) });
    }
    return entries;
  });
