// Holds a lab, and takes requests on a socket in the working directory. The keeper cleans up if this process is killed.
import { appendFileSync, copyFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { stringify } from 'yaml';
import { breakLab, mendLab, rescuedSnapshot } from '../faults/index.js';
import { put, quote } from '../files.js';
import { findPrograms } from '../programs.js';
import { startLab } from '../start.js';
import type { Lab } from '../types.js';
import { messageOf } from '../wait.js';
import { forget, type Choices, type Description, type Reply, type Request } from './client.js';

const choices = JSON.parse(process.argv[2]!) as Choices;
const { distro, k3s, datastore = 'etcd' } = choices;
const clients = new Set<Socket>();
const send = (client: Socket, reply: Reply) => client.write(`${JSON.stringify(reply)}\n`);
let lab: Lab | undefined;

/** Gives the name of the first snapshot. */
async function start(): Promise<string | null> {
  lab = await startLab({
    ...choices,
    kind: k3s ? 'machine' : 'loopback',
    // Without them, a namespace that is deleted never goes.
    controllers: !k3s,
    quotaBytes: k3s ? undefined : 16 * 2 ** 20,
    onProgress: (progress) => clients.forEach((client) => send(client, { progress })),
  });
  put('dir', lab.dir);
  copyFileSync(lab.clusterFile, 'cluster.yaml');
  // With these a drill passes, since it needs nothing of the servers.
  if (lab.s3) appendFileSync('cluster.yaml', stringify(lab.offTheServers()));
  if (datastore === 'sqlite') return null;
  const { name } = await lab.servers[0]!.saveSnapshot({ s3: choices.s3 });
  return name;
}

async function describe({ dir, version, servers, agents, s3 }: Lab, snapshot: string | null): Promise<Description> {
  const hosts = Object.fromEntries([...servers, ...agents].map((host) => [host.name, join(dir, host.name)]));
  const [clusterFile, rescued] = [resolve('cluster.yaml'), rescuedSnapshot({ dir })];
  const kubeconfig = k3s
    ? null
    : (servers.find(({ isOn }) => isOn) ?? servers[0]!).path(`/etc/rancher/${distro}/${distro}.yaml`);
  const { kubectl } = await findPrograms('kubernetes', () => {});
  const bucket = s3 ? `http://${s3.endpoint}/${s3.bucket}/${s3.folder}` : null;
  const extras = { kubeconfig, kubectl, agents: agents.length, bucket, rancher: Boolean(choices.rancher) };
  return { distro, datastore, version, real: Boolean(k3s), clusterFile, snapshot, rescued, hosts, ...extras };
}

async function stop(): Promise<never> {
  await lab?.stop();
  process.exit();
}

/** The killall job is the first to ask systemctl for the unit's state. That waits for as long as its file has this line. */
const HOLD = `while grep -q '^while grep' "$0" && [ "$1" = show ] && [ -n "\${INVOCATION_ID-}" ]; do sleep 0.1; done`;

async function holdKillall({ servers }: Lab, isHeld: boolean): Promise<void> {
  const host = servers.at(-1)!;
  // A machine host's own systemctl is no script, so it gets one in front.
  const script = quote(host.path(k3s ? '/usr/local/bin/systemctl' : '/usr/bin/systemctl'));
  const front = quote('#!/bin/sh\nexec /usr/bin/systemctl "$@"\n');
  await host.sh(`[ -e ${script} ] || { printf %s ${front} >${script} && chmod +x ${script}; }`);
  await host.sh(`sed -i ${quote(isHeld ? `1a ${HOLD}` : '/^while grep/d')} ${script}`);
}

async function act(lab: Lab, request: Request): Promise<void> {
  if (request.action === 'check') await lab.waitHealthy({ timeoutMs: 30_000 });
  if (request.action === 'break') await breakLab(lab, request.fault);
  if (request.action === 'break' && request.fault === 'servers-burned') copyFileSync(lab.clusterFile, 'cluster.yaml');
  if (request.action === 'mend') await mendLab(lab, request.host);
  // With one host named, the server that has the hold may still be off.
  if (['hold-killall', 'release-killall'].includes(request.action) || (request.action === 'mend' && !request.host))
    await holdKillall(lab, request.action === 'hold-killall');
}

async function answer(line: string): Promise<Reply> {
  const request = JSON.parse(line) as Request;
  if (request.action === 'stop') return stop();
  const snapshot = await started;
  await act(lab!, request);
  return { lab: await describe(lab!, snapshot) };
}

forget('.');
createServer((client) => {
  clients.add(client.on('close', () => clients.delete(client)));
  createInterface(client)
    .on('error', () => {})
    .once('line', (line) => {
      void answer(line)
        .catch((error) => ({ error: messageOf(error) }))
        .then((reply) => {
          clients.delete(client);
          send(client, reply);
          client.end();
        });
    });
}).listen('socket');

const started = start();
started.catch((error) => {
  // A command that connects too late reads the reason in the log.
  console.error(messageOf(error));
  setImmediate(() => void stop());
});
