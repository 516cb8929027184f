// Stands in for rancher-system-agent, after pkg/k8splan and pkg/applyinator in https://github.com/rancher/system-agent
// It is one that gets no `plan-state` from Rancher, and so applies its plan again on every start.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { request } from 'node:https';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { put } from '../files.js';
import { messageOf } from '../wait.js';
import type { NodePlan } from './plans.js';

type Data = Record<string, string>;

const PROBE_MS = 1000;
const COOLDOWN_MS = 30_000;
const RESTART_PENDING_MS = 300_000;

const read = <T>(path: string) => parse(readFileSync(path, 'utf8')) as T;
const config = read<Record<'interlockDirectory' | 'appliedPlanDirectory' | 'connectionInfoFile', string>>(
  process.env.CATTLE_AGENT_CONFIG!,
);
const { namespace, secretName, kubeConfig } = read<Data>(config.connectionInfoFile);
const { clusters, users } = parse(kubeConfig!) as { clusters: [{ cluster: Data }]; users: [{ user: Data }] };

const log = (level: string, message: string) =>
  console.error(`time="${new Date().toISOString()}" level=${level} msg=${JSON.stringify(message)}`);

const recode = (data: Data, from: BufferEncoding, to: BufferEncoding): Data =>
  Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value, from).toString(to)]));

/** Reads the plan Secret, or with `data` replaces it. */
async function secret(data?: Data): Promise<Data> {
  const { server, 'certificate-authority-data': ca } = clusters[0].cluster;
  const sent = request(`${server}/api/v1/namespaces/${namespace}/secrets/${secretName}`, {
    // A connection that was kept would be dead after a long instruction.
    agent: false,
    method: data ? 'PUT' : 'GET',
    ca: Buffer.from(ca!, 'base64'),
    headers: { authorization: `Bearer ${users[0].user.token}` },
  }).end(data && JSON.stringify({ data: recode(data, 'utf8', 'base64') }));
  const [response] = (await once(sent, 'response')) as [IncomingMessage];
  if (response.statusCode !== 200) throw new Error(`the server answers with status ${response.statusCode}`);
  return recode(((await json(response)) as { data: Data }).data, 'base64', 'utf8');
}

function keepCopy(plan: NodePlan, checksum: string): void {
  const [folder, text] = [config.appliedPlanDirectory, JSON.stringify({ Plan: plan, Checksum: checksum })];
  mkdirSync(folder, { recursive: true });
  const last = readdirSync(folder).sort().at(-1);
  const now = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-');
  if (!last || readFileSync(`${folder}/${last}`, 'utf8') !== text) put(`${folder}/${now}-applied.plan`, text);
}

/** Gives whether the instructions succeeded. It takes the interlock even when it has none to run. */
function apply(plan: NodePlan, checksum: string, isDue: boolean): boolean {
  const [pending, active] = ['restart-pending', 'applyinator-active'].map(
    (name) => `${config.interlockDirectory}/${name}`,
  ) as [string, string];
  if (existsSync(pending) && Date.now() - statSync(pending).mtimeMs < RESTART_PENDING_MS)
    throw new Error('restart is pending for system-agent');
  rmSync(pending, { force: true });
  put(active, new Date().toString());
  try {
    keepCopy(plan, checksum);
    if (!isDue) return true;
    for (const { path, content } of plan.files) put(path, Buffer.from(content, 'base64'));
    log('info', `[Applyinator] Applying one-time instructions for plan with checksum ${checksum}`);
    return plan.instructions.every(({ command, args }) => spawnSync(command, args, { stdio: 'inherit' }).status === 0);
  } finally {
    rmSync(active, { force: true });
  }
}

let hasRunOnce = false;

async function reconcile(): Promise<void> {
  const data = await secret();
  const checksum = createHash('sha256').update(data.plan!).digest('hex');
  const isCoolingDown =
    data['failed-checksum'] === checksum && Date.now() - Date.parse(data['last-apply-time']!) < COOLDOWN_MS;
  const isDue = (!hasRunOnce || data['applied-checksum'] !== checksum) && !isCoolingDown;
  if (!hasRunOnce) log('info', 'Detected first start, force-applying one-time instruction set');
  hasRunOnce = true;
  const succeeded = apply(JSON.parse(data.plan!) as NodePlan, checksum, isDue);
  if (!isDue) return;
  const more = (key: string) => String(Number(data[key] ?? 0) + 1);
  await secret({
    ...data,
    'last-apply-time': new Date().toISOString(),
    'applied-checksum': succeeded ? checksum : '',
    'failed-checksum': succeeded ? '' : checksum,
    'success-count': succeeded ? more('success-count') : '0',
    'failure-count': succeeded ? '0' : more('failure-count'),
  });
  log('info', `[K8s] updated plan secret ${namespace}/${secretName} with feedback`);
}

await secret().catch((error) => {
  log('fatal', `error while connecting to Kubernetes cluster: ${messageOf(error)}`);
  process.exit(1);
});
for (; ; await sleep(PROBE_MS)) await reconcile().catch((error) => log('error', messageOf(error)));
