// The lab's hosts as if they stood in another data centre.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse, stringify } from 'yaml';

export const ROUND_TRIP_MS = 50;

/** One direction of a connection. SSH's own window bounds what queues here. */
function delay(from, to, link) {
  let [busyUntil, last] = [0, Promise.resolve()];
  const later = (bytes, act) => {
    busyUntil = Math.max(busyUntil, performance.now()) + (bytes * 8) / (link.mbits * 1000);
    const arrival = sleep(busyUntil + ROUND_TRIP_MS / 2 - performance.now());
    last = Promise.all([last, arrival]).then(act);
  };
  from.setNoDelay(true);
  from.on('data', (chunk) => later(chunk.length, () => to.write(chunk)));
  from.on('close', () => later(0, () => to.end()));
  from.on('error', () => undefined);
}

/** Gives a cluster file that reaches every host through a delay, and the link, whose rate can be set. */
export async function farAway(lab) {
  const cluster = parse(readFileSync(lab.clusterFile, 'utf8'));
  const link = { mbits: Infinity };
  let knownHosts = readFileSync(cluster.ssh.knownHostsFile, 'utf8');
  for (const node of [...cluster.servers, ...(cluster.agents ?? [])]) {
    const { port } = node.ssh;
    const server = createServer((caller) => {
      const onward = connect(port, node.host);
      delay(caller, onward, link);
      delay(onward, caller, link);
    });
    await once(server.listen(0, node.host).unref(), 'listening');
    node.ssh.port = server.address().port;
    knownHosts = knownHosts.replace(`[${node.host}]:${port} `, `[${node.host}]:${node.ssh.port} `);
  }
  cluster.ssh.knownHostsFile = `${lab.dir}/far_hosts`;
  writeFileSync(cluster.ssh.knownHostsFile, knownHosts);
  writeFileSync(`${lab.dir}/far.yaml`, stringify(cluster));
  return { cluster, clusterFile: `${lab.dir}/far.yaml`, link };
}
