// Records one cluster into one store. It only reads from the cluster, and never claims a server.
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { error, Fault, findingOf, ignore, messageOf, type Finding } from '../../core/finding.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { LATE_MS } from '../../core/recording/clock.js';
import { baseInterval, needsBase } from '../../core/recording/continuity.js';
import type { Position } from '../../core/recording/format.js';
import { gapBetween, type Gap } from '../../core/recording/spans.js';
import { parseDuration } from '../../core/text.js';
import type { EtcdMember } from '../../remote/etcd.js';
import { clusterIdIn, KUBE_SYSTEM } from '../../snapshot/content.js';
import { askEtcd } from '../observe/observe.js';
import type { Session } from '../session.js';
import type { KeyMaker } from '../snapshots/recorded/keys.js';
import { storeBase } from './base.js';
import { chooseServer, type Refusals } from './choose-server.js';
import type { Destination } from './destination.js';
import { follow } from './follow.js';
import { Outbox, RETRY_MS } from './outbox.js';
import { prune, removeChain } from './prune.js';
import { requireSameCluster, storedEnd, type StoredEnd } from './stored-end.js';
import { ChainWriter, type ChainStart } from './writer.js';

/** How soon a base that has failed is tried again, and how often the store is pruned. */
const AGAIN_MS = { base: parseDuration('1m'), prune: parseDuration('10m') };
type Chore = keyof typeof AGAIN_MS;

export class Recorder {
  readonly outbox: Outbox;
  /** The time up to which this recorder has stored every change. */
  storedUntil = 0;
  /** Why the last base or pruning failed. The changes are stored all the same. */
  readonly choreProblems = new Map<Chore, Finding>();
  private writer: ChainWriter | undefined;
  private keys: KeyMaker | undefined;
  private end: StoredEnd | undefined;
  private readonly busy = new Set<Chore>();
  private readonly refusals: Refusals = new Map();
  private readonly triedAt = { base: 0, prune: 0 };
  private lacksBase = false;
  /** Whether the servers have shown that the store has their recording, or none. */
  private ownsStore = false;
  private prunedAt = 0;

  constructor(
    private readonly session: Session,
    private readonly destination: Destination,
    private readonly onGap: (gap: Gap) => Promise<void>,
    signal: AbortSignal,
  ) {
    this.outbox = new Outbox((name, bytes) => destination.store.write(name, bytes), signal);
  }

  /** Connects to one server and follows it. Ends when that fails, or when `signal` aborts. */
  async record(cluster: Cluster, signal: AbortSignal): Promise<void> {
    if (this.outbox.isFull) await this.outbox.stored(signal);
    let choice = this.writer && (await chooseServer(this.session, cluster, this.writer.position, this.refusals));
    let begin: ((member: EtcdMember) => Promise<void>) | undefined;
    if (choice?.continuity !== 'continues') {
      // Another recorder may have gone further meanwhile, so the store decides and not this one's memory.
      await this.outbox.stored(signal);
      this.writer = undefined;
      const end = (this.end = await storedEnd(await this.destination.read()));
      const { continuity } = (choice = await chooseServer(this.session, cluster, end?.position, this.refusals));
      begin = (member) => this.begin(member, cluster, end, continuity, signal);
    }
    await this.onServer(choice.server, async (member) => {
      await begin?.(member);
      const follower = {
        outbox: this.outbox,
        writer: () => this.current(),
        afterSegment: () => this.afterSegment(member, signal),
      };
      await follow(member.changes, follower, signal);
    });
  }

  /** Says in the store that the recording was ended on purpose. */
  markStopped(): void {
    const last = this.writer?.record ?? this.end?.chain;
    if (last) this.outbox.add(`${last.id}.stopped`, Buffer.alloc(0));
  }

  private async onServer(server: ReachedNode, work: (member: EtcdMember) => Promise<void>): Promise<void> {
    const node = server.node.name;
    await askEtcd(this.session, server, work).catch((thrown: unknown) => {
      if (thrown instanceof Error && thrown.cause instanceof Fault) throw thrown.cause;
      // Its connection may be dead without having closed.
      this.session.disconnect(node);
      const message = `its etcd can no longer be followed: ${messageOf(thrown)}`;
      throw new Fault(error('member-down', message, 'The recorder tries every server again.', { node }), true);
    });
  }

  private current(): ChainWriter {
    if (!this.writer) throw new Error('no chain has begun');
    return this.writer;
  }

  private open(start: ChainStart, position: Position): ChainWriter {
    this.keys = this.destination.keys();
    return new ChainWriter(this.outbox, this.keys, start, position, (time) => (this.storedUntil = time));
  }

  private async begin(
    member: EtcdMember,
    { name: cluster }: Cluster,
    end: StoredEnd | undefined,
    continuity: ChainStart['reason'] | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const clusterId = clusterIdIn(await member.getBytes(KUBE_SYSTEM)) ?? '';
    if (end) requireSameCluster(end, cluster, clusterId, continuity === 'continues');
    if (!this.ownsStore) [this.ownsStore, this.triedAt.prune] = [true, 0];
    this.pruneIfDue(cluster, signal);
    if (end?.position && continuity === 'continues') {
      this.lacksBase = end.keys.some((id) => id !== this.destination.keys().id);
      this.writer = this.open({ cluster, clusterId, timeline: end.chain.timeline, reason: 'continues' }, end.position);
      return;
    }
    const { askedAt, revision, etcd } = await member.changes.now();
    const reason = continuity ?? (end ? 'unreadable' : 'first');
    // What could not be read may have been another history with the same numbers.
    const isSameTimeline = end && reason === 'compacted';
    const timeline = isSameTimeline ? end.chain.timeline : this.destination.lastTimeline + 1;
    const gap = end && gapBetween(end.chain.to, askedAt, reason);
    if (gap) await this.onGap(gap);

    const sinceBase = { time: askedAt, changes: 0, bytes: 0, baseBytes: 0 };
    const start = { revision, time: askedAt, etcd, samples: [], sinceBase };
    const writer = this.open({ cluster, clusterId, timeline, reason }, start);
    await this.outbox.stored(signal);
    const { store } = this.destination;
    writer.position = await storeBase(member, store, writer, start, signal).catch(async (thrown: unknown) => {
      await removeChain(store, writer.record.id).catch(ignore(Fault));
      throw thrown;
    });
    [this.writer, this.lacksBase] = [writer, false];
  }

  /** Begins the next chain where the last segment ends. */
  private continueAt(position: Position, isClosed = true): ChainWriter {
    const { id, cluster, clusterId, timeline } = this.current().record;
    const start = { cluster, clusterId, timeline, reason: 'continues', follows: isClosed ? id : undefined } as const;
    return (this.writer = this.open(start, position));
  }

  /** A base is read beside the watch. */
  private afterSegment(member: EtcdMember, signal: AbortSignal): void {
    const [now, { position }] = [Date.now(), this.current()];
    this.lacksBase ||= this.keys?.id !== this.destination.keys().id;
    // Otherwise a clock that was once far ahead would give every later change its time.
    if (position.time > now + LATE_MS) return void this.continueAt({ ...position, time: now, late: undefined }, false);
    const isDue = this.lacksBase || needsBase(position, this.destination.keepMs);
    // A base needs a time of its own, which a revision that arrived late does not have.
    if (isDue && !position.late && !this.outbox.problem)
      this.inBackground('base', () => this.takeBase(member, position, signal));
  }

  /** Needs neither the cluster nor room in the store, since it may be what makes that room. */
  pruneIfDue(cluster: string, signal: AbortSignal): void {
    this.inBackground('prune', () => this.tidy(cluster, signal));
  }

  /** Whether a store that has just refused a write may take the next try. */
  get isMakingRoom(): boolean {
    return this.busy.has('prune') || Date.now() - this.prunedAt < 2 * RETRY_MS;
  }

  private inBackground(chore: Chore, work: () => Promise<void>): void {
    // A store that takes nothing may be full, and needs its room before etcd forgets the changes.
    const pauseMs = Math.min(AGAIN_MS[this.outbox.problem ? 'base' : chore], baseInterval(this.destination.keepMs));
    if (this.busy.has(chore) || Math.abs(Date.now() - this.triedAt[chore]) < pauseMs) return;
    this.busy.add(chore);
    this.triedAt[chore] = Date.now();
    void work()
      .then(
        () => this.choreProblems.delete(chore),
        (thrown: unknown) => this.choreProblems.set(chore, findingOf(thrown)),
      )
      .finally(() => this.busy.delete(chore));
  }

  private async takeBase(member: EtcdMember, position: Position, signal: AbortSignal): Promise<void> {
    const writer = this.continueAt(position);
    await this.outbox.stored(signal);
    const { sinceBase } = await storeBase(member, this.destination.store, writer, position, signal);
    const [before, now] = [position.sinceBase, writer.position.sinceBase];
    const meanwhile = { changes: now.changes - before.changes, bytes: now.bytes - before.bytes };
    writer.position = { ...writer.position, sinceBase: { ...sinceBase, ...meanwhile } };
    [this.lacksBase, this.triedAt.base] = [false, 0];
  }

  private async tidy(cluster: string, signal: AbortSignal): Promise<void> {
    const stored = this.outbox.isEmpty && this.writer?.record.id;
    const recording = await this.destination.read();
    // If somebody has deleted objects, what is being stored now could never be restored.
    const isWhole = (id: string) =>
      recording.spans.some(({ chains }) => chains.some((chain) => chain.id === id)) &&
      !recording.problems.some(({ message }) => message.includes(id));
    if (stored && stored === this.writer?.record.id && !this.busy.has('base') && !isWhole(stored))
      this.lacksBase = true;
    // A full store gets no chain under a new key, so the key alone cannot say whose it is.
    const newest = recording.spans.at(-1)?.chains.at(-1);
    if (newest?.cluster !== cluster || !(this.ownsStore || (await recording.opens(newest)))) return;
    if (await prune(recording, this.destination.keepMs, Date.now(), signal)) this.prunedAt = Date.now();
  }
}
