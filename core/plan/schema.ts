// The fields of a Plan, as one that a host gives back must have them. What becomes a path or a word for a script has a
// pattern. How to reach hosts, secrets and the bucket is dropped: only the operator's own cluster file may say that.
import { z } from 'zod';
import { NAME, type Cluster, type ClusterNode } from '../cluster/cluster-file.js';
import type { Leaving } from '../cluster/members.js';
import { CONDITION_NAMES } from '../conditions/index.js';
import type { Effect } from '../effects.js';
import type { FindingCode } from '../finding-codes.js';
import type { Finding } from '../finding.js';
import { OPERATION_ID } from '../host/state-files.js';
import { OUTCOMES, type ObjectGroup } from '../object-list.js';
import type { FrozenSnapshot } from '../snapshots/content.js';
import type { SnapshotCopy } from '../snapshots/copies.js';

/** It keeps unknown fields, since a format may gain optional ones. Its type has only the known. */
const object = <Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape> => z.looseObject(shape);
const text = z.string();
const texts = z.array(text);
const count = z.int().min(0);
const flag = z.boolean();
const id = text.regex(OPERATION_ID);
const step = text.regex(/^[a-z][a-z0-9.-]*$/);
const name = text.regex(/^[\w:][\w.:-]*$/);
const names = z.array(name);
const path = text.startsWith('/');
const datastore = z.enum(['etcd', 'sqlite']).optional();
const endpoint = z.object({ host: text, port: z.int() });

export const snapshot: z.ZodType<FrozenSnapshot> = object({
  name: text,
  size: count,
  createdAt: text,
  bytes: count,
  revision: count,
  keys: count,
  digest: text,
  sha256: text.regex(/^[0-9a-f]{64}$/),
  hasLeases: flag,
  datastore,
  kubernetesVersions: texts,
  alarms: texts.optional(),
  place: z.discriminatedUnion('kind', [
    object({ kind: z.literal('server'), node: name, path }),
    object({ kind: z.literal('s3'), bucket: text, key: text }),
    object({ kind: z.literal('file'), path }),
    object({ kind: z.literal('recording'), timeline: count, revision: count, base: text }),
  ]),
});

export const node = object({
  name,
  host: text,
  /** Its name in Kubernetes, which is the same in everyone's cluster file. */
  nodeName: text,
  /** As preflight found it. A step refuses to act if it has moved since. */
  dataDir: path,
  peerEndpoint: endpoint,
  /** The name of its etcd member before the operation, by which undo knows that database. Null if it had none. */
  member: text.nullable(),
  /** Set if it kept its data in SQLite before the operation. */
  hadSqlite: flag.optional(),
  role: z.enum(['server', 'agent']),
  /** The role by which a runbook's `nodes` selects it in this operation. */
  runbookRole: z.enum(['seed', 'peer', 'control-plane', 'agent']),
  unit: text.regex(/^\w[\w.:@\\-]*$/).optional(),
}).transform((stored): typeof stored & ClusterNode => ({ ...stored, ssh: {}, paths: {} }));

/** An operation, and its steps that keep data, in order. */
const kept = object({ operation: id, steps: z.array(step) });

export const undo = kept.extend({
  /** By server: its member's name before that operation, or null if it had no database. */
  members: z.record(name, text.nullable()),
  /** Unfinished earlier undos of that operation. This one takes their place. */
  replaces: z.array(kept).optional(),
  /** Whether only its claim has to go: it stopped nothing, or the operator has asked for no more (`onlyFree`). */
  harmless: flag,
  onlyFree: flag.optional(),
  /** Whether that operation may have left a Node cordoned. */
  cordons: flag.optional(),
  /** Whether that operation has finally steps, which it may still owe. */
  hasFinally: flag.optional(),
  /**
   * Whether the restored cluster may have served. Putting the files back would then take etcd's revision backwards, so
   * the cluster is rebuilt from a copy of the seed's old database.
   */
  rebuilds: flag.optional(),
  /** Whether the operation had put its snapshot in place of another cluster, or on blank machines. */
  otherCluster: flag.optional(),
  /** The servers that kept their data in SQLite before, and whether the servers were several clusters. */
  sqlite: names.optional(),
  wereApart: flag.optional(),
});

const leaving: z.ZodType<Leaving> = object({ name: text, nodeName: text.nullable(), addresses: texts, forGood: flag });

const objectGroup: z.ZodType<ObjectGroup> = object({
  apiVersion: text,
  kind: text,
  namespace: text.nullable(),
  names: texts,
  outcome: z.enum(OUTCOMES),
  reason: text,
});

export const operation = object({
  id,
  /** The run that holds the claims. */
  owner: text,
  /** Whether it changes hosts, and so claims them and leaves receipts. */
  changes: flag,
  /** It lists its nodes only where a step stands alone. */
  cluster: z.object({ name: text.regex(NAME) }).transform((one): Cluster => ({ ...one, disposable: false, nodes: [] })),
  /** The nodes that take part. */
  nodes: z.array(node),
  fenced: z.array(object({ name: text, peerEndpoints: z.array(endpoint), late: flag.optional() })),
  /** What the servers keep their data in once it has finished. Default: etcd. */
  datastore,
  snapshot: snapshot.optional(),
  /** The revision at which etcd starts from the staged snapshot: above any that a client has seen. */
  revision: count.optional(),
  token: object({ fingerprint: text, location: text }).optional(),
  undo: undo.optional(),
  /** The runs whose claim a server still holds, although their operation has ended without it. */
  staleOwners: texts.optional(),
  /** For a change to a cluster that goes on serving: how many of its members take no part, and who leaves. */
  live: object({ absent: z.int(), leaving: leaving.optional() }).optional(),
  /** Where new machines take the place of servers that are gone. */
  newServers: object({
    /** Without the names and addresses that the new ones have. */
    oldServers: z.array(object({ name: text, addresses: texts, aliases: texts })),
    /** What the machines held before: the snapshot's own cluster, SQLite (by Node name), or several clusters. */
    isSameCluster: flag,
    sqlite: texts,
    wereApart: flag,
  }).optional(),
  /** The size of the seed's database, where no snapshot is brought. JSON has null for one that could not be read. */
  databaseBytes: count.optional().catch(undefined),
  /** What it does with each Kubernetes object. Its snapshot is then only read, and etcd is not rolled back. */
  objects: z.array(objectGroup).optional(),
});

const at = z.array(z.union([text, count]));
const reference = z.union([
  z.strictObject({ at, run: z.enum(['cluster', 'id', 'startedAt', 'deadline']) }),
  /** With `operation`, the step is one of that other operation. */
  z.strictObject({ at, step, field: text.regex(/^[\w-]+(\.[\w-]+)*$/), operation: id.optional() }),
]);

export const batch = object({
  step,
  /** The step's place in the runbook. A host never starts a step once it has begun a later one. */
  order: count,
  action: text,
  summary: text,
  effects: z.custom<readonly Effect[]>(),
  with: z.unknown(),
  /** What its action has planned for it. Only that action knows the shape. */
  planned: z.unknown().optional(),
  /** Why the step does not run. */
  skip: text.optional(),
  /** Empty for a step that runs once. */
  nodes: names,
  /** Those of them on which a failure is only a warning. */
  optional: names,
  /** Members that have just joined, and whose views its check does not wait for. */
  settling: names.optional(),
  /** The folders in which it keeps what it displaces. */
  keeps: z.array(object({ node: name, path })),
  timeoutMs: count.min(1),
  retry: object({ attempts: count.min(1), delayMs: count.min(1) }),
  /** Whether its check is the last proof that the cluster is sound. No receipt, which may be days old, replaces it. */
  conclusive: flag.optional(),
  checks: z.array(object({ condition: z.enum(CONDITION_NAMES), nodes: names })),
  /** The last reset before it. */
  reset: object({ step, from: z.enum(['staged', 'current']), wipes: z.array(step) }).optional(),
  /** The places in `with` that get their value only when it runs. */
  references: z.array(reference).optional(),
  /** It runs when the run ends, if that has come to its first step, or to `from`. An undo has some `of` another operation. */
  finally: object({ from: step.optional(), of: object({ operation: id, step }).optional() }).optional(),
});

const finding: z.ZodType<Finding> = z.object({
  // Another release may have written a code that this one lacks. The plan still has to open.
  code: text.transform((code) => code as FindingCode),
  node: text.nullable(),
  message: text,
  evidence: texts,
  remedy: text,
  severity: z.enum(['warning', 'info']),
});

export const plan = object({
  version: z.int(),
  runbook: text,
  summary: text,
  createdAt: text,
  operation,
  batches: z.array(batch),
  /** The `$run` values of the operation's first run, if a step has one. */
  run: z.object({ cluster: text.regex(NAME), id: text, startedAt: z.iso.datetime() }).optional(),
  /** The snapshot that a step reads without staging it. */
  reads: z.custom<SnapshotCopy>().optional(),
  /** What will be lost or disturbed, in sentences. */
  costs: texts,
  findings: z.array(finding),
  /** Of the cluster's membership, quorum, token and configuration. If one changes, an approval lapses. */
  fingerprints: z.record(text, text),
  inputs: z.record(text, z.union([text, z.number(), flag, texts]).optional()),
});
