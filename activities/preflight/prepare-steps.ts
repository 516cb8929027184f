import type { ActionName, InputsOf } from '../../core/actions/index.js';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { findingsOf, type Finding } from '../../core/finding.js';
import type { BoundStep } from '../../core/runbook/bind.js';
import type { Inputs } from '../../core/runbook/inputs.js';
import type { SnapshotCopy } from '../../core/snapshots/copies.js';
import type { Catalog } from '../catalog.js';
import { PREPARERS } from './preparers.js';
import type { Context } from '../session.js';
import type { Survey } from './survey.js';

export interface PreflightScene {
  catalog: Catalog;
  cluster: Cluster;
  inputs: Inputs;
  /** Empty for a runbook whose steps all stand alone. */
  survey: Survey;
}

export interface Preparation {
  /** Frozen into the Plan as the batch's `prepared`. It must be small, and hold no secret. */
  prepared?: unknown;
  /** The stored snapshot that the step will read, which must not be pruned meanwhile. */
  reads?: SnapshotCopy | undefined;
  costs?: string[];
  findings?: Finding[];
  /** Why the step has nothing to do. */
  skip?: string | undefined;
}

/** An action's own share of preflight. It changes nothing, and an error among its findings refuses the run. */
export type Preparer<Name extends ActionName> = (
  context: Context,
  setting: PreflightScene,
  values: InputsOf<Name>,
) => Promise<Preparation>;

export async function prepareSteps(context: Context, setting: PreflightScene, bound: BoundStep[]) {
  const all = {
    steps: [] as BoundStep[],
    costs: [] as string[],
    findings: [] as Finding[],
    reads: undefined as Preparation['reads'],
  };
  for (const step of bound) {
    const prepare: Preparer<ActionName> | undefined = step.skip ? undefined : PREPARERS[step.uses];
    const {
      prepared,
      reads,
      skip,
      costs = [],
      findings = [],
    }: Preparation = (await prepare?.(context, setting, step.with as InputsOf<ActionName>).catch((thrown: unknown) => ({
      findings: findingsOf(thrown),
    }))) ?? {};
    all.steps.push({ ...step, prepared, skip: step.skip ?? skip });
    all.reads ??= reads;
    all.costs.push(...costs);
    // Two steps of one action may find the same.
    all.findings.push(...findings.filter(({ message }) => !all.findings.some((old) => old.message === message)));
  }
  return all;
}
