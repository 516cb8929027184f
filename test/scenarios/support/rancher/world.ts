// A Rancher that manages two nodes, its backup, and an engineer.
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer as createWebServer } from 'node:http';
import { connect, type AddressInfo } from 'node:net';
import { createServer } from 'node:tls';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { afterAll, beforeAll, expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { waitFor, type Distro, type Lab } from '../../../../dist/lab/index.js';
import { issue } from '../../../../dist/lab/stand-in/x509.js';
import { openBucket } from '../../../support/bucket.js';
import { Operator, sets } from '../../../support/operator.js';
import { formsOf } from '../../../support/secrets.js';
import { encryptionConfig, pack } from './archive.js';
import { API, define, RANCHER } from './definitions.js';
import { Downstream, tokenOf } from './downstream.js';
import { FrontDoor } from './front-door.js';
import { decode, encode, namespace, secret } from './kube.js';
import { CLUSTER, FLEET, isApplied, MANAGED, Management } from './management.js';
import { collect, fileName, restoreObjects } from './operator.js';

export const VERSION = 'v2.11.3';
/** Content of the backup that no run has a reason to record. */
const CANARIES = ['join-token-of-', 'ldap-bind-password', 'a-setting-of-no-concern'];

export class World {
  engineer!: Operator;
  readonly door = new FrontDoor();
  readonly downstream = new Downstream(this.door);
  readonly key = encryptionConfig();
  readonly running = new Set<Management>();
  /** To save an API server, its cluster is the downstream one too. */
  old!: Management;
  /** The backup's objects, and its URL. */
  objects;
  backup = '';
  private readonly bucketCa = issue({ name: 'bucket-ca' });
  /** The operator speaks only TLS, and the lab's MinIO does not. */
  private readonly bucket = createServer(issue({ name: 's3', hosts: ['127.0.0.1'] }, this.bucketCa), (socket) => {
    const [host, port] = this.old.lab.s3!.endpoint.split(':');
    const inner = connect(Number(port), host).on('error', () => socket.destroy());
    socket
      .on('error', () => inner.destroy())
      .pipe(inner)
      .pipe(socket);
  });

  /** Rancher's chart has this `kubeVersion`. */
  kubeVersion = '< 1.99.0-0';
  private readonly repository = createWebServer(({ url }, response) => {
    const entries = {
      rancher: [{ version: VERSION.slice(1), kubeVersion: this.kubeVersion }],
      'cert-manager': [{ version: 'v1.17.2', kubeVersion: '>= 1.10.0-0' }],
    };
    response.writeHead(url === '/charts/index.yaml' ? 200 : 404).end(stringify({ apiVersion: 'v1', entries }));
  });

  get repo() {
    return `http://127.0.0.1:${(this.repository.address() as AddressInfo).port}/charts`;
  }

  async start() {
    await once(this.repository.listen(0, '127.0.0.1'), 'listening');
    this.engineer = new Operator({ RANCHER_ENCRYPTION_CONFIG: this.key });
    await Promise.all([this.door.open(), once(this.bucket.listen(0, '127.0.0.1'), 'listening')]);
    this.running.add((this.old = await Management.start({ distro: 'k3s', agents: 1, s3: true }, this.downstream)));
    const { kube, lab } = this.old;
    this.register(CLUSTER, lab);
    await this.downstream.provision(lab, kube);
    await define(kube, RANCHER);
    for (const object of this.rancherObjects()) await kube.put(object);
    await this.old.installRancher(VERSION);
    this.door.leadsTo = this.old;
    this.downstream.startUpgrader();
    await this.untilReady(this.old);
    this.downstream.reinstalled = [];
    this.objects = await collect(kube);
    this.backup = await this.upload(await fileName(kube, 'nightly'), pack(this.objects, this.key));
  }

  async stop() {
    await Promise.all([this.engineer.stop(), this.downstream.stop()]);
    this.door.close();
    this.bucket.close();
    this.repository.close();
    await Promise.all([...this.running].map((one) => one.stop()));
  }

  private rancherObjects() {
    const object = (apiVersion: string, kind: string, metadata: object, rest: object) => ({
      apiVersion,
      kind,
      metadata,
      ...rest,
    });
    const settings = { 'server-url': this.door.url, cacerts: this.door.ca.cert, banner: CANARIES[2] };
    const managed = (name: string, spec: object, status: object, labels = {}) =>
      object(API.management, 'Cluster', { name, labels }, { spec, status });
    return [
      namespace(FLEET),
      // An earlier move left it there.
      namespace('cattle-resources-system'),
      secret(
        { namespace: 'cattle-resources-system', name: 'requorum-20260301-020000-0a1b2c-s3' },
        { accessKey: 'old' },
      ),
      secret({ namespace: 'cattle-system', name: 'ldap' }, { password: CANARIES[1] }),
      object(API.management, 'Setting', { name: 'server-version' }, { value: '', default: VERSION }),
      ...Object.entries(settings).map(([name, value]) => object(API.management, 'Setting', { name }, { value })),
      managed(
        'local',
        { k3sConfig: {} },
        { driver: 'k3s', provider: 'k3s', version: {} },
        { 'provider.cattle.io': 'k3s' },
      ),
      managed(MANAGED, { displayName: CLUSTER }, { driver: 'imported' }),
      managed('c-5hd2w', { displayName: 'cloud' }, { driver: 'EKS' }),
      managed(
        'c-8qz1r',
        { displayName: 'legacy', rancherKubernetesEngineConfig: {} },
        { driver: 'rancherKubernetesEngine' },
      ),
      object(
        API.provisioning,
        'Cluster',
        { namespace: FLEET, name: CLUSTER },
        { spec: { rkeConfig: {}, redeploySystemAgentGeneration: 0 }, status: { clusterName: MANAGED } },
      ),
      ...this.downstream.hosts.map(({ name }) =>
        object(
          API.capi,
          'Machine',
          { namespace: FLEET, name: `custom-${name}`, labels: { 'cluster.x-k8s.io/cluster-name': CLUSTER } },
          { status: { nodeRef: { name } } },
        ),
      ),
    ];
  }

  /** Makes a lab known to the engineer's worker by that name. */
  register(name: string, lab: Lab) {
    mkdirSync(`${this.engineer.home}/clusters`, { recursive: true });
    writeFileSync(
      `${this.engineer.home}/clusters/${name}.yaml`,
      stringify({ ...parse(readFileSync(lab.clusterFile, 'utf8')), name }),
    );
  }

  /** An empty cluster, with its own signing key, whose servers know the bucket. */
  async newCluster(name: string, distro: Distro = 'k3s') {
    const { bucket, folder, accessKey, secretKey } = this.old.lab.s3!;
    const endpoint = `127.0.0.1:${(this.bucket.address() as AddressInfo).port}`;
    const s3 = {
      endpoint,
      bucket,
      folder,
      'endpoint-ca': encode(this.bucketCa.cert),
      'access-key': accessKey,
      'secret-key': secretKey,
    };
    const config = () => Object.fromEntries(Object.entries(s3).map(([key, value]) => [`etcd-s3-${key}`, value]));
    const one = await Management.start({ distro, config }, this.downstream);
    this.running.add(one);
    this.register(name, one.lab);
    return one;
  }

  async upload(name: string, Body: Buffer) {
    const { bucket, folder } = this.old.lab.s3!;
    await openBucket(this.old.lab.s3!).put(`${folder}/${name}`, Body);
    return `s3://${bucket}/${folder}/${name}`;
  }

  /** Rancher's own procedure, up to the switch of DNS. */
  async migrateByHand(to: Management) {
    await restoreObjects(to.kube, this.objects);
    await to.installRancher(VERSION);
  }

  run(runbook: string, cluster: string, inputs: Record<string, string>, ...flags: string[]) {
    const { repo } = this;
    const repos = runbook === 'migrate-rancher' && { rancherRepo: repo, certManagerRepo: repo, backupRepo: repo };
    const given = sets({ downstream: CLUSTER, ...repos, ...inputs });
    return this.engineer.cli('run', runbook, '-c', cluster, ...given, '--json', ...flags);
  }

  /** With SIGKILL. The next command starts another. */
  async killWorker() {
    const { pid } = this.engineer.service().service;
    process.kill(pid, 'SIGKILL');
    await waitFor('another worker', async () => {
      await this.engineer.cli('runs');
      return this.engineer.service().service.pid !== pid;
    });
  }

  applied(on: Management) {
    return Promise.all(this.downstream.hosts.map(async ({ name }) => isApplied(await on.plan(name))));
  }

  /** By the hosts' own disks: each has the plan that this very Rancher wrote. */
  async expectApplied(on: Management) {
    expect(await this.applied(on)).toEqual([true, true]);
    for (const host of this.downstream.hosts)
      expect(String(await host.readFile(host.path('/var/lib/rancher/agent/applied')))).toContain(await on.kube.uid());
  }

  untilReady(on: Management) {
    return waitFor('the downstream cluster', async () => {
      await this.expectApplied(on);
      return (await on.cluster()).status.conditions[0].status === 'True';
    });
  }

  async expectNoSecrets(id: string, landmark: string, ...others: string[]) {
    const { engineer, downstream } = this;
    const tokens = [...downstream.tokens, ...(await Promise.all(downstream.hosts.map(tokenOf)))];
    const plain = [...tokens, ...CANARIES, /secret: (\S+)/.exec(this.key)![1], this.old.lab.s3!.secretKey, ...others];
    // Any JSON Web Token begins so.
    const secrets = ['eyJhbGciOi', ...plain.flatMap(formsOf)];
    const history = historyToJSON(await engineer.temporal().workflow.getHandle(id).fetchHistory());
    const under = (folder: string) =>
      readdirSync(folder, { recursive: true })
        .map((name) => `${folder}/${name}`)
        .filter((path) => !path.endsWith('/temporal/temporal'))
        .map((path) => (statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'latin1') : ''))
        .join();
    const places = {
      history: [history.replace(/"data": "([^"]*)"/g, (_, data) => decode(data)), landmark],
      'terminal output': [engineer.transcript, landmark],
      "the worker's log and Temporal's database": [under(engineer.home), landmark],
      "the hosts' receipts and logs": [
        [...this.running]
          .flatMap(({ lab }) => [...lab.servers, ...lab.agents])
          .map((host) => host.path('/var/lib/requorum'))
          .filter(existsSync)
          .map(under)
          .join(),
        landmark,
      ],
      "curl's arguments": [readFileSync(`${this.old.lab.dir}/curl-arguments`, 'utf8'), 'machine-plan'],
    };
    for (const [place, [text, mark]] of Object.entries(places)) {
      expect(text.includes(mark), `${mark} in ${place}`).toBe(true);
      expect(
        secrets.filter((one) => text.includes(one)),
        place,
      ).toEqual([]);
    }
  }
}

export function useRancher() {
  const world = new World();
  beforeAll(() => world.start());
  afterAll(() => world.stop());
  return world;
}
