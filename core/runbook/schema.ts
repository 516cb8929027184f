import { z } from 'zod';
import { ACTION_NAMES, actionNamed } from '../actions/index.js';
import { CONDITION_NAMES, subjectOf } from '../conditions/index.js';
import { slug } from '../fields.js';
import { RUN_VALUES } from '../plan/late-values.js';
import { RESUME } from '../run/temporal.js';
import { DURATION, groupBy, parseDuration, suggest } from '../text.js';

export const ROLES = ['seed', 'peers', 'control-planes', 'servers', 'agents'] as const;
export type Role = (typeof ROLES)[number];

/** A whole value that names an input. */
export const REFERENCE = /^\$inputs\.([A-Za-z]\w*)$/;
export const RUN_REFERENCE = new RegExp(`^\\$run\\.(${RUN_VALUES.join('|')})$`);
export const FIELD_REFERENCE = /^\$steps\.([\w-]+(?:\.[\w-]+)+)$/;
const DURATION_HINT = 'must be a duration with units, such as 90s, 10m or 1h30m';
const duration = z
  .string(DURATION_HINT)
  .regex(DURATION, { error: DURATION_HINT, abort: true })
  .refine((text) => parseDuration(text) > 0 && parseDuration(text) <= parseDuration('7d'), 'must be between 1s and 7d');
const oneOf = <const Names extends readonly string[]>(kind: string, names: Names) =>
  z.enum(names, {
    error: ({ input }) =>
      `${input === undefined ? 'is required' : `unknown ${kind} ${JSON.stringify(input)}`}. ${suggest(String(input), names)}`,
  });

const input = z.strictObject({
  type: oneOf('type', ['string', 'number', 'boolean', 'duration', 'snapshot', 'node', 'nodes', 'member']),
  description: z.string().optional(),
  default: z.union([z.string(), z.number(), z.boolean(), z.array(z.string())]).optional(),
  required: z.boolean().optional().describe('Default: true, unless there is a default.'),
});
export type InputSpec = z.infer<typeof input>;

const expect = z.strictObject(
  Object.fromEntries(
    [...groupBy(CONDITION_NAMES, subjectOf)].map(([subject, names]) => {
      const values = names.map((name) => name.slice(`${subject}: `.length));
      return [subject, oneOf('condition', values).optional()];
    }),
  ),
);

const step = z.strictObject({
  id: slug.describe('Unique in the runbook, and spelt like its name.'),
  uses: oneOf('action', ACTION_NAMES).optional(),
  include: z.string().optional().describe("Another runbook's name, or its path from this file."),
  with: z.record(z.string(), z.unknown()).optional().describe("The action's values, or the included runbook's inputs."),
  nodes: z
    .string()
    .regex(new RegExp(`^(${ROLES.join('|')})$|${REFERENCE.source}`), {
      error: ({ input: typed }) => `must be a role or $inputs.NAME. ${suggest(String(typed), ROLES)}`,
    })
    .optional()
    .describe('A role, or an input of type node, nodes or member. With no such nodes, the step is skipped.'),
  parallel: z
    .union(
      [z.literal('all'), z.int().min(1), z.string().regex(/^([1-9]\d?|100)%$/, { abort: true })],
      'must be "all", a number of nodes, or a share such as 10%',
    )
    .optional()
    .describe('How many nodes go at once. A share is rounded down, but to no less than one. Default: 1.'),
  when: z
    .string()
    .regex(REFERENCE, 'must be $inputs.NAME, for a boolean input')
    .optional()
    .describe('A boolean input. The step is skipped unless it is true.'),
  expect: expect.optional().describe('Conditions to wait for, besides those that the action gives.'),
  timeout: duration.optional().describe('For the action, and again for its check. From 1s to 7d, as in 1h30m.'),
  retry: z.strictObject({ attempts: z.int().min(1).max(100).optional(), delay: duration.optional() }).optional(),
});
export type StepSpec = z.infer<typeof step>;

/** The cluster may be down when it runs, so it has no check. */
const finallyStep = step.omit({ include: true, expect: true }).extend({
  uses: z.enum(
    ACTION_NAMES.filter((name) => actionNamed(name).dataAt),
    'must be http or shell',
  ),
});

export const runbookSchema = z.strictObject({
  version: z.literal(1, 'must be the number 1, the only version that this release reads'),
  name: slug.refine((name) => name !== RESUME, 'is taken by the workflow type that continues a run'),
  summary: z.string().optional(),
  inputs: z
    .record(z.string().regex(/^[A-Za-z]\w*$/, 'use letters, digits and underscores, beginning with a letter'), input)
    .nullish(),
  steps: z.array(step).min(1, 'list at least one step'),
  finally: z.array(finallyStep).nullish().describe('Steps that run however the run ends: `http` or `shell`.'),
});

/** For editors: the same schema, with each action's own `with` keys. */
export function runbookJsonSchema() {
  const schema = z.toJSONSchema(runbookSchema);
  const steps = schema.properties?.steps as z.core.JSONSchema.ArraySchema;
  const [last] = (schema.properties?.finally as z.core.JSONSchema.BaseSchema).anyOf as z.core.JSONSchema.ArraySchema[];
  const reference = { type: 'string', pattern: `${REFERENCE.source}|${RUN_REFERENCE.source}` } as const;
  const valuesOf = (name: string) => {
    const { properties = {}, required } = z.toJSONSchema(actionNamed(name).inputs);
    const orReference = Object.entries(properties).map(([key, value]) => [key, { anyOf: [value, reference] }] as const);
    const inputs = {
      type: 'object',
      properties: Object.fromEntries(orReference),
      required,
      additionalProperties: false,
    };
    return {
      if: { properties: { uses: { const: name } }, required: ['uses'] },
      then: { description: actionNamed(name).summary, properties: { with: inputs } },
    };
  };
  (steps.items as Record<string, unknown>).allOf = ACTION_NAMES.map(valuesOf);
  (last?.items as Record<string, unknown>).allOf = finallyStep.shape.uses.options.map(valuesOf);
  return schema;
}
