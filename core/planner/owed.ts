// An undo runs the finally steps that the undone operation still owes. They come from the hosts, as a take-over's do.
import { warning, type Finding } from '../finding.js';
import type { ReachedNode } from '../host/observation.js';
import { isField } from '../plan/late-values.js';
import type { Batch, Operation } from '../plan/plan.js';
import { orFindings, type Planning } from '../plan/rounds.js';
import { listOperations, readOperation, readOwed } from '../preflight/observables.js';
import { groupBy } from '../text.js';
import { adoptSteps, beganHere, readOwnRunbooks } from './adopt.js';

/** No step that cannot be vouched for keeps the undo from running: it is left out, with a warning. */
export function* inheritedSteps(
  { undo, nodes, cluster }: Operation,
  servers: ReachedNode[],
  firstOrder: number,
): Planning<{ batches: Batch[]; findings: Finding[] }> {
  if (!undo?.hasFinally) return { batches: [], findings: [] };
  const { operation: id } = undo;
  const entries = yield* listOperations(servers);
  const { plan } = yield* readOperation({ entries, reference: id });
  const owed = yield* readOwed({ servers: servers.map(({ node }) => node), operation: id });
  const due = plan.batches.filter((batch) => batch.finally && !batch.skip && owed.includes(batch.step));
  if (!due.length) return { batches: [], findings: [] };

  const isOwn = yield* orFindings(beganHere({ frozen: plan, entries, cluster: cluster.name }));
  const { runbooks } = isOwn === true ? { runbooks: [] } : yield* readOwnRunbooks(plan.runbook);
  const here = (name: string) => {
    const { nodeName } = plan.operation.nodes.find((node) => node.name === name) ?? {};
    return nodes.find((node) => node.nodeName === nodeName)?.name ?? [];
  };
  // The undo's own steps may have the same ids.
  const renamed = (step: string) => `undone.${step}`;
  const inherit = (batch: Batch): Batch => ({
    ...batch,
    step: renamed(batch.step),
    order: firstOrder + batch.order,
    nodes: batch.nodes.flatMap(here),
    finally: { of: { operation: id, step: batch.step } },
    references: batch.references?.map((one) => {
      if (!isField(one)) return one;
      const runsHere = due.some(({ step }) => step === one.step);
      return runsHere ? { ...one, step: renamed(one.step) } : { ...one, operation: id };
    }),
  });

  const [batches, findings]: [Batch[], Finding[]] = [[], []];
  for (const [step, own] of groupBy(due, (batch) => batch.step)) {
    const leftOut = (why: string, remedy: string, evidence: string[] = []) => {
      const message = `operation ${id} has not yet run its finally step ${step}, which this undo ${why}`;
      findings.push(warning('finally-left-out', message, remedy, { evidence }));
    };
    const adopted = isOwn === true ? { batches: own, findings: [] } : adoptSteps({ ...plan, batches: own }, runbooks);
    if (adopted.findings.length) {
      const remedy = `Do it by hand, or add --runbook FILE with the runbook ${plan.runbook}.`;
      const evidence = adopted.findings.flatMap((found) => found.evidence);
      leftOut('does not run, since none of your runbooks has that step', remedy, evidence);
      continue;
    }
    const absent = own.flatMap((batch) => batch.nodes).filter((name) => typeof here(name) !== 'string');
    if (absent.length) leftOut(`cannot run on ${absent.join(', ')}`, 'Do it there by hand.');
    const runnable = adopted.batches.filter((batch) => !batch.nodes.length || batch.nodes.flatMap(here).length);
    batches.push(...runnable.map(inherit));
  }
  return { batches, findings };
}
