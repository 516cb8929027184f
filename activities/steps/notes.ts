import { findingsOf, headline, warning, type Finding } from '../../core/finding.js';
import { serversOf, type Batch, type Operation } from '../../core/plan/plan.js';
import type { Context, OperationContext } from '../session.js';
import { tellHost } from './claims.js';

/** Writes to each server that the run still holds. Its history has the same, so a failure only warns. */
export async function writeNotes(context: OperationContext, files: string[], text: string, what: string) {
  if (!context.operation.changes) return [];
  const writes = serversOf(context.operation).map((node) =>
    tellHost(context, node, 'notes-write', { files, text }).then(
      (): Finding[] => [],
      (thrown: unknown) =>
        warning('not-noted', `it could not note ${what}`, 'Look at the finally steps if another run has to go on.', {
          node: node.name,
          evidence: findingsOf(thrown).map(headline),
        }),
    ),
  );
  return context.session.scrub((await Promise.all(writes)).flat());
}

export interface OwedRequest {
  operation: Operation;
  steps: Pick<Batch, 'step' | 'finally'>[];
  isOwed: boolean;
}

/** Notes that these finally steps are owed, or no longer are. One that an undo has inherited is noted where it came from. */
export function noteOwed(context: Context, { operation, steps, isOwed }: OwedRequest) {
  const files = steps.map(({ step, finally: own }) => {
    const origin = own?.of ?? { operation: operation.id, step };
    return `${origin.operation}/${origin.step}/owed`;
  });
  const what = `that ${steps.map(({ step }) => step).join(', ')} ${isOwed ? 'must' : 'need no longer'} run`;
  return writeNotes({ ...context, operation }, files, isOwed ? operation.owner : '', what);
}
