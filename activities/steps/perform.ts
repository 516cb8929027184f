import { Fault } from '../../core/finding.js';
import { describeReference, isField, keyOf, type Reference } from '../../core/plan/late-values.js';
import { required, serversOf, type Operation } from '../../core/plan/plan.js';
import type { StepResult } from '../../core/run/result.js';
import { pickFields, withValues, type LateValue } from '../../core/runbook/step-values.js';
import { readNotes, type Notes } from '../observe/notes.js';
import type { Context } from '../session.js';
import type { Activity, Outcome, StepRequest, Tools } from './activity.js';
import { writeNotes } from './notes.js';

export type StepAnswer = Exclude<Outcome, { output: string }>;

/** Runs a step's activity with the values that only the run knows, and keeps what later steps use of its result. */
export async function perform(
  activity: Activity,
  context: Context,
  request: StepRequest,
  tools: Tools,
): Promise<StepAnswer> {
  const { operation, batch, fields = [] } = request;
  const { step, references = [] } = batch;
  const read = new Map<string, Notes>();
  const notesOf = async (id = operation.id) => {
    const notes = read.get(id) ?? (await readNotes(context.session, operation.changes ? serversOf(operation) : [], id));
    read.set(id, notes);
    return notes;
  };
  const lost = batch.finally && notOurs(operation, await notesOf());
  if (lost) return { findings: [], skipped: lost };
  // A step whose fields have been kept was carried out, even if its run did not hear of that. They stay out of the
  // history, whose values are trusted further.
  const kept = fields.length && !batch.finally ? (await notesOf()).valuesOf(step) : undefined;
  if (kept && fields.every((field) => keyOf({ step, field }) in kept)) return;

  const late = new Map<Reference, LateValue>();
  for (const one of references) {
    const own = isField(one) ? !one.operation && request.values?.[keyOf(one)] : JSON.stringify(request.runDeadline);
    const json = own || (isField(one) && (await notesOf(one.operation)).valuesOf(one.step)[keyOf(one)]);
    if (json) late.set(one, { json, isFromServers: !own });
    else if (batch.finally) return { findings: [], skipped: `${describeReference(one)} never got a value` };
    else {
      const message = `step ${step} needs ${describeReference(one)}, which never got a value`;
      throw Fault.of('value-missing', message, 'Do this step by hand and skip it, or abort the run.');
    }
  }
  const filled = late.size ? withValues(batch, (one) => required(late.get(one), describeReference(one))) : batch;
  const outcome = await activity.run(context, { ...request, batch: filled }, tools);
  if (!outcome || !('output' in outcome)) return outcome;
  return keepFields({ ...context, operation }, step, outcome.output, fields);
}

async function keepFields(context: Context & { operation: Operation }, step: string, output: string, fields: string[]) {
  const { session, operation } = context;
  const { values, findings: unfit } = pickFields(step, output, fields, (text) => session.redactor.scrub(text));
  // Those that it does have may be what a finally step needs.
  const files = [`${operation.id}/${step}/values`];
  const hasAny = Object.keys(values).length > 0;
  const findings = hasAny ? await writeNotes(context, files, JSON.stringify(values), `the values of ${step}`) : [];
  if (unfit.length) throw new Fault(unfit);
  return { findings, values } satisfies StepResult;
}

/** A run that has been replaced must not clean up under the one that has taken its place. */
function notOurs({ id, owner }: Operation, { claims, closings }: Notes): string | undefined {
  const owners = [...claims.filter(({ operation }) => operation === id), ...closings].map((one) => one.owner);
  if (owners.some((one) => one !== owner)) return 'left to the run that has taken over';
  // As after a Reset of a run that had ended.
  return closings.length ? 'the operation had already ended' : undefined;
}
