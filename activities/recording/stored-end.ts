// Where the store's recording ends, for a recorder that is to go on from there.
import { Fault, finalFault } from '../../core/finding.js';
import type { Chain, Position } from '../../core/recording/format.js';
import type { Recording } from '../snapshots/recorded/recording.js';

export interface StoredEnd {
  chain: Chain;
  /** Undefined if it cannot be read, as with another key. */
  position: Position | undefined;
  /** The ids of the keys that its newest point needs. */
  keys: string[];
}

export async function storedEnd(recording: Recording): Promise<StoredEnd | undefined> {
  const span = recording.spans.at(-1);
  // A chain that has only just begun has no segment, and the one before it ends at the same point.
  const ends = span?.chains.filter(({ last, to }) => last === span.last && to === span.to) ?? [];
  const [chain] = ends;
  if (!span || !chain) return undefined;
  const segment = (await recording.segmentsOf(...ends)).findLast(({ last }) => last === chain.last);
  const based = ends.find(({ hasBase, revision }) => hasBase && revision === chain.last) ?? chain;
  const reading = segment ? recording.readSegment(segment) : recording.read(based, `${based.id}.base`);
  const content = await reading.catch((thrown: unknown) => void finalFault(thrown));
  const sinceBase = span.chains.slice(span.chains.findLastIndex(({ hasBase }) => hasBase));
  return {
    chain: segment?.chain ?? based,
    position: content?.facts.position,
    keys: sinceBase.map(({ key }) => key.id),
  };
}

/** Two clusters in one store would make each other's timelines, and a restore could take the wrong one's data. */
export function requireSameCluster({ chain }: StoredEnd, name: string, clusterId: string, continues: boolean): void {
  const isOther = chain.clusterId && chain.clusterId !== clusterId;
  if (continues || (!isOther && chain.cluster === name)) return;
  throw Fault.of(
    'recording-other-cluster',
    `the store has the recording of another cluster${chain.cluster === name ? ' of this name' : `, ${chain.cluster}`}`,
    'Give each cluster a "recording.store" of its own. If these servers are still to be rebuilt from it, do that first.',
    {
      evidence: [`the uid of kube-system is ${chain.clusterId || 'missing'} there, and ${clusterId || 'missing'} here`],
    },
  );
}
