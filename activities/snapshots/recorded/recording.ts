// A recording as its store has it. Reading needs no Temporal and no server.
import pMap, { pMapIterable } from 'p-map';
import { z } from 'zod';
import { parseJson } from '../../../core/expected-errors.js';
import { Fault, UsageFault, type Finding } from '../../../core/finding.js';
import type { Source } from '../../../core/host/observation.js';
import {
  CHAIN_FILE,
  chainSchema,
  RECORDING_VERSION,
  segmentsIn,
  type Chain,
  type ChainRecord,
  type Segment,
} from '../../../core/recording/format.js';
import { lostChains, missingSegments, type Lost } from '../../../core/recording/damage.js';
import { damaged } from '../../../core/recording/points.js';
import { iso, spansOf, type Span } from '../../../core/recording/spans.js';
import { FRESH_MS } from '../../../core/recording/status.js';
import { inWords, unique } from '../../../core/text.js';
import { done, notYet, pollUntil } from '../../../remote/poll.js';
import { unpack } from '../../../snapshot/recorded.js';
import type { Context } from '../../session.js';
import { keyOf, secretsOf, type Secret } from './keys.js';
import { AT_ONCE, openStore, type Store } from './store.js';

export const unsound = (name: string, bytes: Buffer | undefined) =>
  new Fault(damaged(`${name} ${bytes ? 'is cut off, or has been altered' : 'is missing'}`));

export class Recording {
  chains: Chain[] = [];
  spans: Span[] = [];
  /** The damage that shows without reading a segment. */
  problems: Finding[] = [];
  lost: Lost[] = [];
  /** The ids of the chains that have no sound record. */
  unreadable: string[] = [];
  private readonly records = new Map<string, ChainRecord>();
  private readonly listings = new Map<string, Promise<string[]>>();

  constructor(
    readonly store: Store,
    private readonly secrets: Secret[],
  ) {}

  async refresh(): Promise<this> {
    const names = new Set(await this.store.list(''));
    const ids = unique([...names].flatMap((name) => CHAIN_FILE.exec(name)?.[1] ?? []));
    const [unreadable, listed] = [[] as string[], new Map<string, Segment[]>()];
    const read = (id: string) => this.recordOf(id, names.has(`${id}.json`), unreadable);
    const records = (await pMap(ids, read, { concurrency: AT_ONCE })).flat();
    const successors = new Map(records.map((one) => [one.follows, one]));
    this.listings.clear();
    const complete = async (record: ChainRecord): Promise<Chain> => {
      const { id, reason } = record;
      const { revision, time } = successors.get(id) ?? record;
      const marks = { hasBase: names.has(`${id}.base`), wasStopped: names.has(`${id}.stopped`) };
      const chain = { ...record, ...marks, last: revision, to: time };
      if (successors.has(id)) return chain;
      const segments = await this.segmentsOf(chain);
      listed.set(id, segments);
      // Its base may have been stored between the two listings.
      if (segments.length && reason !== 'continues') chain.hasBase ||= !!(await this.store.read(`${id}.base`));
      return { ...chain, last: segments.at(-1)?.last ?? revision, to: segments.at(-1)?.to ?? time };
    };
    this.chains = await pMap(records, complete, { concurrency: AT_ONCE });
    this.spans = spansOf(this.chains);
    this.unreadable = unreadable;
    this.lost = lostChains(this.chains, this.spans, unreadable);
    this.problems = [...this.lost.map(({ problem }) => problem), ...missingSegments(this.chains, listed)];
    return this;
  }

  private async recordOf(id: string, isListed: boolean, unreadable: string[]): Promise<ChainRecord[]> {
    const known = isListed && this.records.get(id);
    if (known) return [known];
    const bytes = await this.store.read(`${id}.json`);
    // It has been pruned since it was listed.
    if (isListed && !bytes) return [];
    const stored = parseJson(String(bytes));
    if (z.object({ version: z.number().gt(RECORDING_VERSION) }).safeParse(stored).success)
      throw Fault.of('recording-store', `a later release of requorum has written ${id}.json`, 'Upgrade requorum.');
    const { data } = chainSchema.safeParse(stored);
    if (data?.id === id) return [(this.records.set(id, data), data)];
    unreadable.push(id);
    return [];
  }

  /** Waits a moment for changes that have been made and are about to be stored. */
  async awaitStored(time: number, signal: AbortSignal): Promise<void> {
    const isOnItsWay = () => {
      const { to = 0, chains = [] } = this.spans.at(-1) ?? {};
      return to < time && time - to < FRESH_MS && !chains.at(-1)?.wasStopped;
    };
    if (!isOnItsWay()) return;
    const check = () => this.refresh().then(() => (isOnItsWay() ? notYet() : done()));
    await pollUntil(check, { deadline: (this.spans.at(-1)?.to ?? 0) + FRESH_MS, intervalMs: 500, signal });
  }

  async segmentsOf(...chains: Chain[]): Promise<Segment[]> {
    const of = async (chain: Chain) => {
      const listing = this.listings.get(chain.id) ?? this.store.list(chain.id);
      this.listings.set(chain.id, listing);
      return segmentsIn(chain, await listing);
    };
    return (await pMap(chains, of, { concurrency: AT_ONCE })).flat();
  }

  opens = async (chain: ChainRecord) => !!(await keyOf(chain, this.secrets));

  async keyOf(chain: ChainRecord): Promise<Buffer> {
    const key = await keyOf(chain, this.secrets);
    if (key) return key;
    const same = this.chains.filter((one) => one.key.id === chain.key.id);
    const [from, to] = [Math.min(...same.map(({ time }) => time)), Math.max(...same.map((one) => one.to))];
    const tried = inWords(unique(this.secrets.map(({ location }) => location)));
    throw Fault.of(
      'recording-key',
      `this part of the recording needs the key that was in ${chain.key.source} from ${iso(from)} to ${iso(to)} (key ${chain.key.id})`,
      'Give the token of that time as "token" in the cluster file, or the key of that time as "recording.key".',
      { evidence: [tried ? `it does not open with ${tried}` : 'the cluster file has no token and no recording.key'] },
    );
  }

  /** Fetches a few ahead, and gives them in order. They stay packed, since memory that outlives a moment is freed late. */
  fetchAhead<T extends { name: string }>(objects: T[]) {
    const fetch = async (one: T) => ({ ...one, bytes: await this.store.read(one.name) });
    return pMapIterable(objects, fetch, { concurrency: AT_ONCE });
  }

  async read(chain: ChainRecord, name: string, fetched?: Buffer) {
    const [key, bytes] = await Promise.all([this.keyOf(chain), fetched ?? this.store.read(name)]);
    const content = bytes && unpack(key, name, bytes);
    if (content) return content;
    throw unsound(name, bytes);
  }

  /** Also checks that it follows the segment that the store has before it. */
  async readSegment({ chain, name, number, bytes }: Segment & { bytes?: Buffer | undefined }) {
    const content = await this.read(chain, name, bytes);
    const { previous = '' } = content.facts;
    const listed = (await this.listings.get(chain.id)) ?? [];
    const stem = /^.*\/changes-\d+-/.exec(previous)?.[0];
    const before = stem && number > 1 ? listed.find((one) => one.startsWith(stem)) : undefined;
    if (before && before !== previous) throw new Fault(damaged(`${before} is not the segment that ${name} follows`));
    return content;
  }

  /** The pieces of a base, in the order of their keys. */
  async readBase(chain: Chain) {
    const { facts } = await this.read(chain, `${chain.id}.base`);
    return { base: facts.base, pieces: this.readPieces(chain, facts.base?.pieces ?? []) };
  }

  private async *readPieces(chain: Chain, names: string[]) {
    for await (const { name, bytes } of this.fetchAhead(names.map((one) => ({ name: one }))))
      yield this.read(chain, name, bytes);
  }
}

export function settingsOf({ recording }: Source['cluster']) {
  if (recording) return recording;
  const remedy = 'Add "recording: { store: s3://BUCKET/FOLDER }" to it, and run "requorum recording start".';
  throw UsageFault.of('no-recording', 'the cluster file has no "recording"', remedy);
}

export async function withRecording<T>(
  { session }: Pick<Context, 'session'>,
  source: Source,
  use: (recording: Recording) => Promise<T>,
): Promise<T> {
  const { store: location } = settingsOf(source.cluster);
  const secrets = await secretsOf(session, source);
  const store = await openStore(session, source.cluster, location);
  return new Recording(store, secrets)
    .refresh()
    .then(use)
    .finally(() => store.close());
}

export function requireSpans({ spans, problems }: Recording, { cluster }: Source): Span {
  const newest = spans.at(-1);
  if (newest) return newest;
  if (problems.length) throw new Fault(problems);
  const remedy = 'Check "recording.store" in the cluster file. To begin, run "requorum recording start".';
  throw Fault.of('not-recorded', `nothing has been recorded in ${settingsOf(cluster).store}`, remedy);
}
