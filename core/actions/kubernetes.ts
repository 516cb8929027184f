import { z } from 'zod';
import { secretRef } from '../secrets.js';
import { action } from './action.js';
import { httpUrl } from '../fields.js';

// These become arguments of kubectl, so none may pass for a flag.
const name = z.string().regex(/^[A-Za-z0-9][\w.:@-]*$/, 'must be the name of a Kubernetes object or type');
const label = z.string().regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'use lower-case letters, digits and dashes');
const object = z.looseObject({ apiVersion: z.string(), kind: z.string(), metadata: z.looseObject({ name }) });

/** They run once, through the kubectl of whichever server answers, and may all be repeated. */
export const throughApi = { without: 'nobody', parts: [] } as const;

export const KUBERNETES_ACTIONS = {
  apply: action({
    ...throughApi,
    summary: 'Apply Kubernetes objects',
    inputs: z
      .strictObject({
        objects: z.array(object).min(1).optional().describe("They are recorded in the run's history."),
        manifest: secretRef.optional().describe('YAML that the worker holds, for objects with secrets.'),
      })
      .refine(({ objects, manifest }) => objects ?? manifest, 'needs "objects" or "manifest"'),
    effect: 'changes',
    secrets: ({ manifest }) => [manifest],
    timeout: '2m',
  }),

  'wait-for': action({
    ...throughApi,
    summary: 'Wait until a Kubernetes object has a condition',
    inputs: z.strictObject({
      resource: name.describe('A type as kubectl takes it, such as deployments.apps.'),
      name,
      namespace: label.optional(),
      condition: z.string().min(1),
      status: z.enum(['True', 'False', 'Unknown'], 'must be "True", "False" or "Unknown", in quotes').optional(),
    }),
    effect: 'none',
    timeout: '10m',
  }),

  'install-chart': action({
    ...throughApi,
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
    effect: 'changes',
    secrets: ({ secretValues }) => [secretValues],
    timeout: '10m',
  }),
};
