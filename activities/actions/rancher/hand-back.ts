import * as declared from '../../../core/actions/list.js';
import { error, Fault, findingsOf, info, warning, type Finding } from '../../../core/finding.js';
import { AGENT_UNIT, liftCommand, pauseFiles } from '../../../core/host/rancher.js';
import { fieldOf, type Secret } from '../../../core/kubernetes/objects.js';
import { serversOf } from '../../../core/plan/plan.js';
import { ownRestore, wrongSettings } from '../../../core/rancher/node-plan.js';
import { leftPaused } from '../../../core/rancher/provisioned.js';
import { notWorking, planOutcome } from '../../../core/rancher/verdict.js';
import { done, notYet } from '../../../remote/poll.js';
import { discover } from '../../observe/observe.js';
import { askRancher, nextPlan, readWork } from '../../rancher/agent-work.js';
import { onWorker } from '../../steps/activity.js';
import { performOnHost, type Step } from '../../steps/step.js';
import { PATIENCE_MS, poll, until, untilValue } from '../../waiting.js';

export const handBack = onWorker(declared.handBack, (step) =>
  performOnHost(step, handBackNode).catch((thrown: unknown) => {
    const node = step.operation.nodes.find(({ name }) => name === step.node);
    if (!node || !step.batch.optional.includes(node.name) || !(thrown instanceof Fault)) throw thrown;
    // The run goes on without this agent, and would not say what that leaves.
    const left = `Its ${AGENT_UNIT} may still be paused. "requorum doctor" tells, and says whether this is safe there: ${liftCommand(node)}`;
    const findings = findingsOf(thrown).map((found) => ({ ...found, evidence: [...found.evidence, left] }));
    throw new Fault(findings, thrown.transient, { cause: thrown });
  }),
);

async function handBackNode(step: Step): Promise<Finding[]> {
  const { session, node, seen, batch } = step;
  if (!seen.rancher) return [];
  // The end of the run says so of a server.
  if (seen.hasFence) return node.role === 'agent' ? [leftPaused(node, seen)] : [];

  const { interlock, isInstalled } = await readWork(session, node);
  const answer = isInstalled ? await untilPlanIsHarmless(step, seen.rancher.file) : undefined;
  const { file, dropIn } = pauseFiles(node);
  if (seen.rancher.paused)
    await step.change('rancher-resume', { unit: AGENT_UNIT, pause_file: file, drop_in: dropIn, interlock });
  if (!answer) return [];

  const unchecked = (why: string, remedy: string) => {
    const message = `what its ${AGENT_UNIT} will do is not checked: ${why}`;
    return [warning('not-checked', message, remedy, { node: node.name })];
  };
  if ((await readWork(session, node)).isStopped)
    return unchecked('it did not run before, and stays stopped', `If it should run: systemctl start ${AGENT_UNIT}`);
  if ('silent' in answer) {
    const remedy =
      'Before Rancher reaches the nodes again, make sure that the provisioning Cluster has no unfinished spec.rkeConfig.etcdSnapshotRestore. Afterwards, ask "requorum doctor".';
    return unchecked(answer.silent, remedy);
  }

  const findings = await untilApplied(step, answer.secret);
  if (seen.service.state === 'active') await until(step, Date.now() + batch.timeoutMs, () => unlessActive(step));
  const unpause = 'If you have set spec.paused on its CAPI Cluster, unset it once this run has ended.';
  const isFirst = node.runbookRole === 'seed' && !findings.length;
  return isFirst ? [info('handed-back', 'Rancher manages it again', unpause, { node: node.name })] : findings;
}

/** Gives Rancher's last answer. */
function untilPlanIsHarmless(step: Step, path: string) {
  const { session, node, seen, operation } = step;
  const servers = serversOf(operation).flatMap(({ host, nodeName, peerEndpoint }) => [
    host,
    nodeName,
    peerEndpoint.host,
  ]);
  // Rancher writes the plans of the others once the init node has applied its own.
  const patienceMs = seen.rancher?.isInit ? 0 : 2 * PATIENCE_MS;
  return untilValue(step, Date.now() + patienceMs, async () => {
    const { answer, plan } = await nextPlan(session, node);
    const present = { path, text: await session.host(node).run('read-file', { path }) };
    const hazards = plan ? [...ownRestore(node.name, plan), ...wrongSettings(node.name, plan, present, servers)] : [];
    const unmet = hazards.map((found) => ({ ...found, remedy: `${found.remedy} To leave it paused, skip this step.` }));
    if (unmet.length && 'silent' in answer)
      throw new Fault(
        unmet.map((one) => ({ ...one, evidence: [...one.evidence, `by its last plan, since ${answer.silent}`] })),
      );
    return unmet.length ? notYet(unmet) : done(answer);
  });
}

const FEEDBACK = ['last-apply-time', 'success-count', 'failure-count'];
/** An agent that has not begun a plan after this long has none to apply, or cannot get it. */
const BEGINS_WITHIN_MS = 30_000;

/** An agent applies its plan again as it starts, unless Rancher keeps a `plan-state` that says it is done. */
async function untilApplied(step: Step, before: Secret): Promise<Finding[]> {
  const { session, node, batch } = step;
  const startedAt = Date.now();
  const journal = `Read "journalctl -u ${AGENT_UNIT}" there.`;
  const busy = error('rancher-busy', `its ${AGENT_UNIT} is still applying its plan`, journal, { node: node.name });
  const idle = error('plan-not-applied', `its ${AGENT_UNIT} has not applied its plan`, journal, { node: node.name });
  const failed = error('plan-failed', `its ${AGENT_UNIT} has failed to apply its plan`, journal, { node: node.name });
  let problems: Finding[] = [];
  const unmet = await poll(step, startedAt + batch.timeoutMs, async () => {
    const answer = await askRancher(session, node);
    const secret = 'secret' in answer ? answer.secret : undefined;
    const outcome = secret && planOutcome(secret);
    const hasReported =
      fieldOf(secret, 'plan-state') || FEEDBACK.some((key) => fieldOf(secret, key) !== fieldOf(before, key));
    problems = outcome === 'succeeded' ? [] : [outcome === 'failed' ? failed : idle];
    if (hasReported && !problems.includes(idle)) return [];
    if ((await readWork(session, node)).isApplying) return [busy];
    if (Date.now() - startedAt < BEGINS_WITHIN_MS) return [idle];
    // One that an earlier attempt has started may have reported before this one looked.
    if (outcome !== 'failed' && step.seen.rancher?.paused) problems = [idle];
    return [];
  });
  if (unmet.length) throw new Fault(unmet);
  return problems.map(notWorking);
}

async function unlessActive({ session, node, operation }: Step): Promise<Finding[]> {
  const { unit, service } = (await discover(session, node, operation.id)).seen;
  if (service.state === 'active') return [];
  const message = `${unit} is ${service.state} since ${AGENT_UNIT} has applied its plan`;
  return [error('not-ready', message, `Read "journalctl -u ${unit} -u ${AGENT_UNIT}" there.`, { node: node.name })];
}
