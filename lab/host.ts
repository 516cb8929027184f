import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { put, quote } from './files.js';
import { FIRST_START, foldersOf, installedFiles, unitName, type Install, type Shape } from './install.js';
import type { Keeper } from './keeper/client.js';
import { partitionRules } from './machine/partition.js';
import { inUrl, waitForSsh } from './network.js';
import type { HostPlan, Site } from './plan.js';
import { execute } from './processes.js';
import { PROFILE_PATH, type Profile } from './profile.js';
import { sqliteOf } from './sqlite.js';
import type { Datastore, Distro, LabHost, Member, Output, Side, Sqlite } from './types.js';
import { waitFor } from './wait.js';

type ShellOptions = Parameters<LabHost['sh']>[1];

/** One line for each place that a snapshot went to. Releases before 2024 have the second form. */
const SAVED = /Snapshot (\S+) saved\.|(?:Saving etcd snapshot to \S*\/|S3 upload complete for )([^\s"]+)/g;

export interface Surroundings {
  distro: Distro;
  /** Whether a real K3s runs in place of the stand-in. */
  isReal: boolean;
  shape: Shape;
  site: Site;
  keeper: Keeper;
  servers: Host[];
}

export class Host implements LabHost {
  readonly name: string;
  address: string;
  readonly unit: string;
  readonly binDir: string;
  readonly dataDir: string;
  private init?: number;
  private cutOffFrom: Side[] = [];

  constructor(
    readonly plan: HostPlan,
    /** The keys that the lab's options add to config.yaml. */
    readonly config: Record<string, unknown>,
    private readonly lab: Surroundings,
  ) {
    this.name = plan.name;
    this.address = plan.address;
    this.unit = unitName(lab.distro, plan.role, lab.shape);
    this.binDir = this.path(foldersOf(lab.shape).bin);
    const dataDir = this.path(lab.shape.dataDir?.path ?? `/var/lib/rancher/${lab.distro}`);
    this.dataDir = (config['data-dir'] as string | undefined) ?? dataDir;
  }

  get nodeName(): string {
    return (this.config['node-name'] as string | undefined) ?? this.name;
  }

  get isOn(): boolean {
    return this.init !== undefined;
  }

  path(path: string): string {
    return this.plan.root + path;
  }

  private async execute(script: string, { check = true, input }: ShellOptions = {}) {
    if (this.init === undefined) throw new Error(`${this.name} is powered off`);
    // A script may hold a secret, so it stays out of the process's arguments.
    const command = this.lab.site.shell(this.plan, this.init, ['-c', 'eval "unset LAB_SCRIPT; $LAB_SCRIPT"']);
    const env = { ...command.options?.env, LAB_SCRIPT: script };
    const result = await execute({ ...command, options: { ...command.options, env } }, input);
    if (check && result.code !== 0) {
      throw new Error(`${this.name}: exit ${result.code} from \`${script}\`: ${result.stderr.trim().slice(-2000)}`);
    }
    return result;
  }

  async sh(script: string, options?: ShellOptions): Promise<Output> {
    const result = await this.execute(script, options);
    return { ...result, stdout: result.stdout.toString() };
  }

  async readFile(path: string): Promise<Buffer> {
    return (await this.execute(`cat ${quote(path)}`)).stdout;
  }

  async writeFile(path: string, data: string | Buffer, mode?: string): Promise<void> {
    const chmod = mode ? ` && chmod ${mode} "$f"` : '';
    await this.execute(`f=${quote(path)}; mkdir -p "\${f%/*}" && cat >"$f"${chmod}`, { input: data });
  }

  async install(install: Install): Promise<void> {
    const files = Object.entries(installedFiles({ ...install, ...this.lab.shape }));
    await Promise.all(files.map(([path, [content, mode]]) => this.writeFile(this.path(path), content, mode)));
    await this.sh('systemctl daemon-reload');
  }

  async enableAndStart(): Promise<void> {
    await this.sh(`systemctl enable ${this.unit} && systemctl start --no-block ${this.unit}`);
  }

  /** Takes away the flags that only an Ansible install's first start has. */
  async finishInstall(): Promise<void> {
    await this.sh(`rm ${quote(this.path(FIRST_START))} && systemctl daemon-reload`);
  }

  async kubectl(...args: string[]): Promise<string> {
    const { distro, site } = this.lab;
    const kubeconfig = this.path(`/etc/rancher/${distro}/${distro}.yaml`);
    return (await this.sh([site.programs.kubectl, `--kubeconfig=${kubeconfig}`, ...args].map(quote).join(' '))).stdout;
  }

  async etcdctl(...args: string[]): Promise<string> {
    const tls = `${this.dataDir}/server/tls/etcd`;
    const flags = [`--cacert=${tls}/server-ca.crt`, `--cert=${tls}/client.crt`, `--key=${tls}/client.key`];
    const words = [
      this.lab.site.programs.etcdctl,
      `--endpoints=https://${inUrl(this.address)}:2379`,
      ...flags,
      ...args,
    ];
    return (await this.sh(words.map(quote).join(' '))).stdout;
  }

  get sqlite(): Sqlite {
    return sqliteOf(this, this.lab.site);
  }

  async datastore(): Promise<Datastore | undefined> {
    const has = async (path: string) =>
      (await this.sh(`test -e ${quote(this.dataDir)}/server/db/${path}`, { check: false })).code === 0;
    if (await has('etcd/member/wal')) return 'etcd';
    return (await has('state.db')) ? 'sqlite' : undefined;
  }

  /** Whether it is on SQLite, in a lab where that is no accident. */
  async isMeantForSqlite(): Promise<boolean> {
    return this.lab.shape.datastore === 'sqlite' && (await this.datastore()) === 'sqlite';
  }

  async members(): Promise<Member[]> {
    // The JSON form has ids as numbers, which are too large for JavaScript.
    const rows = (await this.etcdctl('member', 'list')).trim().split('\n');
    return rows
      .map((row) => row.split(', '))
      .map(([id = '', , name = '', peers = '', , learner]) => ({
        id,
        name,
        isLearner: learner === 'true',
        peerURLs: peers.split(','),
      }));
  }

  async saveSnapshot({ name = 'on-demand', compress = false, s3 = false } = {}) {
    // A flag that config.yaml has too must be spelled as it is there. Old releases have no flag to compress.
    const zip = compress || !this.lab.isReal ? `--etcd-snapshot-compress=${compress}` : '';
    const flags = `--name ${quote(name)} --etcd-s3=${s3} ${zip}`;
    const binary = quote(`${this.binDir}/${this.lab.distro}`);
    const { stderr } = await this.sh(`${binary} etcd-snapshot save --data-dir ${quote(this.dataDir)} ${flags}`);
    // The command exits 0 after a failed upload, so count the places that it names.
    const saved = [...stderr.matchAll(SAVED)].map((match) => match[1] ?? match[2]);
    if (saved.length !== (s3 ? 2 : 1))
      throw new Error(`${this.name}: the snapshot was not saved everywhere: ${await this.journal()}`);
    const dir = (this.config['etcd-snapshot-dir'] as string | undefined) ?? `${this.dataDir}/server/db/snapshots`;
    return { name: saved[0]!, path: `${dir}/${saved[0]}` };
  }

  async journal(): Promise<string> {
    return (await this.sh(`journalctl -u ${this.unit} -n 10 --no-pager -o cat`)).stdout;
  }

  async stopService(): Promise<void> {
    await this.sh(`systemctl stop ${this.unit}`);
  }

  async startService(): Promise<void> {
    await this.sh(`systemctl start --no-block ${this.unit}`);
  }

  async killall(): Promise<void> {
    const { distro } = this.lab;
    await this.sh(`${distro.toUpperCase()}_DATA_DIR=${quote(this.dataDir)} ${quote(this.binDir)}/${distro}-killall.sh`);
  }

  async stopSsh(): Promise<void> {
    await this.lab.keeper.ask(this.name, 'stopSsh');
  }

  async startSsh(): Promise<void> {
    await this.lab.keeper.ask(this.name, 'startSsh');
    if (!this.cutOffFrom.includes('operator')) await waitForSsh(this.plan.ssh);
  }

  async powerOff(): Promise<void> {
    this.init = undefined;
    await this.lab.keeper.ask(this.name, 'powerOff');
  }

  async burn(): Promise<void> {
    await this.powerOff();
    rmSync(this.plan.dir, { recursive: true, force: true, maxRetries: 3 });
  }

  async powerOn(): Promise<void> {
    this.init ??= await this.lab.keeper.ask(this.name, 'powerOn');
    await this.startSsh();
  }

  async reboot(): Promise<void> {
    await this.powerOff();
    await this.powerOn();
  }

  async partition(...from: Side[]): Promise<void> {
    if (this.plan.root) throw new Error('Partitions work on machine hosts only');
    const rules = partitionRules(from);
    // boot.sh loads them again.
    put(join(this.plan.dir, 'partition.nft'), rules);
    this.cutOffFrom = from;
    if (this.init !== undefined) await this.sh(`nft ${quote(rules)}`);
  }

  heal(): Promise<void> {
    return this.partition();
  }

  async setSudo(allowed: boolean): Promise<void> {
    await this.sh(this.lab.site.sudoSwitch(this.plan, allowed));
  }

  async setFreeDisk(bytes: number | undefined): Promise<void> {
    if (!this.plan.root) throw new Error('setFreeDisk works on loopback hosts only');
    await this.writeFile(
      this.path('/etc/lab/free-kilobytes'),
      bytes === undefined ? '' : String(Math.floor(bytes / 1024)),
    );
  }

  async setDiskFull(isFull: boolean): Promise<void> {
    const isFillable = !this.plan.root && (await this.sh('mountpoint /var/lib', { check: false })).code === 0;
    if (!isFillable) throw new Error('setDiskFull needs machine hosts, and the option fillableDisks');
    // Shrinking it first saves memory and time.
    const fill = `mount -o remount,size=$(($(df -m --output=used /var/lib | tail -n 1) + 16))m /var/lib
      cat /dev/zero >>/var/lib/filler; [ "$(df --output=avail /var/lib | tail -n 1)" -lt 1024 ]`;
    const free = 'rm -f /var/lib/filler; mount -o remount,size=4g /var/lib';
    await waitFor(`${this.name}'s disk`, () => this.sh(isFull ? fill : free), { timeoutMs: 20_000 });
  }

  private async changeProfile(change: Partial<Profile>): Promise<void> {
    const file = this.path(PROFILE_PATH);
    const profile = JSON.parse((await this.readFile(file)).toString()) as Profile;
    await this.sh(`f=${quote(file)}; cat >"$f.new" && mv "$f.new" "$f"`, {
      input: JSON.stringify({ ...profile, ...change }),
    });
  }

  async setAddress(address: string): Promise<void> {
    if (!this.plan.root) throw new Error('setAddress works on loopback hosts only');
    const config = this.path(`/etc/rancher/${this.lab.distro}/config.yaml`);
    await this.sh(`sed -i ${quote(`s/^node-ip: .*/node-ip: ${address}/`)} ${quote(config)}`);
    await this.changeProfile({ address, localhost: address });
    this.address = address;
  }

  setCrashing(crashes: boolean): Promise<void> {
    return this.changeProfile({ crashes });
  }

  async setVersion(version: string): Promise<void> {
    await this.changeProfile({ version });

    // A running node reports it with its next heartbeat, and a stopped one when it starts.
    if ((await this.sh(`systemctl is-active ${this.unit}`, { check: false })).code !== 0) return;
    const ask = (server: Host) =>
      server.kubectl('get', 'node', this.nodeName, '-o=jsonpath={.status.nodeInfo.kubeletVersion}');
    await waitFor(
      `${this.name}'s Node to say ${version}`,
      async () => (await Promise.any(this.lab.servers.map(ask))) === version,
      {
        timeoutMs: 20_000,
      },
    );
  }
}
