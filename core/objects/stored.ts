import { error, type Finding } from '../finding.js';
import type { OwnerReference } from '../kubernetes/objects.js';
import { groupBy, inWords, plural, unique } from '../text.js';
import type { Json, JsonMap } from '../json.js';
import { describeRef } from './restore/resource.js';

/** An object as the API server serves it. */
export interface ApiObject extends JsonMap {
  apiVersion: string;
  kind: string;
  metadata: JsonMap & {
    name: string;
    namespace?: string;
    uid?: string;
    deletionTimestamp?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: (JsonMap & OwnerReference)[];
  };
  spec?: Json;
  status?: Json;
}

/** What an etcd key says of its object, with no need to open it. */
export interface ObjectRef {
  key: string;
  /** Empty for the core group. */
  group: string;
  /** As `resource`, where neither this release nor a definition in the snapshot knows the kind. */
  kind: string;
  /** The plural that the API's paths have, such as `deployments`. */
  resource: string;
  /** Empty for an object of the whole cluster. */
  namespace: string;
  name: string;
}

export interface StoredObject extends ObjectRef {
  object: ApiObject;
  /** At which this version was written. It is also the object's `resourceVersion`. */
  revision: number;
  /** Fields that `object` lacks since the table does, such as `spec.template.spec.#45`. */
  unknownFields: string[];
  /** Only where deleted objects were asked for. */
  deletion?: {
    /** The deletion began before the history does, so `object` is the oldest version left, and may be terminating. */
    isBeforeHistory: boolean;
  };
}

const UNOPENED = {
  'no-token': [
    'encrypted, and no token was given',
    "Give --token-file with a copy of a server's server/token, or -c CLUSTER.",
  ],
  'wrong-token': [
    'encrypted, and the token does not open the snapshot',
    'Use the token that the cluster had when the snapshot was taken.',
  ],
  'no-key': [
    'encrypted with a key that the snapshot does not hold',
    'Try a snapshot from before or after the rotation of the keys. Keys from an encryption-provider-config of your own are in no snapshot.',
  ],
  provider: [
    'encrypted by a provider other than aescbc and secretbox',
    'Restore the snapshot onto a spare server that has the provider, and read it with kubectl.',
  ],
  'unknown-kind': ['of a kind or version that this release does not know', 'Upgrade requorum.'],
  damaged: ['stored in a form that cannot be decoded', 'Try another snapshot.'],
  compacted: ['deleted, and the history has no version from before', 'Try an earlier snapshot.'],
} as const;

export type UnopenedReason = keyof typeof UNOPENED;

/** Its message is the reason and no more, so it holds nothing of the object. */
export class CannotOpen extends Error {
  constructor(readonly reason: UnopenedReason) {
    super(reason);
  }
}

export interface Unopened extends ObjectRef {
  reason: UnopenedReason;
  /** It may not be wanted at all: only its content would show its labels, or whether it is terminating. */
  isDoubtful: boolean;
}

/** Completes "it is". */
export const whyUnopened = ({ reason }: Unopened) => UNOPENED[reason][0];

/** How far back a snapshot knows of deletions. */
export interface History {
  /** Every change after this revision is there. */
  fromRevision: number;
  toRevision: number;
  /** etcd keeps no times, so these are the first and the last renewal of a Lease in the history. Null without one. */
  since: string | null;
  until: string | null;
}

export const describeHistory = ({ fromRevision, toRevision, since, until }: History) =>
  `the snapshot's history has the changes after revision ${fromRevision}, up to ${toRevision}: ` +
  (since && until ? `from about ${since} to ${until}` : 'their times are not known');

/** Names the objects whose version from before their deletion is no longer in the history. */
export const deletedEarlier = (objects: Omit<StoredObject, 'object'>[]) =>
  objects
    .filter(({ deletion }) => deletion?.isBeforeHistory)
    .map((one) => `${describeRef(one)}: its deletion began earlier, so this is the oldest version that is left`);

/** Names every object that is missing from a reading, or is not whole. */
export function readingProblems(reading: { objects: Omit<StoredObject, 'object'>[]; unopened: Unopened[] }): Finding[] {
  const groups = groupBy(reading.unopened, ({ reason, isDoubtful }) => `${reason} ${isDoubtful}`);
  const problems = [...groups.values()].map((group) => {
    const [why, remedy] = UNOPENED[group[0].reason];
    const which = group[0].isDoubtful ? ' that may be selected' : '';
    const message = `${plural(group.length, 'object')}${which} could not be opened: ${why}`;
    return error('objects-unopened', message, remedy, { evidence: group.map(describeRef) });
  });
  const partial = reading.objects.filter(({ unknownFields }) => unknownFields.length);
  if (!partial.length) return problems;
  const message = `this release does not know some fields of ${plural(partial.length, 'object')}, so they are missing`;
  const evidence = partial.map((one) => `${describeRef(one)}: ${inWords(unique(one.unknownFields))}`);
  return [...problems, error('fields-lost', message, 'Upgrade requorum.', { evidence })];
}
