import * as declared from '../../core/actions/list.js';
import { listKeptFiles } from '../../core/actions/put-back/find-undo.js';
import { hadData } from '../../core/actions/put-back/findings.js';
import { compareWithOldData } from '../../core/actions/put-back/survey.js';
import { Fault } from '../../core/finding.js';
import { hasStartedAfterReset } from '../../core/host/journal.js';
import { isRecovered, keptFolders, keptRoots, keptSettings, stateDir } from '../../core/host/layout.js';
import { parseRecords } from '../../core/host/records.js';
import { onSqlite, required, undoneBy } from '../../core/plan/plan.js';
import { runCommand } from '../../core/run/command.js';
import { describeUndoLoss } from '../../core/snapshots/diff.js';
import { lines } from '../../core/text.js';
import { lossesSince } from '../observe/live-keys.js';
import { observer } from '../observe/rounds.js';
import { onHost } from '../steps/step.js';
import { formerOverrideVars, keptVars, serviceVars } from '../steps/vars.js';

const observers = [
  observer(compareWithOldData, async (context, { servers, entries }) => {
    const { changesSince } = await lossesSince(context, servers, { entries }, 'old database', describeUndoLoss);
    return changesSince;
  }),
  observer(listKeptFiles, async ({ session }, { server: { node, seen }, undo }) => {
    const folders = undoneBy(undo).flatMap((id) => keptRoots(seen.dataDir).map((root) => `${root}/${id}`));
    const vars = { operation: undo.operation, folders, state_dir: stateDir(node), data_dir: seen.dataDir };
    const records = parseRecords(await session.host(node).run('kept-files', vars));
    const databases = [...(records.get('databases') ?? '').matchAll(/^(\S*) (.*)$/gm)];
    return {
      noted: lines(records.get('noted')),
      present: lines(records.get('present')),
      databases: databases.map(([, member = '', folder = '']) => ({ member, folder })),
    };
  }),
];

export const putBack = onHost(
  declared.putBack,
  (step) => {
    const { operation, node, install, seen } = step;
    const undo = required(operation.undo, 'operation to undo');
    // The other run may have got further between the last preflight and the claim.
    const isSameData = !undo.otherCluster && hadData(undo);
    if (undo.rebuilds === false && isSameData && hasStartedAfterReset([seen], undo.operation)) {
      const message = `operation ${undo.operation} has started the restored cluster since this plan was made`;
      const remedy = `Start a new undo: ${runCommand('undo', operation.cluster.name, {})}`;
      throw Fault.of('plan-outdated', message, remedy, { node: node.name });
    }

    const member = undo.members[node.name] ?? null;
    const folders = [undo, ...(undo.replaces ?? [])].flatMap((kept) =>
      kept.steps.map((id) => keptFolders(install.dataDir, kept.operation, id)),
    );
    // A rebuild needs only the seed's database, and works on a copy of the kept one.
    const forRebuild = node.runbookRole === 'seed' ? 'copy' : 'leave';
    const [hadSqlite, way] = [onSqlite(operation, node.name), undo.rebuilds ? 'copy' : 'move'];
    const etcd = undo.rebuilds && !hadSqlite ? forRebuild : member === null ? 'none' : 'move';
    return step.change('put-back', {
      ...serviceVars(step),
      ...keptVars(step),
      ...formerOverrideVars(operation, undo.operation, step),
      database: seen.runsEtcd ? etcd : 'leave',
      sqlite: hadSqlite ? way : 'none',
      member: member ?? '',
      databases: folders.map(({ database }) => database),
      credentials: folders.map(({ credentials }) => credentials),
      former_settings: keptSettings(install.dataDir, undo.operation),
      recovered: install.configDropIns.filter(isRecovered),
    });
  },
  { observers },
);
