// The lab's hosts as if they stood in another data centre.
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { parse, stringify } from 'yaml';

export const ROUND_TRIP_MS = 50;

function delay(from, to) {
  const later = (act) => setTimeout(act, ROUND_TRIP_MS / 2);
  from.setNoDelay(true);
  from.on('data', (chunk) => later(() => to.write(chunk)));
  from.on('close', () => later(() => to.end()));
  from.on('error', () => undefined);
}

/** Gives a cluster file that reaches every host through a delay. */
export async function farAway(lab) {
  const cluster = parse(readFileSync(lab.clusterFile, 'utf8'));
  let knownHosts = readFileSync(cluster.ssh.knownHostsFile, 'utf8');
  for (const node of [...cluster.servers, ...(cluster.agents ?? [])]) {
    const { port } = node.ssh;
    const server = createServer((caller) => {
      const onward = connect(port, node.host);
      delay(caller, onward);
      delay(onward, caller);
    });
    await once(server.listen(0, node.host).unref(), 'listening');
    node.ssh.port = server.address().port;
    knownHosts = knownHosts.replace(`[${node.host}]:${port} `, `[${node.host}]:${node.ssh.port} `);
  }
  cluster.ssh.knownHostsFile = `${lab.dir}/far_hosts`;
  writeFileSync(cluster.ssh.knownHostsFile, knownHosts);
  writeFileSync(`${lab.dir}/far.yaml`, stringify(cluster));
  return { cluster, clusterFile: `${lab.dir}/far.yaml` };
}
