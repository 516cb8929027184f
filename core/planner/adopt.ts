// A Plan that began elsewhere may use only what the operator's own files name. `resumedPlan` sees to the hosts, and this to the rest.
import { actionNamed } from '../actions/index.js';
import { stagedFile } from '../host/layout.js';
import { error, type Finding } from '../finding.js';
import { describeReference, isField } from '../plan/late-values.js';
import { runCommand } from '../run/command.js';
import { describeSecret, isSecretRef, secretRefsIn } from '../secrets.js';
import { describePlace } from '../snapshots/copies.js';
import { unique } from '../text.js';
import { mapStrings } from '../runbook/inputs.js';
import type { Runbook } from '../runbook/parse.js';
import { frozenValues } from '../runbook/references.js';
import { seedOf, type Batch, type Operation, type Plan } from '../plan/plan.js';
import { observable } from '../plan/rounds.js';
import type { OperationOnServer } from '../preflight/observables.js';

/** Whether this Temporal itself froze the Plan, which then needs nothing else to vouch for it. Undefined without one. */
export const beganHere = observable<
  { frozen: Plan; entries: OperationOnServer[]; cluster: string },
  boolean | undefined
>('origin of a plan');

/** The operator's runbooks of that name, and whether runs may name files on the worker. */
export const readOwnRunbooks = observable<string, { runbooks: Runbook[]; localFiles: boolean }>('runbooks');

interface Adopter {
  /** The operator's runbooks that have the Plan's name. */
  runbooks: Runbook[];
  /** Whether the seed says that it has the snapshot already. */
  isStaged: boolean;
  /** Whether runs may name files on the worker. */
  localFiles: boolean;
}

/** A secret's path differs from laptop to laptop. */
const shapeOf = (values: unknown) =>
  JSON.stringify(values, (_, value: unknown) => (isSecretRef(value) && 'file' in value ? { file: '' } : value));

const secretsIn = (value: unknown) => secretRefsIn(value).map(describeSecret);

function reachOf(values: unknown): string[] {
  const urls: string[] = [];
  mapStrings(values, (text) => /^\s*[a-z][\w+.-]*:/i.test(text) && URL.canParse(text) && urls.push(text));
  return [...secretsIn(values), ...urls];
}

/** The operator's own values for the step, and what the Plan's inputs, and not the runbook, make it reach. */
function ownStep(batch: Batch, { inputs, run }: Plan, runbooks: Runbook[]) {
  for (const runbook of runbooks) {
    const steps = batch.finally ? (runbook.finally ?? []) : runbook.steps;
    const step = steps.find(({ id, uses }) => id === batch.step && uses === batch.action);
    if (!step || step.from !== batch.finally?.from) continue;
    const { with: values, references } = frozenValues(step, inputs, run);
    if (shapeOf([values, references]) !== shapeOf([batch.with, batch.references])) continue;
    const defaults = Object.fromEntries(Object.entries(runbook.inputs).map(([name, spec]) => [name, spec.default]));
    const named = reachOf(frozenValues(step, defaults, run).with);
    return { values, beyond: reachOf(values).filter((one) => !named.includes(one)) };
  }
  return undefined;
}

/** Gives each step the values of the operator's own runbook. The findings name whatever that cannot vouch for. */
export function adopt(plan: Plan, adopter: Adopter): { plan: Plan; findings: Finding[] } {
  const choices: string[] = [];
  const { operation, findings: unfit } = adoptSnapshot(plan.operation, adopter, choices);
  const { batches, findings } = adoptSteps(plan, adopter.runbooks, choices);
  return { plan: { ...plan, operation, batches }, findings: [...unfit, ...findings] };
}

/** `choices` are others that only the servers vouch for. */
export function adoptSteps(plan: Plan, runbooks: Runbook[], choices: string[] = []) {
  const [foreign, unnamed]: [string[], string[]] = [[], []];
  const ownSecrets = secretsIn(runbooks);
  const batches = plan.batches.map((stored): Batch => {
    const { summary, runsOnlyOwnScripts } = actionNamed(stored.action);
    const batch = { ...stored, summary };
    if (batch.skip || runsOnlyOwnScripts) return batch;
    const own = ownStep(batch, plan, runbooks);
    if (own) foreign.push(...own.beyond.map((one) => `step ${batch.step} uses ${one}, from an input`));
    else foreign.push(`step ${batch.step} uses ${batch.action} with ${JSON.stringify(batch.with)}`);
    const fields = own ? [] : (batch.references ?? []).filter(isField);
    foreign.push(...fields.map((one) => `step ${batch.step} takes ${describeReference(one)}`));
    // Such as other clusters, a backup, or the files to delete.
    if (batch.planned !== undefined) foreign.push(`preflight chose ${JSON.stringify(batch.planned)}`);
    const chosen = secretsIn(batch.planned).filter((secret) => !ownSecrets.includes(secret));
    unnamed.push(...[...(own ? [] : secretsIn(batch.with)), ...chosen].map((one) => `step ${batch.step} reads ${one}`));
    return own ? { ...batch, with: own.values } : batch;
  });

  foreign.push(...choices);
  const findings: Finding[] = [];
  const getIt = `Get the runbook ${plan.runbook} as it was when the operation began, and add --runbook FILE. With a shared Temporal, put it in the workers' --runbooks folder.`;
  if (unnamed.length) {
    const message = 'the plan reads secrets of the worker where no runbook of yours does';
    findings.push(error('foreign-secret', message, getIt, { evidence: unique(unnamed) }));
  }
  if (foreign.length) {
    const message = 'the plan has steps or choices that come only from the servers, and are in none of your files';
    const remedy = 'Check each with whoever began the operation. If you have its runbook, add --runbook FILE.';
    findings.push(error('foreign-step', message, remedy, { evidence: unique(foreign) }));
  }
  return { batches, findings };
}

function adoptSnapshot(operation: Operation, { isStaged, localFiles }: Adopter, foreign: string[]) {
  const { snapshot, cluster, id } = operation;
  const findings: Finding[] = [];
  const { bucket } = cluster.s3 ?? {};
  const place = snapshot?.place;
  const isForeign = place?.kind === 'file' || (place?.kind === 's3' && place.bucket !== (bucket ?? place.bucket));
  if (!snapshot || !place || !isForeign) return { operation, findings };
  if (isStaged) {
    // Should the seed's word be false, the step then finds nothing to open but the seed's own file.
    const { name: node, dataDir } = seedOf(operation);
    const staged = { ...snapshot, place: { kind: 'server', node, path: stagedFile(dataDir, id) } as const };
    return { operation: { ...operation, snapshot: staged }, findings };
  }
  if (place.kind === 's3' || localFiles) foreign.push(`the snapshot is read from ${describePlace(place)}`);
  else {
    const remedy = `Free the cluster, and restore from the bucket or a server: ${runCommand('undo', cluster.name, { onlyFree: true })}`;
    findings.push(error('foreign-file', `the plan reads ${place.path} on a worker that others share`, remedy));
  }
  return { operation, findings };
}
