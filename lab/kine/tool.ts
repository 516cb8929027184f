// Runs on a host, in the folder `server`, for `host.sqlite`. It takes a request on standard input, and prints the answer.
import { copyFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { deleteKey, putKey } from './client.js';
import { openDatabase, rowsOf } from './database.js';

export type Request =
  | { do: 'query'; file: string; sql: string; values: (string | number)[] }
  | { do: 'put'; entries: [key: string, base64: string][]; ttl?: number }
  | { do: 'delete'; key: string }
  | { do: 'compact' };

const logOf = (file: string) => (existsSync(`${file}-wal`) ? readFileSync(`${file}-wal`) : Buffer.alloc(0));

/** The log, read last, has every page that changed under the copy, unless it began anew. Its header shows that. */
function copy(file: string, to: string): void {
  for (;;) {
    const header = logOf(file).subarray(0, 32);
    copyFileSync(file, to);
    const log = logOf(file);
    if (header.equals(logOf(file).subarray(0, 32))) return writeFileSync(`${to}-wal`, log);
  }
}

function query(file: string, sql: string, values: (string | number)[]): unknown[] {
  const scratch = mkdtempSync(join(tmpdir(), 'requorum-lab-read-'));
  try {
    copy(file, join(scratch, 'copy'));
    return rowsOf(openDatabase(join(scratch, 'copy')), sql, values);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

async function act(request: Request): Promise<unknown> {
  if (request.do === 'query') return query(request.file, request.sql, request.values);
  const { Etcd3 } = await import('etcd3');
  const kine = new Etcd3({ hosts: 'unix:kine.sock' });
  const put = (key: string, value: Buffer, ttl?: number) => putKey(kine, Buffer.from(key), value, {}, ttl);
  if (request.do === 'delete') return deleteKey(kine, Buffer.from(request.key));
  let revision = 0;
  if (request.do === 'put') {
    for (const [key, value] of request.entries) revision = await put(key, Buffer.from(value, 'base64'), request.ttl);
    return revision;
  }
  // kine spares its last thousand revisions.
  const write = () => put('/lab/filler', Buffer.alloc(1));
  revision = await write();
  while ((await write()) < revision + 1000);
  await kine.kv.compact({ revision });
  return revision;
}

const answer = await act((await json(process.stdin)) as Request);
const text = JSON.stringify(answer ?? null, (_, value: { type?: string; data: number[] } | null) =>
  value?.type === 'Buffer' ? { base64: Buffer.from(value.data).toString('base64') } : value,
);
process.stdout.write(text, () => process.exit());
