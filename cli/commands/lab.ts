import { spawnSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { readCluster } from '../../activities/source-files.js';
import { fileInFolder } from '../../client/targets.js';
import { undefinedOn } from '../../core/expected-errors.js';
import type { ErrorCode } from '../../core/finding-codes.js';
import { Fault, messageOf, UsageFault } from '../../core/finding.js';
import { recordingId } from '../../core/recording/workflow.js';
import { quoted } from '../../core/run/command.js';
import { hasEnded, waitsForPerson, type RunState } from '../../core/run/state.js';
import { columns, lines, plural, suggest } from '../../core/text.js';
import { BackgroundLab, FAULTS, waitFor, type Description, type FaultName } from '../../lab/index.js';
import { homeFolder, homePath, openBindings } from '../../worker/home.js';
import { variablesOfSchedules } from '../../worker/schedule-secrets.js';
import { sharedTemporal } from '../../worker/temporal-settings.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { prepareRun } from '../../client/run-request.js';
import { whoAmI, withRuns } from '../../client/runs.js';
import { removeSchedules } from '../../client/schedules.js';
import { endRecording } from './recording.js';

const UNFINISHED = 'unfinished-operation';
const OFFERED: Record<string, string> = {
  ...FAULTS,
  [UNFINISHED]: 'a restore was aborted after it had stopped the servers, so they stay locked against starting',
};
const START_AGAIN = 'requorum lab down; requorum lab up';

const open = (output: Output) => new BackgroundLab(homeFolder('lab'), output.note);

const failure = (code: ErrorCode, what: string, remedy: string) => (thrown: unknown) => {
  if (thrown instanceof Fault) throw thrown;
  const [reason, ...evidence] = lines(messageOf(thrown));
  throw Fault.of(code, `${what}: ${reason}`, remedy, { evidence });
};

async function running(output: Output): Promise<BackgroundLab> {
  const lab = open(output);
  if (await lab.isUp()) return lab;
  throw Fault.of('no-lab', 'no practice cluster is up', 'Start one: requorum lab up');
}

/** Makes the lab known by its name, unless that is another cluster's. Gives what to write after `-c`. */
function makeKnown(file: string): string {
  const [{ cluster }, bindings] = [readCluster(file), openBindings()];
  if (fileInFolder(cluster.name)) return quoted(file);
  // The name may still stand for the servers of a lab that a reboot has ended, or that have burned.
  if (bindings.fileOf(cluster.name) === file) bindings.bind(cluster, file);
  return bindings.offer(cluster, file) ? cluster.name : quoted(file);
}

interface UpOptions {
  distro?: string;
  datastore?: string;
  agents?: string;
  s3?: boolean;
  rancher?: boolean;
}

export async function up(output: Output, { distro, datastore, agents, s3, rancher }: UpOptions): Promise<void> {
  if (agents !== undefined && !/^\d$/.test(agents))
    throw UsageFault.of('invalid-input', `the lab cannot have "${agents}" agents`, 'Give a number from 0 to 9.');
  if (distro !== undefined && distro !== 'rke2' && distro !== 'k3s')
    throw UsageFault.of('invalid-input', `the lab has no "${distro}"`, suggest(distro, ['rke2', 'k3s']));
  if (datastore !== undefined && datastore !== 'etcd' && datastore !== 'sqlite')
    throw UsageFault.of('invalid-input', `the lab has no "${datastore}"`, suggest(datastore, ['etcd', 'sqlite']));
  if (datastore === 'sqlite' && distro === 'rke2')
    throw UsageFault.of('invalid-input', 'only K3s runs on SQLite', 'Leave out --distro.');
  if (rancher && datastore === 'sqlite')
    throw UsageFault.of('invalid-input', 'Rancher provisions no server on SQLite', 'Leave out one of the two.');
  const k3s = (distro !== 'rke2' && process.env.REQUORUM_LAB_K3S) || undefined;
  const lab = open(output);
  const alreadyUp = await lab.isUp();
  const usual = k3s || datastore === 'sqlite' ? 'k3s' : 'rke2';
  const start = () => lab.start({ distro: distro ?? usual, datastore, k3s, agents: Number(agents ?? 0), s3, rancher });
  const found = await (alreadyUp ? lab.ask({ action: 'describe' }) : start()).catch(
    failure('no-lab', 'the practice cluster did not start', 'Fix that, and try again.'),
  );
  const name = makeKnown(found.clusterFile);
  output.result({ ...found, alreadyUp }, () => {
    const isSqlite = found.datastore === 'sqlite';
    const servers = isSqlite ? 'one k3s server, started on SQLite' : `three ${found.distro} servers`;
    output.say(`The practice cluster is ${alreadyUp ? 'already ' : ''}up: ${servers}.`, 'green');
    if (datastore && isSqlite !== (datastore === 'sqlite'))
      output.say(`For ${datastore}: ${START_AGAIN} --datastore ${datastore}`, 'yellow');
    if (distro && distro !== found.distro) output.say(`For ${distro}: ${START_AGAIN} --distro ${distro}`, 'yellow');
    if (s3 && !found.bucket) output.say(`It has no bucket. For one: ${START_AGAIN} --s3`, 'yellow');
    if (agents && Number(agents) !== found.agents)
      output.say(`For ${plural(Number(agents), 'agent')}: ${START_AGAIN} --agents ${agents}`, 'yellow');
    if (found.rancher) output.say('They are laid out as Rancher does it, with a simulated agent.');
    else if (rancher) output.say(`Rancher did not provision it. For that: ${START_AGAIN} --rancher`, 'yellow');
    if (found.real) output.say(`They run the real K3s ${found.version}, without kubelets or containers.`);
    else if (k3s) output.say(`They run a simulated K3s. For REQUORUM_LAB_K3S: ${START_AGAIN}`, 'yellow');
    if (name !== 'lab') output.say(`Another cluster of yours is named lab. For this one, write -c ${name}`, 'yellow');
    output.say([
      `Cluster file: ${found.clusterFile}`,
      ...(found.kubeconfig ? [`Kubeconfig:   ${found.kubeconfig}`] : []),
      ...(found.agents ? [`Agents:       ${found.agents}`] : []),
      ...(found.bucket ? [`Bucket:       ${found.bucket}`] : []),
      '',
      'Try:',
      ...(found.kubeconfig ? ['  requorum lab kubectl get nodes'] : []),
      ...(isSqlite
        ? [`  requorum run save-snapshot -c ${name}`]
        : ['  requorum lab break', `  requorum lab break ${found.real ? 'quorum-lost' : 'member-broken'}`]),
      `  requorum doctor -c ${name}`,
      '  requorum lab down',
    ]);
  });
}

export async function kubectl(output: Output, args: string[]): Promise<number> {
  const { kubectl: program, kubeconfig } = await (await running(output)).ask({ action: 'describe' });
  if (!kubeconfig)
    throw Fault.of('lab-failed', "a real K3s's API cannot be reached from outside its hosts", 'Use a lab without it.');
  const { status, error } = spawnSync(program, ['--kubeconfig', kubeconfig, ...args], { stdio: 'inherit' });
  if (error) throw error;
  return status ?? EXIT.failed;
}

export { breakIt as break };

async function breakIt(output: Output, fault: string | undefined): Promise<void> {
  if (fault === undefined) {
    const faults = Object.entries(OFFERED).map(([name, description]) => ({ name, description }));
    return output.result({ faults }, columns([['FAULT', 'WHAT HAPPENS'], ...Object.entries(OFFERED)]));
  }
  if (!Object.hasOwn(OFFERED, fault))
    throw UsageFault.of('invalid-input', `no fault is named "${fault}"`, suggest(fault, Object.keys(OFFERED)));

  const lab = await running(output);
  output.note('Checking that the cluster is healthy.');
  const found = await lab
    .ask({ action: 'check' })
    .catch(failure('lab-unhealthy', 'the cluster is broken already', `Repair it, or start again: ${START_AGAIN}`));
  if (found.datastore === 'sqlite')
    throw Fault.of('lab-failed', 'the faults need three servers with etcd', `Start again: ${START_AGAIN}`);
  output.note('Breaking it.');
  await (
    fault === UNFINISHED ? abandonRestore(output, lab, found) : lab.ask({ action: 'break', fault: fault as FaultName })
  ).catch(failure('lab-failed', `${fault} could not be caused`, `Start again: ${START_AGAIN}`));
  const { clusterFile } = found;
  const name = makeKnown(clusterFile);
  const snapshot = fault === 'servers-burned' ? found.rescued : undefined;
  output.result({ fault, description: OFFERED[fault], clusterFile, snapshot }, () => {
    output.say(`Done: ${OFFERED[fault]}.`);
    output.say(`Next: requorum ${snapshot ? `run rebuild --set snapshot=${snapshot}` : 'doctor'} -c ${name}`, 'bold');
  });
}

/** One server's killall is held until the pause has been asked for, so the run cannot slip on to the reset. */
async function abandonRestore(
  output: Output,
  lab: BackgroundLab,
  { clusterFile, rancher }: Description,
): Promise<void> {
  const signature = { by: whoAmI(), reason: `lab break ${UNFINISHED}` };
  const set = ['snapshot=latest', ...(rancher ? ['accept=rancher-provisioned'] : [])];
  const choices = { cluster: clusterFile, set, ...signature };
  const { type, request, variables } = prepareRun('restore-snapshot', choices);
  await withRuns(output.note, variables, async (runs) => {
    const id = await runs.start(type, request);
    async function until(what: string, holds: (run: RunState) => boolean) {
      const run = await waitFor(what, async () => {
        const { run } = await runs.status(id);
        return (holds(run) || hasEnded(run.state) || run.state === 'blocked') && run;
      });
      if (!holds(run)) throw new Error(`the restore is ${run.state}; see "requorum status ${id}"`);
    }

    await until('the plan', ({ state }) => waitsForPerson(state));
    await lab.ask({ action: 'hold-killall' });
    try {
      await runs.send(id, 'approve', { ...signature, confirm: request.cluster });
      await until('killall', ({ steps }) => steps.some((step) => step.id === 'killall' && step.state !== 'pending'));
      await runs.send(id, 'pause', signature);
    } finally {
      await lab.ask({ action: 'release-killall' });
    }
    await until('the pause', ({ state }) => state === 'paused');
    await runs.send(id, 'abort', signature);
    await runs.untilEnded(id);
  });
}

export async function mend(output: Output, host: string | undefined): Promise<void> {
  const lab = await running(output);
  const { clusterFile } = await lab
    .ask({ action: 'mend', host })
    .catch(
      failure(
        'lab-failed',
        'the lab was not fixed',
        `${host ? 'Check the name, or start' : 'Start'} again: ${START_AGAIN}`,
      ),
    );
  output.result({ clusterFile }, () => {
    output.say(
      `${host ?? 'Every host'} is switched on, and is free of the crash-loop bug. Other faults need a runbook.`,
    );
    output.say(`Next: requorum doctor -c ${makeKnown(clusterFile)}`, 'bold');
  });
}

export async function down(output: Output): Promise<void> {
  const file = homePath('lab/cluster.yaml');
  const store = undefinedOn([Fault], () => readCluster(file).cluster.recording?.store);
  const wasUp = await open(output).stop();
  // `-c PATH` has made the cluster known by name.
  if (openBindings().fileOf('lab') === file) {
    if (!sharedTemporal() && variablesOfSchedules('lab'))
      await withRuns(output.note, [], ({ client }) => removeSchedules(client, 'lab'));
    if (!sharedTemporal() && variablesOfSchedules(recordingId('lab'))) await endRecording(output, 'lab');
    openBindings().forget('lab');
  }
  // The next lab is another cluster, and could not record there. A store anywhere else is the user's own.
  if (store?.startsWith(`${homePath('lab')}/`)) rmSync(store, { recursive: true, force: true, maxRetries: 3 });
  output.result({ wasUp }, wasUp ? 'The practice cluster is gone.' : 'No practice cluster was up.');
}
