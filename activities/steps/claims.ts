import { Fault } from '../../core/finding.js';
import { stateDir } from '../../core/host/layout.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { parseRecords } from '../../core/host/records.js';
import { formatClaim, parseClaim, type Claim } from '../../core/host/state-files.js';
import { serversOf, undoneBy, type Operation, type Plan, type PlannedNode } from '../../core/plan/plan.js';
import { claimedByOthers } from '../../core/preflight/servers.js';
import type { Script, Vars } from '../../remote/scripts.js';
import type { Caller } from '../../remote/wrapper.js';
import { abortFormerRun } from '../observe/other-runs.js';
import type { Context, OperationContext } from '../session.js';
import { PATIENCE_MS, patiently } from '../waiting.js';

export const callerFor = ({ id, owner }: Operation, node: PlannedNode): Caller => ({
  state_dir: stateDir(node),
  operation: id,
  owner,
  claimed: node.runbookRole !== 'agent',
});

/** Runs one of the scripts that change only the host's claim and receipts. */
export async function tellHost(context: OperationContext, node: PlannedNode, script: Script, vars: Vars) {
  const caller = callerFor(context.operation, node);
  const records = parseRecords(await context.session.host(node).run(script, { ...caller, ...vars }));
  return {
    answer: records.get('answer'),
    claim: parseClaim(records.get('claim')),
    former: parseClaim(records.get('former')),
  };
}

export function lockedOut(node: string, claim: Claim | undefined): Fault {
  const [message, remedy] = claim
    ? [`this run no longer holds the cluster: ${claim.holder}`, 'Ask whoever took over.']
    : ['this run no longer holds the cluster, and nobody does', 'Somebody may have finished or undone its operation.'];
  return Fault.of('locked-out', message, `This run can change nothing more. ${remedy}`, { node });
}

/** Another run's receipts must not pass for this one's. A run that was Reset after its end may still read its own. */
export function requireClaim({ changes, owner }: Operation, reached: ReachedNode[]): void {
  const lost = reached.find(({ seen }) => seen.role === 'server' && (seen.closed ?? seen.claim)?.owner !== owner);
  if (changes && lost) throw lockedOut(lost.node.name, lost.seen.claim);
}

export async function recordVerified(context: OperationContext, node: PlannedNode, step: string) {
  const { answer, claim: held } = await tellHost(context, node, 'verified', { step });
  if (answer !== 'recorded') throw lockedOut(node.name, held);
}

export interface Claimant extends Pick<Claim, 'holder' | 'run'> {
  by: string;
  /** The owners of earlier runs of the operation, whose place it takes. */
  follows: string[];
  /** For a server that lacks its copy: the Plan as the others have it. */
  frozen?: Plan | undefined;
}

/** Claims every server. The order is the same for everyone, so that of two rivals one gets them all. */
export async function claim(context: Context, plan: Plan, claimant: Claimant): Promise<void> {
  const { holder, run, by, follows, frozen = plan } = claimant;
  const { operation } = plan;
  const vars = {
    run,
    plan: JSON.stringify(frozen),
    claim: formatClaim({ operation: operation.id, owner: operation.owner, holder, run }),
    take_from: follows.join(' '),
    undoes: undoneBy(operation.undo).join(' '),
    stale: (operation.staleOwners ?? []).join(' '),
    revision: operation.revision ?? '',
  };
  let displaced: Claim | undefined;
  for (const node of serversOf(operation).toSorted((a, b) => (a.nodeName < b.nodeName ? -1 : 1))) {
    const claimIt = () => tellHost({ ...context, operation }, node, 'claim', vars);
    const { answer, claim: held, former } = await patiently(context, PATIENCE_MS, claimIt);
    if (former?.owner !== operation.owner) displaced ??= former;
    if (answer === 'claimed') continue;
    const rivals = claimedByOthers(held ? [{ ...held, node: node.name }] : [], operation.id);
    throw rivals.length ? new Fault(rivals) : lockedOut(node.name, held);
  }
  if (displaced) await abortFormerRun(displaced, { by, reason: `run ${run} has taken its place` });
}
