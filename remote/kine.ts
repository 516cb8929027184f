import { CompareResult, CompareTarget } from 'etcd3';
import type { EtcdView } from '../core/host/observation.js';
import { within } from './etcd-calls.js';
import { CHANGE_MS, EtcdMember, MARKER_KEY, QUICK_MS } from './etcd.js';
import { KineLog } from './kine-log.js';

/** Each page is one read transaction, and a long one holds up kine's writes after a compaction. */
const PAGE = 500;

/**
 * K3s serves SQLite through kine, which takes only the calls that Kubernetes makes, in the very form that it makes them.
 * Its earlier releases have no put and no keys-only read. See https://github.com/k3s-io/kine/tree/master/pkg/server
 */
export class Kine extends EtcdMember {
  readonly log = new KineLog(this.client);

  /** kine's status has no revision, and its member list is made up. */
  override async view(): Promise<EtcdView> {
    const [{ dbSize }, { header, kvs }] = await Promise.all([
      this.client.maintenance.status(within(QUICK_MS)),
      this.read(MARKER_KEY),
    ]);
    return {
      id: '',
      leader: null,
      isLearner: false,
      members: null,
      revision: Number(header.revision),
      serving: true,
      bytes: Number(dbSize),
      errors: [],
      marker: kvs[0]?.value.toString() ?? null,
    };
  }

  override put(key: string, value: string): Promise<void> {
    return this.change(key, { request_put: { key: Buffer.from(key), value: Buffer.from(value) } });
  }

  override delete(key: string): Promise<void> {
    return this.change(key, { request_delete_range: { key: Buffer.from(key) } });
  }

  override everyKey(revision: number) {
    return this.entriesUnder('/', revision);
  }

  override async revisionsUnder(prefix: string): Promise<Map<string, number>> {
    const revisions = new Map<string, number>();
    for await (const { key, revision } of this.entriesUnder(prefix, (await this.view()).revision))
      revisions.set(Buffer.from(key, 'latin1').toString().slice(prefix.length), revision);
    return revisions;
  }

  /** The keys under a prefix that ends in a slash, as they were at that revision. An earlier kine does not sort them. */
  private entriesUnder(prefix: string, revision: number) {
    const range = { key: Buffer.from(prefix), range_end: Buffer.from(`${prefix.slice(0, -1)}0`) };
    return this.entriesIn({ ...range, revision, limit: PAGE });
  }

  private read(key: string) {
    return this.client.kv.range({ key: Buffer.from(key) }, within(QUICK_MS));
  }

  private async change(name: string, request: object): Promise<void> {
    const key = Buffer.from(name);
    const mod_revision = (await this.read(name)).kvs[0]?.mod_revision ?? 0;
    if (!mod_revision && 'request_delete_range' in request) return;
    const compare = [{ key, target: CompareTarget.Mod, result: CompareResult.Equal, mod_revision }];
    const failure = mod_revision ? [{ request_range: { key } }] : [];
    const { succeeded } = await this.client.kv.txn({ compare, success: [request], failure }, within(CHANGE_MS));
    if (!succeeded) throw new Error(`${name} was written by another at the same time`);
  }
}
