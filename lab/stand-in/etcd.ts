// This server's etcd member: its files, its start, its health, and the leader's duties.
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { put, readIfPresent, shellFile } from '../files.js';
import { inUrl } from '../network.js';
import { readCert } from './credentials.js';
import { EtcdClient } from './etcd-client.js';
import { distro, isRke2, localhost, pace, programs, root } from './host.js';
import { log, persist, repeat } from './log.js';
import { runComponent } from './pods.js';
import type { Settings } from './settings.js';

export const isInitialized = (s: Settings) => existsSync(s.server('db/etcd/member/wal'));

export interface Membership {
  'initial-cluster'?: string;
  'initial-cluster-state'?: 'new' | 'existing';
  'force-new-cluster'?: true;
}

const ports = { client: 2379, peer: 2380, metrics: 2381 };

export class EtcdMember {
  readonly dir: string;
  readonly peerUrl: string;
  readonly client: EtcdClient;

  constructor(private readonly s: Settings) {
    this.dir = s.server('db/etcd');
    this.peerUrl = `https://${inUrl(s.nodeIp)}:${ports.peer}`;
    this.client = new EtcdClient(s, `https://${localhost}:${ports.client}`);
  }

  get name(): string {
    return readIfPresent(join(this.dir, 'name')) ?? this.rename();
  }

  rename(): string {
    const name = `${this.s.nodeName}-${randomBytes(4).toString('hex')}`;
    mkdirSync(this.dir, { recursive: true, mode: 0o700 });
    put(join(this.dir, 'name'), name);
    return name;
  }

  alone(): Membership {
    return { 'initial-cluster': `${this.name}=${this.peerUrl}`, 'initial-cluster-state': 'new' };
  }

  /** etcd ignores these once it has data. Keeping them leaves the config unchanged, and so RKE2's pod running. */
  asBefore(): Membership {
    const old = (parse(readIfPresent(join(this.dir, 'config')) ?? '') ?? {}) as Membership;
    return { 'initial-cluster': old['initial-cluster'], 'initial-cluster-state': old['initial-cluster-state'] };
  }

  private config(membership: Membership): string {
    const { s } = this;
    const urls = (scheme: string, port: number, exposed: boolean) =>
      [...new Set([localhost, ...(exposed ? [inUrl(s.nodeIp)] : [])])]
        .map((host) => `${scheme}://${host}:${port}`)
        .join(',');
    const security = (pair: string, ca: string) => ({
      'cert-file': s.server(`tls/etcd/${pair}.crt`),
      'key-file': s.server(`tls/etcd/${pair}.key`),
      'client-cert-auth': true,
      'trusted-ca-file': s.server(`tls/etcd/${ca}.crt`),
    });
    const exposed = !membership['force-new-cluster'];
    const extra = s.list('etcd-arg').map((arg): [string, unknown] => {
      const [, key, value = 'true'] = /^-*([^=]*)(?:=(.*))?$/s.exec(arg)!;
      return [key!, /^(\d+|true|false)$/.test(value) ? JSON.parse(value) : value];
    });
    const config = {
      name: this.name,
      'data-dir': this.dir,
      'advertise-client-urls': `https://${inUrl(s.nodeIp)}:${ports.client}`,
      'initial-advertise-peer-urls': this.peerUrl,
      'listen-client-urls': urls('https', ports.client, exposed),
      'listen-peer-urls': urls('https', ports.peer, exposed),
      'listen-metrics-urls': urls('http', ports.metrics, exposed && s.isOn('etcd-expose-metrics')),
      'client-transport-security': security('server-client', 'server-ca'),
      'peer-transport-security': security('peer-server-client', 'peer-ca'),
      'enable-grpc-gateway': false,
      'heartbeat-interval': pace.heartbeatMs,
      'election-timeout': pace.electionMs,
      'snapshot-count': 10_000,
      'experimental-initial-corrupt-check': true,
      logger: 'zap',
      'log-outputs': ['stderr'],
      ...membership,
      ...Object.fromEntries(extra),
    };
    return stringify(config, { lineWidth: 0 });
  }

  /** Returns the function that stops it. */
  start(membership: Membership) {
    const config = this.config(membership);
    put(join(this.dir, 'config'), config);
    // A loopback host has only one user.
    const hardened = isRke2 && !root && this.s.text('profile');
    const confined = hardened ? ['sh', shellFile('stand-in/etcd-user.sh'), this.s.server()] : [];
    return runComponent(this.s, {
      name: 'etcd',
      command: [...confined, programs.etcd, `--config-file=${join(this.dir, 'config')}`],
      inputs: config + readCert(this.s, 'etcd/server-client'),
      onExit: (output) => {
        if (
          !/permanently removed from the cluster|removed .*self|rejected Raft message from removed member/.test(output)
        )
          return;
        put(join(this.dir, 'tombstone'), '');
        log('info', `This node has been removed from the cluster - please restart ${distro} to rejoin the cluster`);
      },
    });
  }

  private async check(): Promise<void> {
    const { client } = this;
    const status = await client.status();
    if (status.isLearner) throw new Error('this server has not yet been promoted from learner to voting member');
    if (status.leader === '0') throw new Error('etcdserver: no leader');

    await client.call((etcd, options) => etcd.maintenance.defragment(options), 60_000);
    const { alarms } = await client.call((etcd, options) => etcd.maintenance.alarm({ action: 'Get' }, options));
    for (const { memberID, alarm } of alarms.filter(({ memberID }) => memberID === status.header.member_id)) {
      if (String(alarm) !== 'NOSPACE') throw new Error(`${alarm} alarm must be disarmed manually`);
      await client.call((etcd, options) => etcd.maintenance.alarm({ action: 'Deactivate', memberID, alarm }, options));
    }

    const found = (await client.members()).map(({ name, peerURLs }) => `${name}=${peerURLs[0]}`);
    const expected = `${this.name}=${this.peerUrl}`;
    if (found.includes(expected)) return;
    throw new Error(
      `this server is a not a member of the etcd cluster. Found [${found.join(' ')}], expect: ${expected}`,
    );
  }

  async waitReady(beforeEach?: () => Promise<void>): Promise<void> {
    await persist('Failed to test data store connection', pace.checkMs, async () => {
      await beforeEach?.();
      await this.check();
    });
    log('info', 'etcd data store connection OK');
  }

  /** Only the process beside the leader promotes, so a learner waits for as long as that process is stopped. */
  promoteLearners(): void {
    repeat('Failed to check local etcd status for learner management', pace.promoteMs, async () => {
      const status = await this.client.status();
      if (status.leader !== status.header.member_id) return;
      for (const { ID, name, isLearner } of await this.client.members()) {
        if (!isLearner || !name) continue;
        await this.client.call((etcd, options) => etcd.cluster.memberPromote({ ID }, options));
        log('info', `Promoted learner ${name}`);
      }
    });
  }
}
