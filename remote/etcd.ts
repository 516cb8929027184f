import { noop } from 'cockatiel';
import { AlarmAction, AlarmType, Etcd3, type IHashKVResponse, type IRangeRequest } from 'etcd3';
import type { Certificates } from '../core/host/install.js';
import type { EtcdView, Member } from '../core/host/observation.js';
import { ALL_KEYS, pagesOf, unlessCompacted, within } from './etcd-calls.js';
import { EtcdChanges } from './etcd-changes.js';
import { done, notYet, pollUntil } from './poll.js';

export const MARKER_KEY = '/requorum/restore';

export const QUICK_MS = 3000;
export const CHANGE_MS = 15_000;

const hex = (id: string) => BigInt(id).toString(16);
const decimal = (id: string) => BigInt(`0x${id}`).toString();

/** A client that asks one etcd member, and never fails over to another. */
export class EtcdMember {
  readonly changes: EtcdChanges;
  protected readonly client: Etcd3;
  private hasServed = false;

  /** `socket` is a path on this machine. */
  constructor(socket: string, certificates?: Certificates) {
    this.client = new Etcd3({
      hosts: `unix:${socket}`,
      credentials: certificates && {
        rootCertificate: Buffer.from(certificates.ca),
        certChain: Buffer.from(certificates.cert),
        privateKey: Buffer.from(certificates.key),
      },
      grpcOptions: { 'grpc.enable_http_proxy': 0, 'grpc.max_receive_message_length': -1 },
      // Its retries and circuit breaker would hide the real error.
      faultHandling: { global: noop, host: () => noop },
    });
    this.changes = new EtcdChanges(this.client, MARKER_KEY);
  }

  close(): void {
    this.client.close();
  }

  async view(): Promise<EtcdView> {
    // A learner, or a member without quorum, fails these calls with one gRPC error or another. The view shows that.
    // None may be thrown on, since nothing waits for the early questions if the status fails.
    const orNothing = <T>(call: Promise<T>) => call.catch(() => undefined);
    const readMarker = (serializable: boolean) =>
      orNothing(this.client.kv.range({ key: Buffer.from(MARKER_KEY), serializable }, within(QUICK_MS)));
    const askFurther = (isLearner: boolean, mayServe: boolean) =>
      Promise.all([
        isLearner ? undefined : orNothing(this.members()),
        readMarker(true),
        mayServe ? readMarker(false) : undefined,
      ]);
    // One that has just served most likely still does, so it gets all the questions at once.
    const early = this.hasServed && askFurther(false, true);
    const status = await this.client.maintenance.status(within(QUICK_MS));
    const leader = status.leader === '0' ? null : hex(status.leader);
    const mayServe = !!leader && !status.isLearner;
    const [members = null, local, agreed] = await ((mayServe && early) || askFurther(status.isLearner, mayServe));
    this.hasServed = agreed !== undefined;
    const marker = agreed ?? local;
    return {
      id: hex(status.header.member_id),
      leader,
      isLearner: status.isLearner,
      revision: Number(status.header.revision),
      members,
      serving: agreed !== undefined,
      bytes: Number(status.dbSize),
      errors: status.errors.map((text) => text.trim()),
      marker: marker && (marker.kvs[0]?.value.toString() ?? null),
    };
  }

  async members(): Promise<Member[]> {
    const { members } = await this.client.cluster.memberList({}, within(QUICK_MS));
    return members.map(({ ID, name, peerURLs, isLearner }) => {
      return { id: hex(ID), name, peerUrl: peerURLs[0] ?? '', isLearner };
    });
  }

  async put(key: string, value: string): Promise<void> {
    await this.client.kv.put({ key: Buffer.from(key), value: Buffer.from(value) }, within(QUICK_MS));
  }

  async delete(key: string): Promise<void> {
    await this.client.kv.deleteRange({ key: Buffer.from(key) }, within(CHANGE_MS));
  }

  async get(key: string): Promise<string | undefined> {
    return (await this.getBytes(key))?.toString();
  }

  async getBytes(key: string): Promise<Buffer | undefined> {
    return (await this.client.kv.range({ key: Buffer.from(key) }, within(QUICK_MS))).kvs[0]?.value;
  }

  /** Every key at one revision, a page at a time. It needs no quorum. */
  everyKey(revision: number, withValues: boolean) {
    const range = { ...ALL_KEYS, revision, serializable: true, keys_only: !withValues };
    return this.entriesIn({ ...range, limit: withValues ? 250 : 10_000 });
  }

  protected async *entriesIn(range: IRangeRequest) {
    for await (const page of pagesOf(this.client, range, 60_000))
      for (const { key, value, mod_revision } of page)
        yield { key: key.toString('latin1'), value, revision: Number(mod_revision) };
  }

  /** Revision 0 stands for the member's latest. */
  async hashKv(revision: number) {
    // etcd3's own hashKV() throws a TypeError.
    const { client } = this.client.maintenance as unknown as {
      client: { exec(...args: unknown[]): Promise<IHashKVResponse> };
    };
    const { hash, compact_revision, header } = await client.exec(
      'Maintenance',
      'HashKV',
      { revision },
      within(120_000),
    );
    return { hash: String(hash), revision: revision || Number(header.revision), compacted: Number(compact_revision) };
  }

  /** Moves the leadership. Only the leader accepts this call. */
  async handOver(to: string): Promise<void> {
    await this.client.maintenance.moveLeader({ targetID: decimal(to) }, within(CHANGE_MS));
  }

  /** Promotes the learner if it has started and is the one meant. etcd refuses until it has caught up. */
  async promote(isMeant: (learner: Member) => boolean): Promise<void> {
    for (const member of await this.members())
      if (member.isLearner && member.name && isMeant(member))
        await this.client.cluster.memberPromote({ ID: decimal(member.id) }, within(CHANGE_MS));
  }

  async removeMember(id: string): Promise<void> {
    await this.client.cluster.memberRemove({ ID: decimal(id) }, within(CHANGE_MS));
  }

  async disarm({ id, alarm }: { id: string; alarm: string }): Promise<void> {
    const type = alarm === 'NOSPACE' ? AlarmType.Nospace : AlarmType.Corrupt;
    const request = { action: AlarmAction.Deactivate, memberID: decimal(id), alarm: type };
    await this.client.maintenance.alarm(request, within(CHANGE_MS));
  }

  /** Returns once this member has freed the pages. Others may still be at it. */
  async compact(timeoutMs: number): Promise<void> {
    const { header } = await this.client.maintenance.status(within(QUICK_MS));
    await unlessCompacted(this.client.kv.compact({ revision: header.revision, physical: true }, within(timeoutMs)));
  }

  /** etcd does not say when a compaction has finished, but the space in use then stops falling. */
  async awaitCompaction(timeoutMs: number): Promise<void> {
    let inUse = Infinity;
    const hasSettled = async () => {
      const before = inUse;
      inUse = Number((await this.client.maintenance.status(within(QUICK_MS))).dbSizeInUse);
      return inUse < before ? notYet() : done();
    };
    await pollUntil(hasSettled, { deadline: Date.now() + timeoutMs, intervalMs: 500 });
  }

  async defragment(timeoutMs: number): Promise<void> {
    await this.client.maintenance.defragment(within(timeoutMs));
  }

  /** The revision at which each key under a prefix was last written, by the rest of its name. */
  async revisionsUnder(prefix: string): Promise<Map<string, number>> {
    const range = { key: Buffer.from(prefix), range_end: Buffer.from(`${prefix}\xff`, 'latin1'), keys_only: true };
    const { kvs } = await this.client.kv.range(range, within(10_000));
    return new Map(kvs.map(({ key, mod_revision }) => [key.toString().slice(prefix.length), Number(mod_revision)]));
  }
}
