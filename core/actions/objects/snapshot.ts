// The snapshot that objects are taken from. It is only read, so it need not fit the servers as one for a rollback must.
import { Fault, info, isError, type Finding } from '../../finding.js';
import type { ReachedNode, Source } from '../../host/observation.js';
import type { Candidate } from '../../objects/restore/needs.js';
import type { Selection } from '../../objects/selection.js';
import type { History, StoredObject, Unopened } from '../../objects/stored.js';
import { observable } from '../../plan/rounds.js';
import { reachedServers } from '../../preflight/survey.js';
import type { FrozenSnapshot } from '../../snapshots/content.js';
import { describePlace, parseSnapshotQuery, type SnapshotCopy } from '../../snapshots/copies.js';
import { namesOf } from '../../text.js';
import type { Draft } from '../action.js';
import { findCopies, firstSound } from '../stage-snapshot/proof.js';

export interface Filter {
  selection: Selection;
  deleted: boolean;
}

export interface Chosen {
  /** The uid of its namespace kube-system. */
  clusterId?: string | undefined;
  doubts?: Finding[] | undefined;
  candidates: Candidate[];
  /** The candidates, as they were read. */
  read: StoredObject[];
  unopened: Unopened[];
  /** The namespaces and objects that the filter names, and the snapshot lacks. */
  absent: string[];
  history: History;
}

/** The one observation that adds something to a host: etcd forgets a deletion within minutes, so it cannot wait. */
export const saveNow = observable<ReachedNode[], SnapshotCopy>('snapshot of now');

export const readChosen = observable<Source & Filter & { copy: SnapshotCopy }, Chosen & { snapshot: FrozenSnapshot }>(
  'chosen objects',
);

/** The copies of the snapshot, and what there is to say of them even if the run is then refused. */
export function* copiesOf({ cluster, survey, now }: Draft, reference: string) {
  const servers = reachedServers(survey);
  if (!servers.length) throw new Fault(survey.findings.filter(isError));
  if (reference !== 'now') {
    const query = parseSnapshotQuery(reference, namesOf(cluster.nodes), now);
    const { copies, findings, byTime } = yield* findCopies({ cluster, servers, silent: [], query });
    return { copies, findings: [...findings, ...(byTime?.twin ? [byTime.twin] : [])] };
  }
  const copy = yield* saveNow(servers);
  const remedy = `The cluster forgets deleted objects within minutes, but this file keeps them. For another try, use --set snapshot=${copy.name}`;
  const saved = info('snapshot-saved', `saved ${copy.name}`, remedy, { evidence: [describePlace(copy.place)] });
  return { copies: [copy], findings: [saved] };
}

/** Reads the first copy that is sound. */
export function* chooseFrom({ cluster, survey }: Draft, copies: SnapshotCopy[], filter: Filter) {
  const servers = reachedServers(survey);
  const { sound, problems } = yield* firstSound(copies, (copy) => readChosen({ cluster, servers, copy, ...filter }));
  if (!sound) throw new Fault(problems);
  return { ...sound.opened, findings: [...problems, ...(sound.opened.doubts ?? [])] };
}
