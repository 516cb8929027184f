// The values that a Plan cannot freeze. A batch lists their places apart from its `with`, so no input is taken for one.
import { unique } from '../text.js';
import type { Batch, Plan } from './plan.js';

export const RUN_VALUES = ['cluster', 'id', 'startedAt', 'deadline'] as const;

/** A place in a step's values, and the `$run` value or the field of a step's result that belongs there. */
export type Reference = NonNullable<Batch['references']>[number];
export type FieldReference = Extract<Reference, { field: string }>;

/** Fields of steps' results, by `STEP.FIELD`. Each is JSON text, in which a long integer stays exact. */
export type StepValues = Record<string, string>;

export const isField = (reference: Reference): reference is FieldReference => 'field' in reference;

export const keyOf = ({ step, field }: Pick<FieldReference, 'step' | 'field'>) => `${step}.${field}`;

export const describeReference = (reference: Reference) =>
  isField(reference) ? `$steps.${keyOf(reference)}` : `$run.${reference.run}`;

/** The fields of a step's result that others use. No other part of it is kept. */
export const fieldsUsed = ({ batches }: Plan, step: string) =>
  unique(
    batches
      .flatMap(({ skip, references = [] }) => (skip ? [] : references.filter(isField)))
      .flatMap((one) => (one.step === step && !one.operation ? one.field : [])),
  );

const END_OF_TIME = Date.parse('9999-12-31T00:00:00Z');

export function deadlineOf({ batches }: Plan, startedAt: string): string {
  const end = batches.reduce((time, { skip, timeoutMs }) => (skip ? time : time + timeoutMs), Date.parse(startedAt));
  return new Date(Math.min(end, END_OF_TIME)).toISOString();
}
