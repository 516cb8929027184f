// These run once, through the kubectl of whichever server answers, and may all be repeated.
import { z } from 'zod';
import type { Finding } from '../finding.js';
import type { ReachedNode } from '../host/observation.js';
import { secretsInHistory } from '../kubernetes/documents.js';
import type { Values, ValuesChoice } from '../kubernetes/helm-chart.js';
import type { Inputs } from '../plan/plan.js';
import { observable } from '../plan/rounds.js';
import { secretRef, type SecretRef } from '../secrets.js';
import { splitList } from '../text.js';
import { action } from './action.js';
import { httpUrl } from '../fields.js';

// These become arguments of kubectl, so none may pass for a flag.
const name = z.string().regex(/^[A-Za-z0-9][\w.:@-]*$/, 'must be the name of a Kubernetes object or type');
const label = z.string().regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'use lower-case letters, digits and dashes');
const object = z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata: z.looseObject({ name }) });

/** The YAML documents in a secret of the worker's. */
export const readSecretYaml = observable<SecretRef | undefined, Values[]>('secret YAML');

/** Whether the cluster's Helm controller would show these values, for lack of a way to take them from a Secret. */
export const findExposedValues = observable<{ servers: ReachedNode[]; name: string; documents: Values[] }, Finding[]>(
  'exposed values',
);

export const valuesChoice = ({ accept }: Inputs): ValuesChoice => ({
  hidesValues: !splitList(String(accept ?? '')).includes('chart-values-exposed'),
});

export const apply = action({
  name: 'apply',
  summary: 'Apply Kubernetes objects',
  inputs: z
    .strictObject({
      objects: z.array(object).min(1).optional().describe("They are recorded in the run's history."),
      manifest: secretRef.optional().describe('YAML that the worker holds, for objects with secrets.'),
    })
    .refine(({ objects, manifest }) => objects ?? manifest, 'needs "objects" or "manifest"'),
  effects: ['changes'],
  secrets: ({ manifest }) => [manifest],
  timeout: '2m',
  *plan({ with: { objects = [], manifest } }) {
    yield* readSecretYaml(manifest);
    return { findings: secretsInHistory(objects) };
  },
});

export const waitFor = action({
  name: 'wait-for',
  summary: 'Wait until a Kubernetes object has a condition',
  inputs: z.strictObject({
    resource: name.describe('A type as kubectl takes it, such as deployments.apps.'),
    name,
    namespace: label.optional(),
    condition: z.string().min(1),
    status: z.enum(['True', 'False', 'Unknown'], 'must be "True", "False" or "Unknown", in quotes').optional(),
  }),
  effects: [],
  timeout: '10m',
  runsOnlyOwnScripts: true,
});

export const installChart = action({
  name: 'install-chart',
  summary: "Install or upgrade a Helm chart, through the cluster's Helm controller",
  inputs: z.strictObject({
    name: label.max(50, "must leave room for its Job's name: at most 50 characters").describe('Of the release.'),
    namespace: label,
    repo: httpUrl.optional(),
    chart: z.string().min(1),
    version: z.string().min(1),
    values: z.record(z.string(), z.unknown()).optional().describe("They are recorded in the run's history."),
    secretValues: secretRef.optional().describe('YAML that the worker holds, merged over the values.'),
  }),
  effects: ['changes'],
  secrets: ({ secretValues }) => [secretValues],
  timeout: '10m',
  planned: z.custom<ValuesChoice | undefined>(),
  *plan({ with: { name, secretValues } }, { survey, inputs }) {
    const documents = yield* readSecretYaml(secretValues);
    return {
      planned: valuesChoice(inputs),
      findings: yield* findExposedValues({ servers: survey.reached, name, documents }),
    };
  },
});
