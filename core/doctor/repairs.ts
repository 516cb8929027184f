import { beyondTheFile, type WholeFile } from '../etcd/damaged-log.js';
import type { FindingCode } from '../finding-codes.js';
import type { Repair, restorePoints } from './facts.js';

type Point = ReturnType<typeof restorePoints>[number];

const WORKLOADS = (server: string) => `Workloads on ${server} restart.`;

const DAMAGED: FindingCode[] = [
  'snapshot-corrupt',
  'snapshot-incomplete',
  'snapshot-no-bootstrap',
  'snapshot-other-datastore',
  'recording-damaged',
  'recording-key',
];

/** Each has to be fetched and read, and an older one than these is the operator's choice. */
const MAX_SNAPSHOTS = 5;

/** `older` are tried in turn, if the snapshot is damaged. */
function fromSnapshot(runbook: string, { name, createdAt }: Point, older: Point[]): Repair {
  const others = older.filter(
    (one, at) => one.name !== name && older.findIndex((other) => other.name === one.name) === at,
  );
  const [next, ...rest] = others.slice(0, MAX_SNAPSHOTS);
  return {
    runbook,
    inputs: { snapshot: name },
    loses: `Every change since ${createdAt}. ${WORKLOADS('the servers')}`,
    orElse: next && { codes: DAMAGED, repair: fromSnapshot(runbook, next, rest) },
  };
}

/** What each runbook loses. The doctor prefers them in this order: the first ones must be done before the others can. */
export const REPAIRS = {
  resume: (): Repair => ({
    runbook: 'resume',
    inputs: {},
    loses: 'Only what the approved plan of the operation listed.',
  }),
  undo: (operation: string): Repair => ({
    runbook: 'undo',
    inputs: { operation },
    loses: `Whatever was written since operation ${operation} moved the data. ${WORKLOADS('the servers')}`,
  }),
  'reclaim-space': (): Repair => ({
    runbook: 'reclaim-space',
    inputs: {},
    loses: "No data; only etcd's past revisions.",
  }),
  'start-servers': (servers: string[], seed: string): Repair => ({
    runbook: 'start-servers',
    inputs: { servers, seed },
    loses: 'Nothing.',
  }),
  'remove-server': (server: string): Repair => ({
    runbook: 'remove-server',
    inputs: { server },
    loses: 'No data. The cluster has one member fewer.',
  }),
  'replace-server': (server: string, loses = 'No data.'): Repair => ({
    runbook: 'replace-server',
    inputs: { server },
    loses: `${loses} ${WORKLOADS(server)}`,
  }),
  'add-server': (server: string, loses = 'No data.'): Repair => ({
    runbook: 'add-server',
    inputs: { server },
    loses: `${loses} ${WORKLOADS(server)}`,
  }),
  'recover-quorum': (seed: string, fileOnly?: WholeFile): Repair => ({
    runbook: 'recover-quorum',
    inputs: { seed },
    loses: `Only writes that had not reached ${fileOnly ? `the database file of ${seed}. ${beyondTheFile(fileOnly)}` : `${seed}.`} ${WORKLOADS('the servers')}`,
  }),
  'restore-snapshot': (newest: Point, older: Point[]) => fromSnapshot('restore-snapshot', newest, older),
  rebuild: (newest: Point, older: Point[]) => fromSnapshot('rebuild', newest, older),
  'save-snapshot': (): Repair => ({ runbook: 'save-snapshot', inputs: {}, loses: 'Nothing.' }),
};

/** Ends an operation that cannot go on, so that another repair can begin. */
export const giveUp = (operation: string): Repair => ({
  runbook: 'undo',
  inputs: { operation, onlyFree: 'true' },
  loses: 'No data. The operation ends where it is, and its other steps do not run.',
});

export const rankOf = ({ runbook }: Repair) => Object.keys(REPAIRS).indexOf(runbook);
