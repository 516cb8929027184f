import { dropInDir, keptFolders, keptOverrides } from '../../core/cluster/layout.js';
import type { HostAction } from '../steps/step.js';
import { keptVars, overrideVars, serviceVars } from '../steps/vars.js';

export const putBack: HostAction<'put-back'> = (step) => {
  const { operation, node, install, seen } = step;
  const undo = operation.undo!;
  const member = undo.members[node.name] ?? null;
  const folders = undo.steps.map((id) => keptFolders(install.dataDir, undo.operation, id));
  return step.change('put-back', {
    ...{ ...serviceVars(step), ...keptVars(step), ...overrideVars(operation, install) },
    had_database: !seen.runsEtcd ? 'no-etcd' : member === null ? 'no' : 'yes',
    member: member ?? '',
    databases: folders.map(({ database }) => database),
    credentials: folders.map(({ credentials }) => credentials),
    former_overrides: keptOverrides(install.dataDir, undo.operation),
    config_drop_ins: `${install.configFile}.d`,
    unit_drop_ins: dropInDir(node, install.unit),
  });
};
