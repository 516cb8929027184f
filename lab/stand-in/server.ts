// A normal start. What it does depends only on the database and the configuration: it never asks whether that is wise.
import { existsSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { inUrl } from '../network.js';
import { messageOf } from '../wait.js';
import { adminApi, startApiServer, type Api } from './api-server.js';
import {
  bootstrapFromDatabase,
  bootstrapKey,
  lacksCredentials,
  loadBootstrap,
  passwordOf,
  reconcile,
  saveBootstrap,
} from './bootstrap.js';
import { generateCredentials, writeKubeletCertificate, writeTokenAndKubeconfig } from './credentials.js';
import { EtcdClient } from './etcd-client.js';
import { EtcdMember, isInitialized } from './etcd.js';
import { distro, isRke2, localhost, pace, readProfile, release, unixTime } from './host.js';
import { fetchBootstrap, fetchMembers, joinAsLearner } from './join.js';
import { kubeletIdentity, startKubelet } from './kubelet.js';
import { announceReady, fatal, log, persist, repeat } from './log.js';
import { controlNodes } from './node-controller.js';
import { explainRejection, forgetPassword, ownPassword, verifyPassword, WAITING_FOR_CONFIG } from './node-password.js';
import { removePod, startWorkload } from './pods.js';
import type { Settings } from './settings.js';
import { migrateFromSqlite, sqliteFile, startKine } from './sqlite.js';
import { reachSupervisor, type Supervisor } from './supervisor-client.js';
import { API_ADDRESSES, readApiAddresses, startSupervisor } from './supervisor.js';

type Start = 'resume' | 'join' | 'found' | 'sqlite' | 'remote';

function chooseStart(s: Settings): Start {
  const server = s.text('server');
  if (s.isOn('disable-etcd')) return server ? 'remote' : 'sqlite';
  if (isInitialized(s)) return 'resume';
  if (!isRke2 && !s.isOn('cluster-init') && !(server && s.token)) return 'sqlite';
  return server ? 'join' : 'found';
}

/** Since the releases of February 2026. Before, a removed server with nothing to join founded a new cluster. */
function refusesToFound(): boolean {
  const { minor, patch } = release;
  return patch >= ({ 32: 12, 33: 8, 34: 4, 35: 1 }[minor] ?? (minor > 35 ? 0 : Infinity));
}

function buryRemovedMember(s: Settings): void {
  if (!existsSync(s.server('db/etcd/tombstone'))) return;
  if (!s.text('server') && refusesToFound()) {
    throw new Error(
      'tombstone file has been detected but --server is empty: backup and delete ${datadir}/server/db to create a new cluster, or set --server to rejoin the cluster',
    );
  }
  const what = refusesToFound() ? '${datadir}/server/db' : 'data dir';
  log('info', `tombstone file has been detected, removing ${what} to rejoin the cluster`);
  renameSync(s.server('db/etcd'), s.server(`db/etcd-backup-${unixTime()}`));
}

/** Settles the files under tls and cred. Gives the server that was joined, if one answered. */
async function settleCredentials(s: Settings, start: Start): Promise<Supervisor | undefined> {
  const fromServer = async () => {
    if (!s.token) throw new Error('token is required to join a cluster');
    const supervisor = await reachSupervisor(s.text('server'), 'server', s.token);
    return { supervisor, bootstrap: await fetchBootstrap(s, supervisor) };
  };
  let remote: Awaited<ReturnType<typeof fromServer>> | undefined;
  if (start === 'join' || start === 'remote') remote = await fromServer();
  else if (start === 'resume' && s.text('server')) {
    remote = await fromServer().catch(
      (error) => void log('warning', `Unable to reconcile with remote datastore: ${messageOf(error)}`),
    );
  }
  const bootstrap = remote?.bootstrap ?? (start === 'resume' ? bootstrapFromDatabase(s) : undefined);
  if (start === 'resume' && !bootstrap && ['', '.migrated'].some((end) => existsSync(sqliteFile(s) + end))) {
    throw new Error(
      'failed to reconcile with local datastore: no bootstrap data found in datastore - check server token value and verify datastore integrity',
    );
  }
  if (bootstrap) reconcile(s, bootstrap, { force: remote && lacksCredentials(s) });
  generateCredentials(s);
  writeTokenAndKubeconfig(s);
  return remote?.supervisor;
}

/** With no token at all it makes new authorities first, and only then finds the stored ones. */
async function startOnSqlite(s: Settings): Promise<EtcdClient> {
  // Older releases name a member that they do not have, so many servers on SQLite have a `db/etcd`.
  void new EtcdMember(s).name;
  const { client } = await startKine(s);
  const password = passwordOf(s);
  const bootstrap = password ? await loadBootstrap(s, client) : undefined;
  if (bootstrap) reconcile(s, bootstrap, { force: lacksCredentials(s) });
  else if (password) await client.put(bootstrapKey(password), '');
  generateCredentials(s);
  writeTokenAndKubeconfig(s);
  if (!bootstrap && !(await loadBootstrap(s, client))) await saveBootstrap(s, client);
  return client;
}

async function startMember(s: Settings, member: EtcdMember, start: Start, joined?: Supervisor): Promise<void> {
  if (start === 'resume') {
    log('info', 'Starting etcd for existing cluster member');
    await member.start(member.asBefore());
  } else if (joined) {
    await member.start(await joinAsLearner(s, joined, member));
  } else {
    log('info', 'Starting etcd for new cluster');
    await member.start(member.alone());
  }
  member.promoteLearners();
  await member.waitReady();
  if (start === 'found' && !isRke2) await migrateFromSqlite(s, member.client);
  await persist('Waiting to save bootstrap data', pace.checkMs, async () => {
    const stored = await loadBootstrap(s, member.client).catch((error) => {
      if (messageOf(error).includes('different token')) fatal(error);
      throw error;
    });
    if (!stored) await saveBootstrap(s, member.client);
  });
}

async function publishApiAddress(s: Settings, etcd: EtcdClient): Promise<void> {
  const known = await readApiAddresses(etcd);
  const own = `${inUrl(s.nodeIp)}:6443`;
  if (!known.includes(own)) await etcd.put(API_ADDRESSES, JSON.stringify([...known, own].sort()));
}

const claimNodeName = (s: Settings, api: Api) =>
  persist(WAITING_FOR_CONFIG, pace.checkMs, async () => {
    // The Secret in a snapshot may be that of another host with this name.
    if (existsSync(s.server('db/reset-flag')))
      await forgetPassword(api, s.nodeName).catch((error) =>
        log('warning', `failed to delete old node password secret: ${messageOf(error)}`),
      );
    await verifyPassword(api, s.nodeName, ownPassword()).catch(explainRejection);
  });

export async function runServer(s: Settings): Promise<void> {
  // An etcd database wins over the setting.
  if (s.text('datastore-endpoint') && !isInitialized(s)) throw new Error('the lab has no external datastore');
  const forceRestart = join(s.dataDir, 'force-restart');
  if (existsSync(forceRestart)) {
    for (const pod of ['etcd', 'kube-apiserver']) await removePod(s, pod);
    rmSync(forceRestart);
  }
  buryRemovedMember(s);
  const start = chooseStart(s);
  const kine = start === 'sqlite' ? await startOnSqlite(s) : undefined;
  const joined = kine ? undefined : await settleCredentials(s, start);

  const member = kine || start === 'remote' ? undefined : new EtcdMember(s);
  const local = kine ?? member?.client;
  const etcdUrls = local ? [local.url] : (await fetchMembers(joined!)).flatMap(({ clientURLs }) => clientURLs);
  const etcd = local ?? new EtcdClient(s, etcdUrls[0]!);
  const servesApi = !s.isOn('disable-apiserver');
  const apiServers = () => (servesApi ? [`${localhost}:6443`] : readApiAddresses(etcd));
  const api = adminApi(s, apiServers);
  await startSupervisor(s, etcd, api);
  startWorkload(s);
  if (member) await startMember(s, member, start, joined);

  if (servesApi) await startApiServer(s, etcdUrls);
  if (servesApi && !kine) {
    await persist('Failed to publish apiserver address', pace.checkMs, () => publishApiAddress(s, etcd));
    repeat('Failed to publish apiserver address', 5000, () => publishApiAddress(s, etcd));
  }
  const kubelet = {
    identity: kubeletIdentity(s, s.nodeName),
    apiServers,
    roles: [...(servesApi ? ['control-plane'] : []), ...(member ? ['etcd'] : [])],
    annotations: member
      ? { [`etcd.${distro}.cattle.io/node-name`]: member.name, [`etcd.${distro}.cattle.io/node-address`]: s.nodeIp }
      : {},
  };
  const registered = claimNodeName(s, api).then(async () => {
    writeKubeletCertificate(s);
    await startKubelet(s, kubelet);
    rmSync(s.server('db/reset-flag'), { force: true });
    if (servesApi) controlNodes(s, api, etcd);
  });
  // An etcd-only server is ready before any API server is.
  if (servesApi) await registered;
  if (readProfile().crashes) {
    fatal('network policy controller panic: runtime error: invalid memory address or nil pointer dereference');
  }
  await announceReady('server');
}
