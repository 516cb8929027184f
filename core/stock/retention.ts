import { warning, type Finding } from '../finding.js';
import { describePlace, pathIn } from '../snapshots.js';
import { formatBytes, groupBy, inWords, plural, unique } from '../text.js';
import { shapeOf } from './names.js';
import { grouped, isNearlyEmpty, seriesOf, shortPlace, type Stock, type StockedCopy } from './stock.js';

export interface Policy {
  /** How many rounds of each series stay. */
  keep: number;
  /** Nothing that was taken after this goes. */
  before: number;
}

/** The servers run one schedule, each by its own clock. */
const ROUND_MS = 120_000;

/** Named as RKE2 and K3s name them. No other file is ever deleted. */
export const isRecognised = ({ place }: StockedCopy) => shapeOf(pathIn(place)) === 'snapshot';

/** A failed save can leave a file with no cluster in it. Then its name must be one that the servers give. */
export function isOwn(copy: StockedCopy, stock: Stock): boolean {
  const { origin, place } = copy;
  if (!origin || !isRecognised(copy)) return false;
  if (origin.cluster) return stock.clusterIds.includes(origin.cluster);
  return place.kind === 'server' && isNearlyEmpty(copy) && !!seriesOf(copy, stock);
}

type Round = StockedCopy[];

/** Each series has its own rounds, newest first, so that a burst of on-demand snapshots pushes no scheduled one out. */
function roundsOf(stock: Stock): Round[][] {
  const own = stock.copies.filter((copy) => isOwn(copy, stock));
  // The bucket's copy may say which part of the name is the node, where a server's cannot.
  const snapshots = grouped(own).map((copies) => {
    const named = copies.find(({ origin }) => origin?.node) ?? copies[0];
    const { base, node } = seriesOf(named, stock) ?? { base: named.name.replace(/-\d+(\.zip)?$/, ''), node: '' };
    return { copies, base, node, at: Date.parse(named.createdAt) };
  });
  return [...groupBy(snapshots, ({ base }) => base).values()].map((series) => {
    const rounds: (typeof snapshots)[] = [];
    for (const snapshot of series) {
      const round = rounds.at(-1);
      const joins = round && round[0]!.at - snapshot.at < ROUND_MS && !round.some(({ node }) => node === snapshot.node);
      if (joins) round.push(snapshot);
      else rounds.push([snapshot]);
    }
    return rounds.map((round) => round.flatMap(({ copies }) => copies));
  });
}

/** What the policy lets go, oldest first. A round goes whole or not at all. */
export const expired = (stock: Stock, { keep, before }: Policy): StockedCopy[] =>
  roundsOf(stock)
    .flatMap((rounds) => rounds.slice(keep))
    .filter(([newest]) => Date.parse(newest!.createdAt) < before)
    .flat()
    .sort((a, b) => a.createdAt.localeCompare(b.createdAt));

export const sizeOf = (copies: StockedCopy[]) => formatBytes(copies.reduce((sum, { size }) => sum + size, 0));

export const describeDoomed = (doomed: StockedCopy[]): string[] => [
  `${plural(grouped(doomed).length, 'snapshot')} (${plural(doomed.length, 'file')}, ${sizeOf(doomed)}) will be deleted for good, with their metadata and records:`,
  ...grouped(doomed).map((copies) => `${copies[0].name} (${unique(copies.map(shortPlace)).join(', ')})`),
];

/** A cluster that was restored from this one's snapshot has the same id, so only its nodes give it away. */
export function possibleTwin(stock: Stock, doomed: StockedCopy[]): Finding[] {
  const nodeOf = (copy: StockedCopy) => seriesOf(copy, stock)?.node ?? '';
  const recent = roundsOf(stock).flatMap(([newest = []]) => newest.filter(({ place }) => place.kind === 's3'));
  const strangers = recent.filter(
    (copy) => nodeOf(copy) && !stock.nodes.includes(nodeOf(copy)) && doomed.some((one) => nodeOf(one) === nodeOf(copy)),
  );
  if (!strangers.length) return [];
  const message = `the newest round has snapshots of ${inWords(unique(strangers.map(nodeOf)), 5)}, which these servers are not`;
  const remedy = 'If they are servers of a copy of this cluster, do not approve: give it a folder of its own first.';
  const evidence = strangers.slice(0, 5).map(({ place }) => describePlace(place));
  return [warning('possible-twin', message, remedy, { evidence })];
}
