// A Plan as a host gives it back. Root there may have written anything, so it is parsed like any other input.
import { z } from 'zod';
import { ACTION_NAMES, actionNamed, effectsOf } from '../actions/index.js';
import { NAME } from '../cluster/cluster-file.js';
import { OPERATION_ID } from '../host/state-files.js';
import { CONDITION_NAMES } from '../conditions/index.js';
import { parseJson } from '../expected-errors.js';
import type { FindingCode } from '../finding-codes.js';
import { Fault } from '../finding.js';
import { unique } from '../text.js';
import { PLAN_VERSION, type Batch, type Plan } from '../plan/plan.js';
import type { FrozenSnapshot } from '../snapshots/copies.js';
import { migratePlan } from './migrate.js';

// Objects are loose, since a format may gain optional fields. What becomes a path or a word for a script has a pattern.
const object = z.looseObject;
const text = z.string();
const texts = z.array(text);
const count = z.int().min(0);
const flag = z.boolean();
const id = text.regex(OPERATION_ID);
const step = text.regex(/^[a-z][a-z0-9.-]*$/);
const name = text.regex(/^[\w:][\w.:-]*$/);
const names = z.array(name);
const path = text.startsWith('/');
const condition = z.enum(CONDITION_NAMES);
const endpoint = z.object({ host: text, port: z.int() });

const snapshot = object({
  name: text,
  size: count,
  createdAt: text,
  bytes: count,
  revision: count,
  keys: count,
  digest: text,
  sha256: text.regex(/^[0-9a-f]{64}$/),
  hasLeases: flag,
  kubernetesVersions: texts,
  alarms: texts.optional(),
  place: z.discriminatedUnion('kind', [
    object({ kind: z.literal('server'), node: name, path }),
    object({ kind: z.literal('s3'), bucket: text, key: text }),
    object({ kind: z.literal('file'), path }),
  ]),
});

const kept = object({ operation: id, steps: z.array(step) });

/** How to reach hosts, secrets and the bucket is dropped here. Only the operator's own cluster file may say that. */
const operation = object({
  id,
  owner: text,
  changes: z.literal(true),
  cluster: z.object({ name: text.regex(NAME) }).transform((cluster) => ({ ...cluster, disposable: false, nodes: [] })),
  nodes: z.array(
    object({
      name,
      host: text,
      nodeName: text,
      dataDir: path,
      peerEndpoint: endpoint,
      member: text.nullable(),
      role: z.enum(['server', 'agent']),
      runbookRole: z.enum(['seed', 'peer', 'control-plane', 'agent']),
      unit: text.regex(/^\w[\w.:@\\-]*$/).optional(),
    }).transform((node) => ({ ...node, ssh: {}, paths: {} })),
  ),
  fenced: z.array(object({ name: text, peerEndpoints: z.array(endpoint), late: flag.optional() })),
  snapshot: snapshot.optional(),
  revision: count.optional(),
  token: object({ fingerprint: text, location: text }).optional(),
  undo: kept
    .extend({
      members: z.record(name, text.nullable()),
      replaces: z.array(kept).optional(),
      harmless: flag,
      onlyFree: flag.optional(),
      rebuilds: flag.optional(),
    })
    .optional(),
  staleClaims: z.array(id).optional(),
  live: object({
    absent: z.int(),
    leaving: object({ name: text, nodeName: text.nullable(), addresses: texts, forGood: flag }).optional(),
  }).optional(),
  // JSON has null for a size that could not be read.
  databaseBytes: count.optional().catch(undefined),
});

const batch = object({
  step,
  order: count,
  action: z.enum(ACTION_NAMES),
  summary: text,
  with: z.unknown(),
  skip: text.optional(),
  nodes: names,
  optional: names,
  settling: names.optional(),
  keeps: z.array(object({ node: name, path })),
  timeoutMs: count.min(1),
  retry: object({ attempts: count.min(1), delayMs: count.min(1) }),
  conclusive: flag.optional(),
  checks: z.array(object({ condition, nodes: names })),
  reset: object({ step, from: z.enum(['staged', 'current']), wipes: z.array(step) }).optional(),
  // What an action does is this release's to say, and not the host's.
}).transform((one) => ({ ...one, effects: effectsOf(one.action) }));

const finding = z.object({
  // Another release may have written a code that this one lacks. The plan still has to open.
  code: text.transform((code) => code as FindingCode),
  node: text.nullable(),
  message: text,
  evidence: texts,
  remedy: text,
  severity: z.enum(['warning', 'info']),
});

const storedPlan: z.ZodType<Plan> = object({
  version: z.literal(PLAN_VERSION),
  runbook: text,
  summary: text,
  createdAt: text,
  operation,
  batches: z.array(batch).min(1),
  costs: texts,
  findings: z.array(finding),
  fingerprints: z.record(text, text),
  inputs: z.record(text, z.union([text, z.number(), flag, texts])),
});

const isFit = ({ action, with: values, planned }: Batch) => {
  const { inputs, planned: shape = z.unknown() } = actionNamed(action);
  return inputs.safeParse(values).success && shape.safeParse(planned).success;
};

function contradictions({ operation: { id: own, nodes }, batches }: Plan, expected: string): string[] {
  const participants = nodes.map((node) => node.name);
  return [
    own !== expected && `it is that of operation ${own}`,
    nodes.filter(({ runbookRole }) => runbookRole === 'seed').length !== 1 && 'it does not have one seed',
    unique(participants).length < participants.length && 'it has a node twice',
    ...batches.flatMap((one) => [
      one.nodes.some((node) => !participants.includes(node)) && `step ${one.step} runs on a node that the plan lacks`,
      !one.skip && !isFit(one) && `step ${one.step} has unfit values`,
    ]),
  ].filter((problem) => problem !== false);
}

export const newerFormat = (node: string, operationId: string) =>
  Fault.of(
    'newer-format',
    `operation ${operationId} was started by a newer release of requorum`,
    'Use that release, or a later one.',
    { node },
  );

export function parsePlan(content: string, from: { node: string; file: string; operation: string }): Plan {
  const value = parseJson(content);
  if (z.object({ version: z.int().gt(PLAN_VERSION) }).safeParse(value).success)
    throw newerFormat(from.node, from.operation);
  const { data, error: problem } = storedPlan.safeParse(migratePlan(value));
  const problems = data
    ? contradictions(data, from.operation)
    : problem.issues.map((issue) => `${issue.path.join('.') || 'the file'}: ${issue.message}`);
  if (data && !problems.length) return data;
  throw Fault.of(
    'plan-invalid',
    `its plan of operation ${from.operation} is none that requorum wrote`,
    `If somebody else may be root there, switch it off and add --set fenced=${from.node}. If the file is only damaged, move ${from.file} away, and the other servers' copies are used.`,
    { node: from.node, evidence: problems.slice(0, 5) },
  );
}

/** The facts that a seed keeps of its staged file. Undefined if they are damaged, which no check takes for a pass. */
export const parseStagedFacts = (content = ''): FrozenSnapshot | undefined =>
  snapshot.safeParse(parseJson(content)).data;
