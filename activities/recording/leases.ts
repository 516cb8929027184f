import pMap from 'p-map';
import { unique } from '../../core/text.js';
import type { EtcdChanges } from '../../remote/etcd-changes.js';

/** For a lease that had ended before it could be asked about. A key whose lease has no record would never expire. */
const UNKNOWN_SECONDS = 60;
const MAX_KNOWN = 10_000;

/** A change names its lease, but not how long that lasts. */
export class Leases {
  private readonly known = new Map<string, number>();

  constructor(private readonly etcd: EtcdChanges) {}

  async of(changes: { lease: string }[]): Promise<Record<string, number>> {
    if (this.known.size > MAX_KNOWN) this.known.clear();
    const withSeconds = async (id: string) => {
      const seconds = this.known.get(id) ?? ((await this.etcd.leaseSeconds(id)) || UNKNOWN_SECONDS);
      this.known.set(id, seconds);
      return [id, seconds] as const;
    };
    const ids = unique(changes.map(({ lease }) => lease)).filter(Boolean);
    return Object.fromEntries(await pMap(ids, withSeconds, { concurrency: 16 }));
  }
}
