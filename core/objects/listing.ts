import { error, info, type Finding } from '../finding.js';
import { plural } from '../text.js';
import type { Kind } from './kinds.js';
import { describeRef } from './restore/resource.js';
import { selects, type Selection } from './selection.js';
import {
  deletedEarlier,
  describeHistory,
  readingProblems,
  type History,
  type ObjectRef,
  type StoredObject,
  type Unopened,
} from './stored.js';

/** What `snapshots get` has come across, without the objects' contents. */
export interface Listing {
  printed: Omit<StoredObject, 'object'>[];
  unopened: Unopened[];
  /** The Secrets that were not asked for. */
  hidden: (ObjectRef & { isDoubtful?: boolean })[];
  /** How many lost their owner references in the YAML. */
  owned: number;
}

export const isSecret = ({ group, resource }: ObjectRef) => !group && resource === 'secrets';

interface Asked {
  selection: Selection;
  deleted: boolean;
  kinds: Kind[];
  history: History;
  /** Whether any key, live or deleted, is of that namespace. */
  hasNamespace: (name: string) => boolean;
}

function missing(found: ObjectRef[], { selection, deleted, kinds, hasNamespace }: Asked): Finding[] {
  const remedy = deleted
    ? 'Leave out --deleted, and try a snapshot from before the deletion.'
    : '"snapshots find" says which snapshots hold an object. For one that was deleted just before this one, add --deleted.';
  const absent = [
    ...(selection.namespaces ?? []).filter((name) => !hasNamespace(name)).map((name) => `namespace ${name}`),
    ...(selection.kinds ?? []).filter((one) => one.includes('/') && !found.some(selects({ kinds: [one] }, kinds))),
  ];
  const filtered = selection.selector || selection.namespaces?.length ? ' that passes the filters' : '';
  if (absent.length)
    return absent.map((what) => {
      const message = what.includes('/') ? `${deleted ? 'deleted ' : ''}${what}${filtered}` : what;
      return error('object-missing', `the snapshot has no ${message}`, remedy);
    });
  return found.length ? [] : [info('nothing-selected', `no ${deleted ? 'deleted ' : ''}object is selected`, remedy)];
}

function hiddenSecrets({ hidden }: Listing): Finding[] {
  const sure = hidden.filter(({ isDoubtful }) => !isDoubtful);
  const doubtful = hidden.filter(({ isDoubtful }) => isDoubtful);
  const remedy = 'To print them, add --reveal-secrets. Encrypted ones also need --token-file FILE or -c CLUSTER.';
  return [sure, doubtful].flatMap((some) => {
    const which = some === doubtful ? ', which could not be opened to see whether they are selected' : '';
    const message = `left out: ${plural(some.length, 'Secret')}${which}`;
    return some.length ? info('secrets-hidden', message, remedy, { evidence: some.map(describeRef) }) : [];
  });
}

export function listingFindings(listing: Listing, asked: Asked): Finding[] {
  const { printed, unopened, hidden, owned } = listing;
  const findings = [
    ...missing([...printed, ...unopened, ...hidden], asked),
    ...readingProblems({ objects: printed, unopened }),
    ...hiddenSecrets(listing),
  ];
  if (owned) {
    const message = `the owner references of ${plural(owned, 'object')} are left out, since the owners may be gone`;
    findings.push(info('owners-left-out', message, '--json has them, and the runbook restore-objects fixes them.'));
  }
  if (asked.deleted) {
    const evidence = deletedEarlier(printed);
    const remedy = 'For what was deleted earlier, read a snapshot from before then, without --deleted.';
    findings.push(info('snapshot-history', describeHistory(asked.history), remedy, { evidence }));
  }
  return findings;
}
