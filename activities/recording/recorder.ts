// Records one cluster into one store. It only reads from the cluster, and never claims a server.
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { error, Fault, findingOf, messageOf, type Finding } from '../../core/finding.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { LATE_MS } from '../../core/recording/clock.js';
import { baseInterval, needsBase } from '../../core/recording/continuity.js';
import type { Position } from '../../core/recording/format.js';
import type { Gap } from '../../core/recording/spans.js';
import { parseDuration } from '../../core/text.js';
import type { EtcdMember } from '../../remote/etcd.js';
import { clusterIdIn, KUBE_SYSTEM } from '../../snapshot/content.js';
import { askEtcd } from '../observe/observe.js';
import type { Session } from '../session.js';
import type { KeyMaker } from '../snapshots/recorded/keys.js';
import { storeBase } from './base.js';
import { chooseServer } from './choose-server.js';
import type { Destination } from './destination.js';
import { follow } from './follow.js';
import { Outbox } from './outbox.js';
import { prune } from './prune.js';
import { requireSameCluster, storedEnd, type StoredEnd } from './stored-end.js';
import { ChainWriter, type ChainStart } from './writer.js';

/** After a base or a pruning has failed. */
const AGAIN_MS = 60_000;
const PRUNE_MS = parseDuration('10m');

export class Recorder {
  readonly outbox: Outbox;
  /** The time up to which this recorder has stored every change. */
  storedUntil = 0;
  /** Why the last base or pruning failed. The changes are stored all the same. */
  choreProblem: Finding | undefined;
  private writer: ChainWriter | undefined;
  private keys: KeyMaker | undefined;
  private end: StoredEnd | undefined;
  private isBusy = false;
  private next = { base: 0, prune: 0 };
  private lacksBase = false;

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
    let choice = this.writer && (await chooseServer(this.session, cluster, this.writer.position));
    let begin: ((member: EtcdMember) => Promise<void>) | undefined;
    if (choice?.continuity !== 'continues') {
      // Another recorder may have gone further meanwhile, so the store decides and not this one's memory.
      await this.outbox.stored(signal);
      this.writer = undefined;
      const end = (this.end = await storedEnd(await this.destination.read()));
      const { continuity } = (choice = await chooseServer(this.session, cluster, end?.position));
      begin = (member) => this.begin(member, cluster, end, continuity, signal);
    }
    await this.onServer(choice.server, async (member) => {
      await begin?.(member);
      const follower = {
        outbox: this.outbox,
        writer: () => this.current(),
        afterSegment: () => this.doChores(member, signal),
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
    if (end?.position && continuity === 'continues') {
      this.lacksBase = end.chain.key.id !== this.destination.keys().id;
      this.writer = this.open({ cluster, clusterId, timeline: end.chain.timeline, reason: 'continues' }, end.position);
      return;
    }
    const { askedAt, revision, etcd } = await member.changes.now();
    const reason = continuity ?? (end ? 'unreadable' : 'first');
    // What could not be read may have been another history with the same numbers.
    const isSameTimeline = end && reason === 'compacted';
    const timeline = isSameTimeline ? end.chain.timeline : this.destination.lastTimeline + 1;
    if (end && (reason === 'compacted' || reason === 'unreadable'))
      await this.onGap({ from: end.chain.to, to: askedAt, reason });

    const sinceBase = { time: askedAt, changes: 0, bytes: 0, baseBytes: 0 };
    const start = { revision, time: askedAt, etcd, samples: [], sinceBase };
    const writer = this.open({ cluster, clusterId, timeline, reason }, start);
    await this.outbox.stored(signal);
    const { store } = this.destination;
    writer.position = await storeBase(member, store, writer, start, signal).catch(async (thrown: unknown) => {
      await Promise.allSettled([store.remove(`${writer.record.id}.json`)]);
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

  /** Bases and pruning go on beside the watch, one at a time. */
  private doChores(member: EtcdMember, signal: AbortSignal): void {
    const [now, { keepMs }, { position }] = [Date.now(), this.destination, this.current()];
    // Otherwise a clock that was once far ahead would give every later change its time.
    if (position.time > now + LATE_MS) return void this.continueAt({ ...position, time: now }, false);
    if (this.isBusy || this.outbox.problem) return;
    this.lacksBase ||= this.keys?.id !== this.destination.keys().id;
    const isBaseDue = (this.lacksBase || needsBase(position, keepMs)) && now >= this.next.base;
    if (!isBaseDue && now < this.next.prune) return;
    this.isBusy = true;
    void (isBaseDue ? this.takeBase(member, position, signal) : this.tidy(signal))
      .then(
        () => (this.choreProblem = undefined),
        (thrown: unknown) => (this.choreProblem = findingOf(thrown)),
      )
      .finally(() => (this.isBusy = false));
  }

  private async takeBase(member: EtcdMember, position: Position, signal: AbortSignal): Promise<void> {
    this.next.base = Date.now() + Math.min(AGAIN_MS, baseInterval(this.destination.keepMs));
    const writer = this.continueAt(position);
    await this.outbox.stored(signal);
    const { sinceBase } = await storeBase(member, this.destination.store, writer, position, signal);
    const [before, now] = [position.sinceBase, writer.position.sinceBase];
    const meanwhile = { changes: now.changes - before.changes, bytes: now.bytes - before.bytes };
    writer.position = { ...writer.position, sinceBase: { ...sinceBase, ...meanwhile } };
    [this.lacksBase, this.next] = [false, { base: 0, prune: 0 }];
  }

  private async tidy(signal: AbortSignal): Promise<void> {
    const { keepMs } = this.destination;
    this.next.prune = Date.now() + Math.min(PRUNE_MS, baseInterval(keepMs));
    const { id } = this.current().record;
    await this.outbox.stored(signal);
    const recording = await this.destination.read();
    // If somebody has deleted objects, what is being stored now could never be restored.
    const isWhole = recording.spans.some(({ chains }) => chains.some((chain) => chain.id === id));
    this.lacksBase ||= !isWhole || recording.problems.some(({ message }) => message.includes(id));
    await prune(recording, Date.now() - keepMs, signal);
  }
}
