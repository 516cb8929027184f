// One stream of etcd's Watch service, which carries any number of watches.
import type { ServerDuplexStream } from '@grpc/grpc-js';
import { event, storedName } from './messages.js';
import { compactedAway, type Store } from './store.js';
import type { Row, Span } from './table.js';

interface Create {
  key: Buffer;
  range_end: Buffer;
  start_revision: number;
  progress_notify: boolean;
  watch_id: number;
}
type Request = { create_request?: Create; cancel_request?: { watch_id: number }; progress_request?: object };

const PROGRESS_MS = 5000;
/** In place of an id: all watches of the stream. */
const ALL = -1;
let lastId = 0;

const covers = ({ key, end }: Span, name: Buffer) =>
  key.length === 0 || name.equals(key) || (end !== undefined && name.compare(key) > 0 && name.compare(end) < 0);

export function serveWatches(store: Store, stream: ServerDuplexStream<Request, object>): void {
  const { table } = store;
  const watches = new Map<number, { span: Span; seen: number; wantsProgress: boolean }>();
  let isProgressAsked = false;
  const send = (watch_id: number, revision: number, more = {}) =>
    stream.write({ header: { revision }, watch_id, ...more });

  function deliver(id: number, rows: Row[]): void {
    const last = rows.at(-1);
    if (last) send(id, last.id, { events: rows.map(event) });
  }

  function create({ key, range_end: end, start_revision: start, progress_notify, watch_id }: Create): void {
    if (watch_id !== 0 || start < 0) {
      const cancel_reason = start < 0 ? compactedAway().message : 'etcdserver: unsupported options in watch request';
      return void send(ALL, table.revision, { created: true, canceled: true, cancel_reason });
    }
    const id = ++lastId;
    send(id, 0, { created: true });
    // Unlike etcd, a watch with no start gets all the history that is left.
    const from = start > 1 ? start - 1 : start;
    if (from > 0 && from < table.compacted) {
      const cancel_reason = compactedAway().message;
      return void send(id, table.revision, { canceled: true, cancel_reason, compact_revision: table.compacted });
    }
    const span = { key: storedName(key), end };
    const past = table.after(span, from);
    watches.set(id, { span, seen: past.at(-1)?.id ?? from, wantsProgress: progress_notify });
    deliver(id, past);
  }

  const isInStep = () => store.announced >= table.revision;

  function answerProgress(): void {
    if (!isProgressAsked || !isInStep()) return;
    isProgressAsked = false;
    send(ALL, store.announced);
  }

  function onRows(rows: Row[]): void {
    for (const [id, { span, seen }] of watches)
      deliver(
        id,
        rows.filter((row) => row.id > seen && covers(span, row.name)),
      );
    answerProgress();
  }

  const ticker = setInterval(() => {
    for (const [id, { wantsProgress }] of watches) if (wantsProgress && isInStep()) send(id, store.announced);
  }, PROGRESS_MS);
  function close(): void {
    clearInterval(ticker);
    store.off('rows', onRows);
    stream.end();
  }

  store.on('rows', onRows);
  stream.on('end', close).on('cancelled', close).on('error', close);
  stream.on('data', ({ create_request, cancel_request, progress_request }: Request) => {
    if (create_request) create(create_request);
    if (cancel_request && watches.delete(cancel_request.watch_id)) send(cancel_request.watch_id, 0, { canceled: true });
    isProgressAsked ||= Boolean(progress_request);
    answerProgress();
  });
}
