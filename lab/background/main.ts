// Holds a lab, and takes requests on a socket in the working directory. The keeper cleans up if this process is killed.
import { copyFileSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { breakLab, mendLab, rescuedSnapshot } from '../faults/index.js';
import { put, quote } from '../files.js';
import { startLab } from '../start.js';
import type { Distro, Lab } from '../types.js';
import { messageOf } from '../wait.js';
import { forget, type Description, type Reply, type Request } from './client.js';

const [distro, k3s] = process.argv.slice(2) as [Distro, string?];
const clients = new Set<Socket>();
const send = (client: Socket, reply: Reply) => client.write(`${JSON.stringify(reply)}\n`);
let lab: Lab | undefined;

/** Gives the name of the first snapshot. */
async function start(): Promise<string> {
  lab = await startLab({
    distro,
    k3s,
    kind: k3s ? 'machine' : 'loopback',
    quotaBytes: k3s ? undefined : 16 * 2 ** 20,
    onProgress: (progress) => clients.forEach((client) => send(client, { progress })),
  });
  put('dir', lab.dir);
  copyFileSync(lab.clusterFile, 'cluster.yaml');
  const { name } = await lab.servers[0]!.saveSnapshot();
  return name;
}

function describe({ dir, version, servers }: Lab, snapshot: string): Description {
  const hosts = Object.fromEntries(servers.map((host) => [host.name, join(dir, host.name)]));
  const [clusterFile, rescued] = [resolve('cluster.yaml'), rescuedSnapshot({ dir })];
  return { distro, version, real: Boolean(k3s), clusterFile, snapshot, rescued, hosts };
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
  if (request.action === 'mend') await mendLab(lab);
  if (['hold-killall', 'release-killall', 'mend'].includes(request.action))
    await holdKillall(lab, request.action === 'hold-killall');
}

async function answer(line: string): Promise<Reply> {
  const request = JSON.parse(line) as Request;
  if (request.action === 'stop') return stop();
  const snapshot = await started;
  await act(lab!, request);
  return { lab: describe(lab!, snapshot) };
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
