import { usersCredentials } from '../../core/host/credentials.js';
import { DISTROS } from '../../core/host/distro.js';
import type { Install } from '../../core/host/install.js';
import { overridesOf } from '../../core/host/join.js';
import { killallScript, otherDataDirs } from '../../core/host/killall.js';
import { fenceFiles, keptFolders, keptOverrides } from '../../core/host/layout.js';
import type { Operation } from '../../core/plan/plan.js';
import type { Step } from './step.js';

/** The variables that the scripts which touch a service share. */
export function serviceVars({ node, install }: Step) {
  const { distro, unit, dataDir } = install;
  const { file, note, dropIn } = fenceFiles(node, unit);
  const { envPrefix, staticPods } = DISTROS[distro];
  return {
    unit,
    note,
    fence_file: file,
    killall: killallScript(install) ?? '',
    other_data_dirs: otherDataDirs(node, install).join('\n'),
    drop_in: dropIn,
    data_dir: dataDir,
    data_dir_variable: `${envPrefix}_DATA_DIR`,
    manifests: staticPods.map((pod) => `${dataDir}/agent/pod-manifests/${pod}.yaml`),
  };
}

export function keptVars({ install, operation, batch }: Step) {
  const { database, credentials } = keptFolders(install.dataDir, operation.id, batch.step);
  return {
    kept_database: database,
    kept_credentials: credentials,
    users_credentials: usersCredentials(install).join(' '),
  };
}

export const overrideVars = ({ id }: Operation, install: Install) => ({
  overrides: overridesOf(install),
  kept_overrides: keptOverrides(install.dataDir, id),
});
