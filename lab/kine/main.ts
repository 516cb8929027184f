// The stand-in's kine: a part of etcd's API on kine.sock, over db/state.db. It runs in the folder `server`.
import { chmodSync, mkdirSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { Server, ServerCredentials, type ServiceDefinition, type UntypedHandleCall } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { kvService } from './kv.js';
import { Refusal, Store } from './store.js';
import { Table } from './table.js';
import { serveWatches } from './watch.js';

const SOCKET = 'kine.sock';
const ADDRESS = `unix://${SOCKET}`;

function log(level: string, message: string): void {
  const time = new Date().toISOString().replace(/\.\d+/, '');
  process.stderr.write(`time="${time}" level=${level} msg=${JSON.stringify(message)}\n`);
}

type Answers = Record<string, (request: never) => unknown>;
type Call = { request: never; emit(name: 'error', error: Error): void };

/** A method that has no answer is refused in kine's words. */
function handler(name: string, answer: Answers[string] | undefined) {
  const words = name.replace(/(?<=[a-z])(?=[A-Z])/g, ' ').toLowerCase();
  return (call: Call, reply?: (error: Error | null, response?: unknown) => void) => {
    const refuse = (error: Error) => (reply ? reply(error) : call.emit('error', error));
    if (!answer) return refuse(new Refusal(`${words} is not supported`));
    new Promise((resolve) => resolve(answer(call.request))).then((response) => reply?.(null, response), refuse);
  };
}

async function serve(): Promise<void> {
  mkdirSync('db', { recursive: true, mode: 0o700 });
  const store = new Store(Table.open('db/state.db', log), log);
  const answers: Answers = {
    ...kvService(store),
    LeaseGrant: ({ TTL }: { TTL: number }) => ({ header: {}, ID: TTL, TTL }),
    MemberList: () => ({ header: {}, members: [{ name: 'kine', clientURLs: [ADDRESS], peerURLs: [ADDRESS] }] }),
    Status: () => ({ header: {}, dbSize: store.table.bytesInUse, version: '3.6.11' }),
  };
  const proto = createRequire(import.meta.url).resolve('etcd3/proto/rpc.proto');
  const api = loadSync(proto, { keepCase: true, longs: Number, enums: String, defaults: true, oneofs: true });
  const service = (name: string) => api[`etcdserverpb.${name}`] as ServiceDefinition;

  const server = new Server();
  for (const methods of ['KV', 'Lease', 'Cluster', 'Maintenance'].map(service)) {
    const handlers = Object.keys(methods).map((name) => [name, handler(name, answers[name])]);
    server.addService(methods, Object.fromEntries(handlers) as Record<string, UntypedHandleCall>);
  }
  server.addService(service('Watch'), { Watch: serveWatches.bind(undefined, store) });
  rmSync(SOCKET, { force: true });
  await promisify(server.bindAsync.bind(server))(`unix:${SOCKET}`, ServerCredentials.createInsecure());
  chmodSync(SOCKET, 0o600);
  log('info', `Kine available at ${ADDRESS}`);
}

serve().catch((error: Error) => {
  log('fatal', `creating storage endpoint: failed to create driver for default endpoint: setup db: ${error.message}`);
  process.exit(1);
});
