// A real etcd by itself, to make databases with and to ask what they hold.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { Etcd3 } from 'etcd3';
import { waitFor } from '../../dist/lab/index.js';
import { findLabEtcd } from '../../dist/lab/loopback/etcd.js';

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

/** Empty, or restored from a snapshot. The same ports give a restored one the same cluster id. */
export async function startEtcd(snapshot?: string, given?: number[]) {
  const { etcd, etcdctl, etcdutl } = (await findLabEtcd(console.error)).programs;
  const dir = mkdtempSync(`${tmpdir()}/requorum-etcd-`);
  const ports = given ?? (await freePorts(2));
  const [url, peer] = ports.map((port) => `http://127.0.0.1:${port}`);
  const member = [
    `--data-dir=${dir}/data`,
    `--initial-cluster=default=${peer}`,
    `--initial-advertise-peer-urls=${peer}`,
  ];
  if (snapshot) execFileSync(etcdutl, ['snapshot', 'restore', snapshot, ...member], { stdio: 'pipe' });
  const flags = [`--listen-client-urls=${url}`, `--advertise-client-urls=${url}`, `--listen-peer-urls=${peer}`];
  const child = spawn(etcd, [...member, ...flags, '--heartbeat-interval=20', '--election-timeout=200'], {
    stdio: 'ignore',
  });
  const exited = once(child, 'exit');
  const ask = (...args: string[]) =>
    execFileSync(etcdctl, [`--endpoints=${url}`, ...args], { encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 30 });
  await waitFor(
    'etcd',
    () => ask('--dial-timeout=300ms', '--command-timeout=300ms', 'endpoint', 'health') !== undefined,
  );
  const client = new Etcd3({ hosts: url });
  return {
    ...{ ask, client, ports },
    /** In one transaction, and so at one revision. No value means a deletion. */
    write: (changes: [key: string, value?: Buffer | string][]) =>
      client.kv.txn({
        success: changes.map(([key, value]) =>
          value === undefined
            ? { request_delete_range: { key: Buffer.from(key) } }
            : { request_put: { key: Buffer.from(key), value: Buffer.from(value) } },
        ),
      }),
    /** Its revision, and each live key with its value. */
    dump() {
      const { header, kvs = [] } = JSON.parse(ask('get', '', '--from-key', '-w', 'json'));
      const values = kvs.map(({ key, value = '' }) => [Buffer.from(key, 'base64').toString(), value]);
      return { revision: header.revision as number, values: new Map<string, string>(values) };
    },
    async stop() {
      client.close();
      child.kill('SIGKILL');
      await exited;
      rmSync(dir, { recursive: true });
    },
  };
}
