import * as declared from '../../../core/actions/list.js';
import { recoveredOn } from '../../../core/actions/rebuild/copy-settings.js';
import { findAbsent } from '../../../core/actions/rebuild/survey.js';
import { parsePasswords } from '../../../core/cluster/passwords.js';
import { isRecovered, keptSettings, recoveredDropIn } from '../../../core/host/layout.js';
import { required, seedOf } from '../../../core/plan/plan.js';
import { dropInText, settingsToCopy } from '../../../core/rebuild/fit-settings.js';
import type { Setting } from '../../../core/rebuild/node-settings.js';
import { listOwnObjects } from '../../../core/rebuild/new-servers.js';
import { lines } from '../../../core/text.js';
import { openWithToken } from '../../../snapshot/bootstrap.js';
import { readContent } from '../../../snapshot/content.js';
import { discover } from '../../observe/observe.js';
import { ownObjectsOn } from '../../observe/own-objects.js';
import { observer } from '../../observe/rounds.js';
import { operationToken } from '../../observe/tokens.js';
import { copyOnWorker } from '../../snapshots/copy-on-worker.js';
import { onHost, type Step } from '../../steps/step.js';

const observers = [
  observer(findAbsent, async ({ session }, { server, paths }) =>
    lines(await session.host(server.node).run('absent', { paths })),
  ),
  observer(listOwnObjects, ownObjectsOn),
];

export const recoverSettings = onHost(
  declared.recoverSettings,
  async (step) => {
    const { node, planned } = step;
    const own = required(planned.settings[node.name], `settings for ${node.name}`);
    const settings = planned.agentToken ? [...own, await agentTokenOf(step)] : own;
    await give(step, settings);
  },
  { observers },
);

export const copySettings = onHost(declared.copySettings, async (step) => {
  const seed = await discover(step.session, seedOf(step.operation));
  const path = required(recoveredOn(seed), 'recovered settings on the seed');
  const text = await step.session.host(seed.node).run('read-file', { path });
  // An earlier try may have written the drop-in, whose values are not the server's own.
  const { install } = await discover(step.session, { ...step.node, assumedSettings: dropInText([]) });
  await give(step, settingsToCopy({ path, text }, install));
});

async function give(step: Step, settings: Setting[]): Promise<void> {
  const { operation, install } = step;
  await step.change('settings', {
    unit: install.unit,
    data_dir: install.dataDir,
    drop_in: settings.length ? recoveredDropIn(install.configFile, install.configDropIns) : '',
    text: dropInText(settings),
    recovered: install.configDropIns.filter(isRecovered),
    kept_settings: keptSettings(install.dataDir, operation.id),
  });
}

/** A Node masks it and a Plan holds no secret, but the snapshot's password file has it. */
async function agentTokenOf(step: Step): Promise<Setting> {
  const file = await copyOnWorker(step, required(step.operation.snapshot, 'snapshot'));
  const { bootstrap } = await readContent(file, 'nothing');
  const files = openWithToken(bootstrap, await operationToken(step, step));
  const password = required(parsePasswords(files?.PasswdFile).get('node'), 'agent token');
  step.session.redactor.remember(password);
  return { key: 'agent-token', item: '', values: [password] };
}
