import { noop } from 'cockatiel';
import { Etcd3, type IMember } from 'etcd3';
import { putKey } from '../kine/client.js';
import { readCert, readPair } from './credentials.js';
import type { Settings } from './settings.js';

/** From the folder `server`. */
export const KINE = 'unix://kine.sock';

/** One member's gRPC API, or kine's, with a deadline on every call and no hidden retries. */
export class EtcdClient {
  private connection?: Etcd3;

  constructor(
    private readonly settings: Settings,
    readonly url: string,
  ) {}

  async call<T>(request: (etcd: Etcd3, options: { deadline: number }) => Promise<T>, timeoutMs = 3000): Promise<T> {
    const etcd = (this.connection ??= this.connect());
    try {
      return await request(etcd, { deadline: Date.now() + timeoutMs });
    } catch (error) {
      // gRPC backs off for longer and longer after a refused connection; a new one tries at once.
      if (this.connection === etcd) this.close();
      throw error instanceof Error ? new Error(error.message.replace(/^\d+ [A-Z_]+: /, '')) : error;
    }
  }

  private connect(): Etcd3 {
    const faultHandling = { global: noop, host: () => noop };
    if (this.url === KINE) {
      const grpcOptions = { 'grpc.max_receive_message_length': -1, 'grpc.enable_http_proxy': 0 };
      return new Etcd3({ hosts: `unix:${this.settings.server('kine.sock')}`, grpcOptions, faultHandling });
    }
    const { cert, key } = readPair(this.settings, 'etcd/client');
    return new Etcd3({
      hosts: this.url,
      credentials: {
        rootCertificate: Buffer.from(readCert(this.settings, 'etcd/server-ca')),
        certChain: Buffer.from(cert),
        privateKey: Buffer.from(key),
      },
      grpcOptions: { 'grpc.ssl_target_name_override': 'localhost', 'grpc.enable_http_proxy': 0 },
      faultHandling,
    });
  }

  close(): void {
    this.connection?.close();
    this.connection = undefined;
  }

  status() {
    return this.call((etcd, options) => etcd.maintenance.status(options));
  }

  async members(): Promise<IMember[]> {
    return (await this.call((etcd, options) => etcd.cluster.memberList({}, options))).members;
  }

  async withPrefix(prefix: string): Promise<{ key: string; value: string }[]> {
    const range = {
      key: Buffer.from(prefix),
      range_end: Buffer.from(prefix.slice(0, -1) + String.fromCharCode(prefix.charCodeAt(prefix.length - 1) + 1)),
    };
    const { kvs } = await this.call((etcd, options) => etcd.kv.range(range, options));
    return kvs.map(({ key, value }) => ({ key: key.toString(), value: value.toString() }));
  }

  async put(key: string, value: string): Promise<void> {
    const request = { key: Buffer.from(key), value: Buffer.from(value) };
    await this.call<unknown>((etcd, options) =>
      this.url === KINE ? putKey(etcd, request.key, request.value, options) : etcd.kv.put(request, options),
    );
  }
}
