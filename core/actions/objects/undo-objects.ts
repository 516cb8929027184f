import { z } from 'zod';
import { Fault } from '../../finding.js';
import type { ReachedNode, Source } from '../../host/observation.js';
import { OPERATION_ID } from '../../host/state-files.js';
import type { Ledger } from '../../objects/restore/ledger.js';
import { listed } from '../../objects/restore/resource.js';
import { decideUndo, mayHaveWritten, type UndoView } from '../../objects/restore/undo.js';
import { observable, type Planning } from '../../plan/rounds.js';
import { listOperations, readOperation } from '../../preflight/observables.js';
import { reachedServers } from '../../preflight/survey.js';
import { runCommand } from '../../run/command.js';
import { inWords, plural, unique } from '../../text.js';
import { action, needs } from '../action.js';
import { forPlan, serversOnly } from './common.js';

export const readLedger = observable<Source & { operation: string }, Ledger>('ledger');
export const readUndoView = observable<{ servers: ReachedNode[]; ledger: Ledger }, UndoView>('objects to undo');

export const undoObjects = action({
  name: 'undo-objects',
  summary: 'Delete the objects that a restore created, and put back those that it replaced',
  inputs: z.strictObject({
    operation: z
      .string()
      .min(1)
      .optional()
      .describe("An operation's id, or that of one of its runs. Default: the last that restored objects."),
  }),
  planned: z.object({ operation: z.string().regex(OPERATION_ID) }),
  // Running it again is as good as resuming it, and frees the cluster meanwhile.
  effects: ['changes', 'changes-objects', 'ends-run'],
  timeout: '1h',
  attempts: () => 10,
  runsOnlyOwnScripts: true,
  needs: () => needs('seed', 'approval: given'),
  survey: serversOnly,
  *plan({ with: values }, { cluster, survey }) {
    const servers = reachedServers(survey);
    if (!servers.length) return {};
    const journals = servers.flatMap(({ seen }) => seen.journal);
    const restores = unique(
      journals.filter((one) => one.action === 'restore-objects').map((one) => one.operation),
    ).sort();
    const operation = values.operation ? yield* operationOf(servers, values.operation) : restores.at(-1);
    const ledger = operation ? yield* readLedger({ cluster, servers, operation }) : undefined;
    if (!operation || !ledger || ![...ledger.values()].some(mayHaveWritten))
      throw nothingToUndo(operation, restores, cluster.name);

    const reversals = decideUndo(ledger, yield* readUndoView({ servers, ledger }), operation);
    const objects = forPlan(reversals.map(({ entry, outcome, reason }) => listed(entry.ref, outcome, reason)));
    const deleted = reversals.filter(({ outcome }) => outcome === 'deleted').length;
    const cost = `${plural(deleted, 'object')} that operation ${operation} brought back will be deleted, with their Pods.`;
    return { planned: { operation }, choices: { objects }, losses: deleted ? [cost] : [] };
  },
});

function* operationOf(servers: ReachedNode[], reference: string): Planning<string> {
  const { plan } = yield* readOperation({ entries: yield* listOperations(servers), reference });
  return plan.operation.id;
}

function nothingToUndo(operation: string | undefined, restores: string[], cluster: string): Fault {
  const others = restores.filter((one) => one !== operation).reverse();
  const why = operation ? `operation ${operation} restored no object` : 'no operation has restored objects here';
  const remedy = others.length
    ? `Others that did: ${inWords(others, 5)}. For one of them: ${runCommand('undo-objects', cluster, { operation: 'ID' })}`
    : 'A rollback is reversed with the runbook "undo".';
  return Fault.of('nothing-to-undo', `there is nothing to undo: ${why}`, remedy);
}
