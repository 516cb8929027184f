export type Distro = 'rke2' | 'k3s';
export type Datastore = 'etcd' | 'sqlite';

export interface LabOptions {
  distro: Distro;
  /** @default 'loopback' */
  kind?: 'loopback' | 'machine';
  /** The path of a real K3s program, to run in place of the stand-in. Machine hosts only. */
  k3s?: string;
  /** `sqlite` is K3s's default: one server, started without `--cluster-init`. @default 'etcd' */
  datastore?: Datastore;
  /** @default 3, or 1 on SQLite */
  servers?: number;
  /** @default 0 */
  agents?: number;
  /** Starts MinIO and puts the etcd-s3-* settings, with their keys, in each server's config.yaml. */
  s3?: boolean;
  /** Runs a real kube-controller-manager against the first server. Loopback hosts only: a real K3s has its own. */
  controllers?: boolean;
  /** etcd's quota, set by `etcd-arg` on each server. The `nospace` fault needs a small one, such as 16 MiB. */
  quotaBytes?: number;
  /** Goes in front of every host's name, and so its Node's: `new-` gives `new-cp-1`. */
  namePrefix?: string;
  /** More keys for a host's config.yaml. */
  config?: (hostName: string) => Record<string, unknown>;
  /**
   * `rpm` and `opt` are RKE2's other layouts. `ansible` is K3s as techno-tim/k3s-ansible leaves it: no join address
   * or token on any server, no killall script, and an agent unit named `k3s-node`.
   * @default 'script'
   */
  installer?: 'script' | 'rpm' | 'opt' | 'ansible';
  /** Lays the nodes out as Rancher does, each with a stand-in for rancher-system-agent. */
  rancher?: boolean;
  /** More words for the `ExecStart` of each K3s server. */
  flags?: string[];
  /** Another data directory for every host, as a standard path. Only K3s can have it as a flag. */
  dataDir?: { path: string; setBy: 'flag' | 'drop-in' };
  /** The hosts have IPv6 addresses and no others. Machine hosts only. */
  ipv6?: boolean;
  /** Each host's /var/lib is a file system of its own, in memory, for `setDiskFull`. Machine hosts only. */
  fillableDisks?: boolean;
  /** Prepares a host that has booted, and has nothing installed yet. */
  beforeInstall?: (host: LabHost) => Promise<unknown>;
  /**
   * `upstream` polls, restarts and holds elections at the pace of the real distributions.
   * @default 'fast', or 'upstream' with a real K3s
   */
  pace?: 'fast' | 'upstream';
  onProgress?: (line: string) => void;
}

export interface Bucket {
  /** `address:port`, plain HTTP. */
  endpoint: string;
  bucket: string;
  folder: string;
  accessKey: string;
  secretKey: string;
}

export interface NewServers {
  /** The lab has three such machines in all. @default 3 */
  count?: number;
  /**
   * `empty` has no RKE2 or K3s, and `installed` has never started it. `etcd` is one new cluster with a token of its own,
   * and with `sqlite` each is a K3s that was started with no settings.
   * @default 'installed'
   */
  state?: 'empty' | 'installed' | 'etcd' | 'sqlite';
  config?: LabOptions['config'];
  /** They are listed after the present servers, for `add-server`, and not in their place. */
  beside?: boolean;
}

/** The Rancher of a lab that has the option `rancher`. */
export interface Rancher {
  /** While it is down, an agent that starts ends at once. */
  setUp(isUp: boolean): Promise<void>;
  /**
   * Gives hosts a new plan, which a running agent applies at once. `shutdown` is the first phase of Rancher's own restore:
   * it kills the service, and deletes a server's credentials. `changes` are keys for 50-rancher.yaml.
   */
  setPlan(kind: 'ordinary' | 'shutdown', hosts?: LabHost[], changes?: Record<string, unknown>): Promise<void>;
}

export interface Lab {
  dir: string;
  distro: Distro;
  /** What the installed program says. */
  version: string;
  clusterName: string;
  clusterFile: string;
  servers: LabHost[];
  agents: LabHost[];
  /** The password part of the cluster's token. */
  token: string;
  s3?: Bucket;
  quotaBytes?: number;
  rancher?: Rancher;
  /** Waits until every unit is active, all members are voters of one cluster, and every Node renews its lease. */
  waitHealthy(options?: { timeoutMs?: number }): Promise<void>;
  /** Rotates the token of a healthy cluster, reconfigures every node and restarts it. Gives the new `token`. */
  rotateToken(): Promise<string>;
  /** The same for all five authorities, which are not cross-signed. The token's password stays. */
  rotateCa(): Promise<void>;
  /** The keys `token` and `s3` of a cluster file that would outlast the servers. */
  offTheServers(): { token: object; s3: object | undefined };
  /**
   * Boots machines of other names and addresses, which become `servers`. The cluster file then lists them and the agents,
   * and has the token and the bucket. The former servers stay as they are.
   */
  useNewServers(options?: NewServers): Promise<void>;
  /** Ends every process and removes the folder. */
  stop(): Promise<void>;
}

export interface Member {
  /** In hexadecimal, as etcd logs it. */
  id: string;
  name: string;
  isLearner: boolean;
  peerURLs: string[];
}

export interface Output {
  code: number;
  stdout: string;
  stderr: string;
}

/** Whom a host can be cut off from: the lab's other hosts, or whoever reaches it by SSH. */
export type Side = 'peers' | 'operator';

/** Writes go through kine's socket. Reads come from the file, whether or not K3s runs. */
export interface Sqlite {
  /** Gives the revision of the last. `ttl` is in seconds. */
  put(values: Record<string, string | Buffer>, options?: { ttl?: number }): Promise<number>;
  delete(key: string): Promise<void>;
  /** Compacts all history so far, which ends in a checkpoint. That takes 1,000 writes to `/lab/filler`. Gives the revision. */
  compact(): Promise<number>;
  /** Asks kine's socket. */
  etcdctl(...args: string[]): Promise<string>;
  get(key: string): Promise<string | undefined>;
  /** The keys that exist under a prefix, with their values. */
  entries(prefix?: string): Promise<Map<string, Buffer>>;
  revision(): Promise<number>;
  /** The revision of the last compaction. */
  compacted(): Promise<number>;
  query<Row = Record<string, unknown>>(sql: string, ...values: (string | number)[]): Promise<Row[]>;
  /** Reads another of the host's files, such as a copy. A relative path starts at the folder `server`. */
  at(file: string): Sqlite;
}

/** Paths are as the host sees them. */
export interface LabHost {
  name: string;
  /** The node IP. */
  address: string;
  unit: string;
  /** Where the binary and the killall script are. */
  binDir: string;
  dataDir: string;
  readonly isOn: boolean;
  /** Where a standard path is on this host. */
  path(path: string): string;
  /** Runs as the host's root, without SSH. Throws on a non-zero exit unless `check` is false. */
  sh(script: string, options?: { check?: boolean; input?: string | Buffer }): Promise<Output>;
  readFile(path: string): Promise<Buffer>;
  /** Creates missing folders. */
  writeFile(path: string, data: string | Buffer): Promise<void>;
  /** Asks this host's own API server. */
  kubectl(...args: string[]): Promise<string>;
  /** Asks this host's own member, with its own certificates. */
  etcdctl(...args: string[]): Promise<string>;
  members(): Promise<Member[]>;
  /** Which its files have. As for K3s, etcd wins where there are both. */
  datastore(): Promise<Datastore | undefined>;
  readonly sqlite: Sqlite;
  /** Uploads only when `s3` is true. */
  saveSnapshot(options?: { name?: string; compress?: boolean; s3?: boolean }): Promise<{ name: string; path: string }>;
  stopService(): Promise<void>;
  killall(): Promise<void>;
  /** Does not wait for the service to be ready. */
  startService(): Promise<void>;
  /** Also cuts open connections. */
  stopSsh(): Promise<void>;
  startSsh(): Promise<void>;
  powerOff(): Promise<void>;
  /** Powers it off, and deletes its disk. */
  burn(): Promise<void>;
  /** Starts sshd and the enabled units, and waits for sshd only. */
  powerOn(): Promise<void>;
  reboot(): Promise<void>;
  /** Drops its packets to and from those sides in silence, across reboots, until `heal`. Machine hosts only. */
  partition(...from: [Side, ...Side[]]): Promise<void>;
  heal(): Promise<void>;
  setSudo(allowed: boolean): Promise<void>;
  /** What `df` reports as available. Loopback hosts only. */
  setFreeDisk(bytes: number | undefined): Promise<void>;
  /** Whether writes under /var/lib really fail for lack of space, across reboots. Needs `fillableDisks`. */
  setDiskFull(isFull: boolean): Promise<void>;
  /** What `--version` and the Node say. */
  setVersion(version: string): Promise<void>;
  /** Gives a stopped host another node IP. SSH stays where it was. Loopback hosts only. */
  setAddress(address: string): Promise<void>;
  /** Whether a bug ends each start of the server, just after its Node has reported. */
  setCrashing(crashes: boolean): Promise<void>;
}
