import { dropInDir, keptFolders, keptOverrides } from '../../core/host/layout.js';
import { hasStartedAfterReset } from '../../core/host/journal.js';
import { hadData } from '../../core/actions/put-back/findings.js';
import { error, Fault } from '../../core/finding.js';
import type { HostAction } from '../steps/step.js';
import { keptVars, overrideVars, serviceVars } from '../steps/vars.js';

export const putBack: HostAction<'put-back'> = (step) => {
  const { operation, node, install, seen } = step;
  const undo = operation.undo!;
  // The other run may have got further between the last look and the claim.
  if (undo.rebuilds === false && hadData(undo.members) && hasStartedAfterReset([seen], undo.operation)) {
    const message = `operation ${undo.operation} has started the restored cluster since this plan was made`;
    const remedy = `Start a new undo: requorum run undo -c ${operation.cluster.name}`;
    throw new Fault(error('plan-outdated', message, remedy, { node: node.name }));
  }

  const member = undo.members[node.name] ?? null;
  const folders = [undo, ...(undo.replaces ?? [])].flatMap((kept) =>
    kept.steps.map((id) => keptFolders(install.dataDir, kept.operation, id)),
  );
  // A rebuild needs only the seed's, and leaves the kept one as it is.
  const forRebuild = node.runbookRole === 'seed' ? 'copy' : 'leave';
  return step.change('put-back', {
    ...{ ...serviceVars(step), ...keptVars(step), ...overrideVars(operation, install) },
    database: !seen.runsEtcd ? 'leave' : undo.rebuilds ? forRebuild : member === null ? 'none' : 'move',
    member: member ?? '',
    databases: folders.map(({ database }) => database),
    credentials: folders.map(({ credentials }) => credentials),
    former_overrides: keptOverrides(install.dataDir, undo.operation),
    config_drop_ins: `${install.configFile}.d`,
    unit_drop_ins: dropInDir(node, install.unit),
  });
};
