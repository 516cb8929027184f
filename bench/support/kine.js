import { Etcd3 } from 'etcd3';
import { readCluster } from '../../dist/activities/source-files.js';
import { discover } from '../../dist/activities/observe/observe.js';
import { Session } from '../../dist/activities/session.js';
import { openTunnel } from '../../dist/remote/tunnel.js';

/** A lab's one server as requorum reaches it, and a plain client of its kine on a channel of its own. */
export async function reachKine(clusterFile) {
  const session = new Session();
  const [node] = readCluster(clusterFile).cluster.nodes;
  const server = await discover(session, node);
  const tunnel = await openTunnel(session.host(node), { socket: `${server.install.dataDir}/server/kine.sock` });
  const client = new Etcd3({ hosts: `unix:${tunnel.path}`, grpcOptions: { 'grpc.enable_http_proxy': 0 } });
  return { session, server, client, close: () => [client, tunnel, session].forEach((open) => open.close()) };
}
