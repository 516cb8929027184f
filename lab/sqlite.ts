// A host's SQLite datastore, for tests. It works the same on the stand-in's kine and on a real one.
import { join } from 'node:path';
import { quote } from './files.js';
import type { Request } from './kine/tool.js';
import type { Site } from './plan.js';
import type { LabHost, Sqlite } from './types.js';

const NEWEST = 'SELECT MAX(id) FROM kine WHERE substr(name, 1, length(?)) = ? GROUP BY name';

export function sqliteOf(host: Pick<LabHost, 'sh' | 'dataDir'>, site: Site, file = 'db/state.db'): Sqlite {
  const { programs, main } = site;
  const run = async (words: string[], input?: string) =>
    (await host.sh(`cd ${quote(host.dataDir)}/server && ${words.map(quote).join(' ')}`, { input })).stdout;
  const ask = async <T>(request: Request) =>
    JSON.parse(
      await run([programs.node, join(main, '../../kine/tool.js')], JSON.stringify(request)),
      (_, value: { base64?: string } | null) =>
        typeof value?.base64 === 'string' ? Buffer.from(value.base64, 'base64') : value,
    ) as T;
  const query = <T>(sql: string, ...values: (string | number)[]) => ask<T[]>({ do: 'query', file, sql, values });
  const number = async (sql: string) => (await query<{ n: number }>(sql))[0]?.n ?? 0;

  async function entries(prefix = '/') {
    const sql = `SELECT name, value FROM kine WHERE deleted = 0 AND id IN (${NEWEST}) ORDER BY name`;
    const rows = await query<{ name: string; value: Buffer | null }>(sql, prefix, prefix);
    return new Map(rows.map(({ name, value }) => [name, value ?? Buffer.alloc(0)]));
  }

  return {
    query,
    entries,
    get: async (key) => (await entries(key)).get(key)?.toString(),
    revision: () => number('SELECT MAX(id) AS n FROM kine'),
    compacted: () => number("SELECT prev_revision AS n FROM kine WHERE name = 'compact_rev_key'"),
    at: (other) => sqliteOf(host, site, other),
    put: (values, { ttl } = {}) =>
      ask({
        do: 'put',
        ttl,
        entries: Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]),
      }),
    delete: (key) => ask({ do: 'delete', key }),
    compact: () => ask({ do: 'compact' }),
    etcdctl: (...args) => run([programs.etcdctl, '--endpoints=unix://kine.sock', ...args]),
  };
}
