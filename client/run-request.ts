import { isPath } from '../activities/catalog.js';
import { hostsOf } from '../core/cluster/ties.js';
import type { OperatorMessage } from '../core/run/messages.js';
import type { RunRequest } from '../core/run/request.js';
import { checkValues } from '../core/runbook/bind.js';
import { resolveInputs } from '../core/runbook/inputs.js';
import { namesOf } from '../core/text.js';
import { sharedTemporal } from '../worker/temporal-settings.js';
import { whoAmI } from './runs.js';
import {
  clusterOfRun,
  isKnown,
  loadRunbook,
  parseSets,
  registerRunbook,
  requireEmbeddedWorker,
  workerKnowsMore,
} from './targets.js';
import { variablesFor } from './variables.js';

interface RunChoices extends Partial<Pick<OperatorMessage, 'by' | 'reason'>> {
  cluster: string;
  /** As typed after `--set`. */
  set?: string[] | undefined;
}

/** Checks what can be checked here, and gives the run's workflow type, its input, and the variables that it needs. */
export function prepareRun(reference: string, options: RunChoices) {
  const isShared = sharedTemporal() !== undefined;
  const runbook = workerKnowsMore() && !isKnown('runbook', reference) ? undefined : loadRunbook(reference);
  const { cluster, name, servers } = clusterOfRun(options.cluster);
  const fromFile = isPath(reference) ? runbook : undefined;
  if (fromFile) requireEmbeddedWorker(fromFile, reference);

  const inputs = parseSets(options.set ?? [], runbook, isShared);
  if (runbook && cluster) checkValues(runbook, resolveInputs(runbook.inputs, inputs, namesOf(cluster.nodes)));
  const request: RunRequest = { cluster: name, servers, inputs, by: options.by ?? whoAmI(), reason: options.reason };
  // The caller's other commands use its own file of that name, so the workers' must be of the same cluster.
  if (isShared && cluster && !servers) request.tiedTo = { hosts: hostsOf(cluster) };
  request.file = fromFile && registerRunbook(fromFile, reference);

  return { type: fromFile?.name ?? reference, request, variables: variablesFor(cluster, runbook) };
}
