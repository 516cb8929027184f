// etcd's KV service, as far as kine has it.
import { status } from '@grpc/grpc-js';
import { API_COMPACT_ROW, keyValue, storedName, versioned } from './messages.js';
import { Refusal, type Store } from './store.js';
import { COMPACT_ROW, type Row } from './table.js';

type Range = Record<'key' | 'range_end', Buffer> &
  Record<'limit' | 'revision', number> &
  Record<'keys_only' | 'count_only', boolean>;
type Put = Record<'key' | 'value', Buffer> & { lease: number; prev_kv: boolean };
type Operation = { request: string; request_put: Put; request_delete_range: { key: Buffer } };
interface Txn {
  compare: { key: Buffer; target: string; result: string; mod_revision?: number; version?: number }[];
  success: Operation[];
  failure: Operation[];
}

const unsupported = (what: string) => new Refusal(`${what} is not implemented by kine`, status.UNIMPLEMENTED);

const NOT_IN_RANGE = ['sort_order', 'sort_target', 'serializable'].concat(
  ['min', 'max'].flatMap((end) => [`${end}_mod_revision`, `${end}_create_revision`]),
);
const NOT_IN_PUT = ['ignore_value', 'ignore_lease'];

function refuse(request: object, options: string[]): void {
  const isSet = ([name, value]: [string, unknown]) =>
    options.includes(name) && value && value !== 'None' && value !== 'Key';
  const [name] = Object.entries(request).find(isSet) ?? [];
  if (name) throw unsupported(name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase()));
}

/** Such as `Mod Equal ? put : range`. */
function formOf({ compare, success, failure }: Txn): string {
  const names = (operations: Operation[]) => operations.map(({ request }) => request.replace('request_', '')).join();
  const tests = compare.map(({ target, result }) => `${target} ${result}`).join();
  return `${tests} ? ${names(success)} : ${names(failure)}`.trim();
}

export function kvService(store: Store) {
  const { table } = store;
  const header = () => ({ revision: table.revision });
  const listed = (row?: Row) => (row ? [keyValue(row)] : []);
  const failed = (kvs: object[]) => ({
    header: header(),
    responses: [{ response_range: { header: header(), kvs, count: kvs.length } }],
  });
  const written = () => ({ header: header(), succeeded: true, responses: [{ response_put: { header: header() } }] });

  function remove(key: Buffer, revision: number) {
    const prev_kvs = listed(store.get(key));
    if (!store.delete(key, revision)) return failed(prev_kvs);
    const response_delete_range = { header: header(), prev_kvs, deleted: prev_kvs.length };
    return { header: header(), succeeded: true, responses: [{ response_delete_range }] };
  }

  const write = (key: Buffer, value: Buffer, revision: number, lease = 0) =>
    revision === 0 ? store.create(key, value, lease) : store.update(key, value, revision, lease);

  function recordCompaction(expected: number, value: Buffer) {
    const row = store.get(API_COMPACT_ROW);
    const now = versioned(row?.value);
    if (now.version !== expected) return failed([now]);
    write(API_COMPACT_ROW, Buffer.from(`${expected + 1}|${value.toString()}`), row?.id ?? 0);
    return { header: header(), succeeded: true };
  }

  return {
    Range(request: Range) {
      refuse(request, NOT_IN_RANGE);
      const { key, range_end: end, limit, keys_only: keysOnly } = request;
      const isList = end.length > 0;
      if (!isList && limit > 1) throw unsupported('limit');
      const span = isList ? { key, end } : { key: storedName(key) };
      const revision = store.readable(request.revision);
      if (isList && request.count_only) return { header: header(), count: table.count(span, revision) };
      const rows = table.list(span, revision, { limit: limit > 0 ? limit + 1 : -1, keysOnly });
      const more = limit > 0 && rows.length > limit;
      const kvs = (more ? rows.slice(0, limit) : rows).map(keyValue);
      return { header: header(), kvs, more, count: more ? table.count(span, revision) : rows.length };
    },

    /** kine replaces a key only if that was the last one written. Otherwise it changes nothing, and reports no error. */
    Put(request: Put) {
      refuse(request, NOT_IN_PUT);
      const { value, lease } = request;
      const key = storedName(request.key);
      const [before] = listed(store.get(key));
      write(key, value, before ? table.revision : 0, lease);
      return { header: header(), prev_kv: request.prev_kv ? before : undefined };
    },

    DeleteRange() {
      throw unsupported('delete');
    },

    /** Only the forms that the API server and K3s send. */
    Txn(txn: Txn) {
      const form = formOf(txn);
      const { key = Buffer.alloc(0), mod_revision: revision = 0, version = 0 } = txn.compare[0] ?? {};
      const { request_put: put, request_delete_range: deletion } = txn.success.at(-1) ?? ({} as Operation);
      if (form === 'Mod Equal ? put :' && revision === 0) {
        refuse(put, [...NOT_IN_PUT, 'prev_kv']);
        return store.create(put.key, put.value, put.lease) ? written() : { header: header() };
      }
      if (form === 'Mod Equal ? put : range')
        return write(key, put.value, revision, put.lease) ? written() : failed(listed(store.get(key)));
      if (form === 'Mod Equal ? delete_range : range' || form === '? range,delete_range :')
        return remove(deletion.key, revision);
      if (form === 'Version Equal ? put : range' && key.toString() === COMPACT_ROW)
        return recordCompaction(version, put.value);
      throw new Refusal('etcdserver: unsupported operations in txn request', status.INVALID_ARGUMENT);
    },

    async Compact({ revision }: { revision: number }) {
      await store.compact(revision);
      return { header: header() };
    },
  };
}
