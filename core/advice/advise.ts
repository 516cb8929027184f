// The one place that says what to run next, for `doctor`, `status`, refusals and blocked runs alike.
import type { Cluster } from '../cluster/cluster-file.js';
import { diagnose } from '../doctor/diagnose.js';
import type { ClusterFacts, Repair } from '../doctor/facts.js';
import { claimOf } from '../doctor/open-operation.js';
import { giveUp, REPAIRS } from '../doctor/repairs.js';
import { verdictOn } from '../doctor/verdict.js';
import { does } from '../effects.js';
import { info, isError, type Finding } from '../finding.js';
import type { Planning } from '../plan/rounds.js';
import type { Advice, Recommendation } from '../run/advice.js';
import { areChoices, quoted, runCommand, withAnswers } from '../run/command.js';
import { RESUME } from '../run/temporal.js';
import { refusalsOf } from './prove.js';

/** `asker` is the run that asks, if one does. It is a pure function of the facts, and of what preflight goes on to observe. */
export function* advise(cluster: Cluster, facts: ClusterFacts, asker?: string): Planning<Advice> {
  const { findings: diagnosed, isBlocked, repair: first } = diagnose(facts);
  const passedOver: Finding[] = [];
  let [repair, refusals] = [first, [] as Finding[]];
  while (repair && !isBlocked) {
    refusals = yield* refusalsOf(repair, cluster, facts);
    const { runbook, orElse }: Repair = repair;
    const final = refusals.find(({ code }) => orElse?.codes.includes(code));
    if (!final || !orElse) break;
    passedOver.push(
      info('repair-passed-over', `${runbook} would be refused: ${final.message}`, 'Nothing.', {
        node: final.node,
        evidence: final.evidence,
      }),
    );
    repair = orElse.repair;
  }

  const isNew = ({ code, node }: Finding) =>
    !diagnosed.some((one) => isError(one) && one.code === code && one.node === node);
  const findings = [
    ...diagnosed.filter(isError),
    ...refusals.filter(isNew),
    ...diagnosed.filter((found) => !isError(found)),
    ...passedOver,
  ];
  const isChoice = areChoices(refusals);
  const next =
    repair && recommend({ ...repair, inputs: withAnswers(repair.inputs, isChoice ? refusals : []) }, facts, asker);
  const isProven = !isBlocked && !refusals.length;
  const claim = facts.open && claimOf(facts.open);
  return {
    at: new Date(facts.at).toISOString(),
    verdict: verdictOn(facts, findings),
    findings,
    recommended: next && isProven ? next : null,
    afterwards: next && !isProven ? { ...next, once: isChoice ? 'chosen' : 'mended' } : null,
    watch: claim?.state === 'open' ? `requorum watch ${quoted(claim.run)}` : null,
    back: repair?.runbook === RESUME ? wayBack(repair, facts) : null,
  };
}

function recommend(
  { runbook, inputs, loses, takeOver = false }: Repair,
  facts: ClusterFacts,
  asker?: string,
): Recommendation {
  // With the cluster alone, a resume would go to whichever of its runs is open.
  const run = runbook === RESUME && facts.open ? claimOf(facts.open).run : '';
  const target = /^[a-z0-9]/i.test(run) ? { run, cluster: run === asker ? undefined : facts.cluster } : facts.cluster;
  const command = runCommand(runbook, target, inputs) + (takeOver ? ' --take-over' : '');
  return { runbook, inputs, takeOver, command, loses };
}

/** An undo cannot reverse a change of members or another undo, and can only end those. */
function wayBack({ inputs: { fenced }, takeOver }: Repair, facts: ClusterFacts): string | null {
  const { operation, batches = [] } = facts.open?.plan ?? {};
  if (!operation || operation.undo || !batches.some((batch) => does('disrupts')(batch) && batch.nodes.length))
    return null;
  const undo = operation.live ? giveUp(operation.id) : REPAIRS.undo(operation.id);
  return recommend({ ...undo, takeOver, inputs: fenced?.length ? { ...undo.inputs, fenced } : undo.inputs }, facts)
    .command;
}
