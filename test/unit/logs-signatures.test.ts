import { describe, expect, test } from 'vitest';
import { isCuredByReplacing, LogReader } from '../../core/logs/index.js';
import { quotable } from '../../core/logs/log-line.js';
import { SIGNATURES } from '../../core/logs/signatures.js';
import { klog, logrus, zap } from './support/logs.js';

const DB = '/var/lib/rancher/rke2/server/db';
const info = (message: string) => logrus('info', message);
const fatal = (message: string) => logrus('fatal', `starting kubernetes: preparing server: ${message}`);
const restoring = (message: string) => fatal(`start managed database: ${message}`);
const notAMember = (expected: string) =>
  info(
    `Failed to test data store connection: this server is a not a member of the etcd cluster. Found [cp-1-0a1b2c3d=https://192.0.2.1:2380 cp-2-4e5f6a7b=https://192.0.2.2:2380], expect: ${expected}`,
  );
const EXPIRED = 'x509: certificate has expired or is not yet valid: current time 2026-03-01T10:00:00Z is';
const JOINING = 'Waiting for other members to finish joining etcd cluster: etcdserver:';
const CONNECTING = 'error while connecting to Kubernetes cluster:';
const CREDENTIALS = 'the server has asked for the client to provide credentials';
const TOMBSTONE = info('tombstone file has been detected, removing data dir to rejoin the cluster');
const DEFRAGMENTING = info('Defragmenting etcd database');
const WAITING = info('Waiting for etcd server to become available');
const NIL = 'panic: runtime error: invalid memory address or nil pointer dereference';
const WEBHOOK = 'Internal error occurred: failed calling webhook "a.example.com": context deadline exceeded';
const thrice = (line: string) => [line, line, line];

// prettier-ignore
const FAULTS: [title: string, first: string, ...log: string[]][] = [
  ['another token', 'error token-mismatch', info('rke2 is up and running'), fatal('bootstrap data already found and encrypted with different token')],
  ['a cut-off snapshot', 'error snapshot-incomplete', restoring('snapshot missing hash but --skip-hash-check=false')],
  ['a changed snapshot', 'error snapshot-corrupt', restoring('expected sha256 [1 2 3], got [4 5 6]')],
  ['a zip with two files', 'error snapshot-corrupt', restoring('unexpected compressed etcd snapshot contents')],
  ['a local path taken for an S3 name', 'error s3-restore-failed', info('Retrieving etcd snapshot /root/a from S3'), restoring('failed to download snapshot from S3: The specified key does not exist.')],
  ['a local path taken for an S3 name, old wording', 'error s3-restore-failed', restoring('The specified key does not exist.')],
  ['S3 settings in a Secret', 'error s3-restore-failed', restoring('cannot use S3 config secret when restoring snapshot; configuration must be set in CLI or config file')],
  ['a path that does not exist', 'error snapshot-missing', restoring('etcd: snapshot path does not exist: a')],
  ['a doubled zip path', 'error zip-path-doubled', info(`Decompressing etcd snapshot file: ${DB}/snapshots/a.zip`), restoring(`open ${DB}/snapshots${DB}/snapshots/a.zip: no such file or directory`)],
  ['no embedded etcd', 'error sqlite-datastore', 'FATA[0000] etcd database not found in /var/lib/rancher/k3s/server'],
  ['a reset with a join address', 'error reset-with-server', logrus('fatal', 'cannot perform cluster-reset while server URL is set - remove server from configuration before resetting')],
  ['a reset with a join address, old releases', 'warning join-unreachable', WAITING, logrus('error', 'failed to get CA certs: Get "https://127.0.0.1:6444/cacerts": EOF'), WAITING],
  ['a second reset', 'error reset-repeated', fatal('Managed etcd cluster membership was previously reset, please remove the cluster-reset flag and start rke2 normally.')],
  ['a second reset, old wording', 'error reset-repeated', fatal('cluster-reset was successfully performed, please remove the cluster-reset flag and start k3s normally')],
  ['a restore path alone', 'error reset-flag-missing', logrus('fatal', 'invalid flag use; --cluster-reset required with --cluster-reset-restore-path')],
  ['a reset without secrets encryption', 'error encryption-mismatch', klog('E', 'failed to list *core.Secret: unable to transform key "/registry/secrets/a/b": identity transformer tried to read encrypted data')],
  ['etcd left running', 'error port-in-use', zap('fatal', 'discovery failed', { error: 'listen tcp 127.0.0.1:2380: bind: address already in use' })],
  ['pods that do not go', 'warning pod-cleanup-stuck', logrus('fatal', 'static pod cleanup timed out')],
  ['killall hanging', 'warning killall-stuck', '+ do_unmount_and_remove /var/lib/kubelet/pods', `sh -c 'umount "$0" && rm -rf "$0"' /var/lib/kubelet/pods/a/volumes/nfs`],
  ['killall hanging, new wording', 'warning killall-stuck', `sh -c 'umount -f "$0" && rm -rf "$0"' /var/lib/kubelet/pods/a`, '^C'],
  ['a hardened host', 'error etcd-permission', zap('warn', 'failed to verify flags', { error: `open ${DB}/etcd/config: permission denied` })],
  ['a database that crashes the restore', 'error database-damaged', zap('panic', 'failed to recover v3 backend from snapshot', { path: `${DB}/etcd-tmp`, error: "snap: snapshot file doesn't exist" })],
  ['a damaged database, capnslog', 'error database-damaged', '2020-03-01 10:00:00.000000 C | etcdserver: read wal error (walpb: crc mismatch) and cannot be repaired'],
  ['one broken member that has lost its log', 'error database-damaged', 'panic: tocommit(90) is out of range [lastIndex(3)]. Was the raft log corrupted, truncated, or lost?'],
  ['a crash inside bbolt', 'error database-damaged', 'unexpected fault address 0x7f00', 'fatal error: fault', 'goroutine 1 [running]:', 'go.etcd.io/bbolt.(*DB).page(...)'],
  ['a damaged SQLite file', 'error sqlite-damaged', fatal('creating storage endpoint: database disk image is malformed')],
  ['an exceeded quota', 'error nospace', fatal('etcdserver: mvcc: database space exceeded')],
  ['an exceeded quota, in etcd', 'error nospace', zap('warn', 'failed to apply request', { error: 'etcdserver: no space' })],
  ['a CORRUPT alarm', 'error corrupt-alarm', zap('warn', 'alarm raised', { alarm: 'CORRUPT' })],
  ['a full disk', 'error disk-full', zap('fatal', 'failed to save Raft hard state and entries', { error: 'no space left on device' })],
  ['a failing disk', 'error disk-failing', zap('fatal', 'failed to commit tx', { error: 'input/output error' })],
  ['an older etcd', 'error etcd-downgraded', zap('fatal', 'invalid downgrade; server version is lower than determined cluster version')],
  ['no bootstrap data', 'error bootstrap-missing', fatal('no bootstrap data found in datastore')],
  ['a defragmentation that times out', 'error defragment-failed', info('Failed to test data store connection: failed to defragment etcd database: context deadline exceeded')],
  ['endless defragmentation', 'warning defragment-failed', DEFRAGMENTING, DEFRAGMENTING, DEFRAGMENTING],
  ['an agent ahead of its server', 'error api-mismatch', logrus('fatal', 'incompatible down-level server detected; servers must be upgraded')],
  ['keys that another server has locked', 'warning datastore-failed', ...thrice(info('Bootstrap key is locked - waiting for data to be populated by another server'))],
  ['no cloud controller', 'warning controller-failed', ...thrice(info('Waiting for untainted node'))],
  ['a slow disk', 'warning etcd-slow', zap('warn', 'slow fdatasync', { took: '2.1s' })],
  ['a changed address', 'error address-changed', notAMember('cp-1-0a1b2c3d=https://192.0.2.10:2380')],
  ['swapped addresses, old wording', 'error address-changed', notAMember('cp-1-0a1b2c3d=192.0.2.2')],
  ['an address that is gone', 'error address-changed', fatal('listen tcp 192.0.2.1:2380: bind: cannot assign requested address')],
  ['a peer with the old database', 'error cluster-id-mismatch', zap('warn', 'request cluster ID mismatch')],
  ['a peer with the old database, capnslog', 'error cluster-id-mismatch', '2020-03-01 10:00:00.000000 E | rafthttp: request sent was ignored (cluster ID mismatch: peer[a1]=b2, local=c3)'],
  ['a tombstone', 'warning member-removed', TOMBSTONE],
  ['a first server that founds a second cluster', 'error second-cluster', TOMBSTONE, info('Starting etcd for new cluster'), info('k3s is up and running')],
  ['a first server with nothing to join', 'error member-removed', fatal('tombstone file has been detected but --server is empty: backup and delete ${datadir}/server/db')],
  ['a stale member of that name', 'error stale-member', logrus('fatal', 'etcd cluster join failed: duplicate node name found, please use a unique name for this node')],
  ['a stale member at that address', 'error stale-member', notAMember('cp-1-99999999=https://192.0.2.1:2380')],
  ['a stale member that blocks a join', 'warning stale-member', info(`${JOINING} unhealthy cluster`)],
  ['an upgrade to etcd 3.6 with leftover learners', 'error leftover-members', zap('error', 'bootstrap failed', { error: 'membership: too many learner members in cluster' }), zap('fatal', 'discovery failed', { error: 'membership: too many learner members in cluster' })],
  ['etcd 3.5.0 replaying the removal of a member', 'error removal-panic', zap('panic', 'unexpected removal of unknown remote peer', { 'remote-peer-id': '1a2b3c4d5e6f7a8b' }), 'panic: unexpected removal of unknown remote peer'],
  ['etcd 3.6 on the data of 3.7', 'error etcd-downgraded', zap('error', 'Failed to validate schema', { error: 'version "3.7.0" is not supported' })],
  ['a CORRUPT alarm of etcd 3.6', 'error corrupt-alarm', zap('error', 'Health check error', { path: '/readyz', reason: '[-]data_corruption failed: alarm activated: CORRUPT' })],
  ['joining at the same time', 'warning stuck-learner', info(`${JOINING} too many learner members in cluster`)],
  ['joining at the same time, old releases', 'error stuck-learner', logrus('fatal', 'ETCD join failed: etcdserver: too many learner members in cluster')],
  ['a join that times out', 'warning join-failed', logrus('fatal', 'etcd cluster join failed: context deadline exceeded')],
  ['drifted settings', 'error settings-differ', fatal('failed to validate server configuration: critical configuration value mismatch between servers')],
  ['newer credentials', 'error credentials-newer', logrus('fatal', '/srv/server/cred/passwd newer than datastore and could cause a cluster outage.')],
  ['newer credentials, old wording', 'error credentials-newer', logrus('fatal', '/srv/server/tls/client-ca.crt newer than datastore and could cause cluster outage.')],
  ['no token', 'error token-missing', fatal('K3S_TOKEN is required to join a cluster')],
  ['a malformed token', 'error token-invalid', fatal('failed to normalize server token; must be in format K10<CA-HASH>::<USERNAME>:<PASSWORD> or <PASSWORD>')],
  ["another cluster's token", 'error join-refused', logrus('error', 'token CA hash does not match the Cluster CA certificate hash: a1 != b2')],
  ['a rejected node password', 'error node-password-rejected', logrus('error', "Node password rejected, duplicate hostname or contents of '/etc/rancher/node/password' may not match")],
  ['a rejected node password, on the server', 'error node-password-rejected', logrus('error', "unable to verify hash for node 'w-1': hash does not match")],
  ['clients that keep rolled-back state', 'warning stale-clients', klog('E', 'failed to list *v1.Pod: Timeout: Too large resource version: 900, current: 500')],
  ['agents that keep rolled-back state, under Rancher', 'warning cni-not-ready', '[INFO] configuring worker node(s) w-1: waiting for probes: calico'],
  ['an expired certificate', 'error certificate-expired', logrus('error', `CA cert validation failed: Get "https://127.0.0.1:9345/cacerts": ${EXPIRED} after 2026-01-01T00:00:00Z`)],
  ["a client's expired certificate", 'warning certificate-expired', klog('E', `"Unable to authenticate the request" err="${EXPIRED} after 2026-01-01T00:00:00Z"`)],
  ['a certificate from the future', 'warning clock-wrong', logrus('error', `Get "https://127.0.0.1:6443": ${EXPIRED} before 2026-04-01T00:00:00Z`)],
  ['certificates that do not match', 'warning certificate-untrusted', logrus('error', 'Get "https://localhost:6443/version": x509: certificate signed by unknown authority')],
  ['a removal that came back with the snapshot', 'warning member-removed', zap('warn', 'server error', { error: 'the member has been permanently removed from the cluster' }), zap('warn', 'data-dir used by this member must be removed')],
  ['a removal that waits for a second server', 'warning membership-refused', logrus('error', "error syncing 'cp-1': etcdserver: re-configuration failed due to not enough started members, requeuing")],
  ['no quorum', 'warning quorum-lost', zap('warn', 'failed to publish local member to cluster through raft', { error: 'etcdserver: request timed out' })],
  ['one broken member, seen from another', 'warning peer-unreachable', zap('warn', 'prober detected unhealthy status', { error: 'dial tcp 192.0.2.2:2380: connect: connection refused' })],
  ['a peer at another address', 'warning peer-rejected', zap('warn', 'rejected connection', { error: 'tls: "192.0.2.9" does not match any of DNSNames ["cp-2"]' })],
  ['a lost lease', 'warning lease-lost', logrus('fatal', 'leaderelection lost for k3s')],
  ['an etcd that does not come up', 'warning etcd-unavailable', WAITING, WAITING],
  ['a moved Rancher, at the start of its agent', 'error agent-token-rejected', logrus('fatal', `${CONNECTING} ${CREDENTIALS}`)],
  ['a moved Rancher, while its agent runs', 'error agent-token-rejected', `rancher-system-agent[77]: ${klog('W', `failed to list *v1.Secret: ${CREDENTIALS}`)}`],
  ['a Rancher with another CA', 'error rancher-ca-mismatch', logrus('fatal', `${CONNECTING} Get "https://rancher.example.com/version": x509: certificate signed by unknown authority`)],
  ['a Rancher with no DNS record', 'error rancher-dns', logrus('fatal', `${CONNECTING} Get "https://rancher.example.com/version": dial tcp: lookup rancher.example.com: no such host`)],
  ['a Rancher that is down', 'warning rancher-unreachable', logrus('fatal', `${CONNECTING} the server is currently unable to handle the request`)],
  ['a moved Rancher, in its own log', 'warning plan-not-applied', '[INFO] [planner] rkecluster fleet-default/shop: waiting: configuring bootstrap node(s) custom-1: Waiting for plan to be applied'],
  ['retention', 'info snapshots-pruned', info('Removing S3 snapshot: s3://backups/etcd-snapshot-cp-1-1772359200')],
  ['a failed save', 'error snapshot-save-failed', logrus('error', 'Failed to take etcd snapshot: context deadline exceeded')],
  ['a quietly failed upload', 'error snapshot-upload-failed', logrus('error', 'Error received in attempt to upload snapshot to S3: context deadline exceeded'), info('S3 upload complete for a')],
  ['a failed upload, new wording', 'error snapshot-upload-failed', logrus('error', 'Error received during snapshot upload to S3: Access Denied.')],
  ['a bucket out of reach', 'error s3-unavailable', logrus('warning', 'Unable to initialize S3 client: Access Denied.')],
  ['a full snapshot list', 'error snapshot-list-full', logrus('error', 'ConfigMap "rke2-etcd-snapshots" is invalid: []: Too long: must have at most 1048576 bytes')],
  ['a number in etcd-arg', 'error setting-invalid', zap('warn', 'failed to verify flags', { error: 'json: cannot unmarshal number into Go struct field configYAML.Config.auto-compaction-retention of type string' })],
  ['a flag that an upgrade has removed', 'error setting-invalid', 'Error: invalid argument "A=false" for "--feature-gates" flag: cannot set feature gate A'],
  ['a broken config.yaml', 'error setting-invalid', logrus('fatal', "yaml: line 8: could not find expected ':'")],
  ['two address families, and one node-ip', 'error setting-invalid', logrus('fatal', 'cluster-cidr: [10.42.0.0/16 fd00::/56] and node-ip: [192.0.2.1], must share the same IP version')],
  ['another peer address in etcd-arg', 'error setting-invalid', zap('fatal', 'discovery failed', { error: '--initial-cluster has cp-1=https://192.0.2.1:2380 but missing from --initial-advertise-peer-urls' })],
  ['a changed cluster-cidr', 'error setting-invalid', klog('F', 'error starting controllers: cidr 10.42.0.0/24 is out the range of cluster cidr 10.50.0.0/16')],
  ['a Node with an old address', 'error address-changed', logrus('fatal', 'error getting node subnet: failed to find interface with specified node ip')],
  ['a peer behind a proxy', 'error proxy-refused', 'failed to reach the peerURL(https://192.0.2.2:2380) of member a1 (Get "https://192.0.2.2:2380/version": Forbidden)'],
  ['a join through a proxy', 'error proxy-refused', zap('warn', 'retrying of unary invoker failed', { target: 'etcd-endpoints://0xc0/192.0.2.1:2379', error: 'failed to do connect handshake, response: "HTTP/1.1 403 Forbidden"' }), logrus('fatal', 'etcd cluster join failed: context deadline exceeded')],
  ['a CIS profile on a new host', 'error host-unprepared', logrus('fatal', 'missing required: user: unknown user etcd')],
  ['no memory cgroup', 'error host-unprepared', logrus('fatal', 'failed to find memory cgroup (v2)')],
  ['no default route', 'error host-unprepared', logrus('fatal', 'no default routes found in "/proc/net/route"')],
  ['a program that cannot be run', 'error host-unprepared', 'k3s.service: Main process exited, code=exited, status=203/EXEC'],
  ['an old processor', 'error host-unprepared', 'k3s.service: Main process exited, code=killed, status=4/ILL'],
  ['nm-cloud-setup', 'error host-unprepared', '+ /usr/bin/systemctl is-enabled --quiet nm-cloud-setup.service', 'k3s.service: Control process exited, code=exited status=1'],
  ['no memory', 'error out-of-memory', "k3s.service: Failed with result 'oom-kill'."],
  ['a kill', 'warning process-killed', 'k3s.service: Main process exited, code=killed, status=9/KILL'],
  ['evictions', 'warning disk-full', klog('I', '"Eviction manager: attempting to reclaim" resourceName="ephemeral-storage"')],
  ["the kubelet's checkpoint", 'error kubelet-failed', klog('E', 'could not restore state from checkpoint: checkpoint is corrupted')],
  ['a reset without containerd', 'error runtime-failed', 'INFO[0005] Containerd Exited: exec: "containerd": executable file not found in $PATH, exiting kubelet', NIL],
  ['no overlayfs', 'error runtime-failed', info('server is not ready: "overlayfs" snapshotter cannot be enabled for "/srv/agent/containerd"')],
  ['a containerd that does not answer', 'warning runtime-failed', ...thrice(info('Waiting for containerd startup: rpc error: code = Unavailable'))],
  ["containerd's database", 'error runtime-database-damaged', 'containerd[700]: panic: invalid freelist page: 0, page type is leaf'],
  ["containerd's stack", 'error runtime-database-damaged', 'panic: invalid page type: 4: 10', '/src/containerd/containerd/vendor/go.etcd.io/bbolt/a.go'],
  ['a registry out of reach', 'error image-pull-failed', logrus('fatal', 'failed to get runtime image rancher/rke2-runtime:v1: connection reset by peer')],
  ['a bug', 'warning program-crashed', NIL],
  ['a static pod that does not start', 'warning static-pod-stuck', ...thrice(info('Pod for kube-apiserver not synced (no current running pod found), retrying'))],
  ['a static pod that crashes', 'warning static-pod-stuck', klog('E', 'back-off 5m0s restarting failed container=etcd pod=etcd-cp-1_kube-system')],
  ['an API server that does not come up', 'warning api-unavailable', ...thrice(info('Waiting for API server to become available'))],
  ['no control plane', 'warning api-unavailable', info('Waiting for control-plane node to register apiserver addresses in etcd')],
  ['a webhook that ends the start', 'error webhook-failed', logrus('fatal', `psp: update namespace: kube-system - ${WEBHOOK}`)],
  ['a webhook that refuses writes', 'warning webhook-failed', logrus('warning', `Failed to create Kubernetes secret: ${WEBHOOK}`)],
  ['a lease lost to a slow disk', 'warning etcd-slow', zap('warn', 'slow fdatasync'), logrus('fatal', 'leaderelection lost for k3s')],
  ['slow requests', 'warning etcd-slow', ...thrice(klog('I', 'Trace[1]: "List etcd3" key:/secrets (total time: 1554ms):'))],
  ['a locked log', 'error database-locked', zap('fatal', 'failed to open WAL', { error: 'fileutil: file already locked' })],
  ['a full table of connections', 'warning network-failed', 'nf_conntrack: table full, dropping packet'],
  ["a command of Rancher's agent", 'warning plan-failed', info('[Applyinator] Command sh [-c run.sh] finished with err: <nil> and exit code: 127')],
  ['a database that is locked or slow to open', 'warning database-locked', zap('info', 'db file is flocked by another process, or taking too long')],
  ['a stack trace without its first line', 'warning database-unopened', 'created by go.etcd.io/etcd/server/v3/etcdserver.openBackend'],
  ['a hang on the copy of the database', 'warning database-copy-stuck', info(`Opening etcd MVCC KV store at ${DB}/etcd-tmp/member/snap/db`)],
  ['two bootstrap keys', 'error bootstrap-ambiguous', fatal('found multiple bootstrap keys in storage')],
  ['a database on its own mount', 'error data-is-mount', restoring(`rename ${DB}/etcd ${DB}/etcd-old-1: device or resource busy`)],
  ['a restore on a new host', 'error file-unusable', restoring(`rename ${DB}/etcd ${DB}/etcd-old-1: no such file or directory`)],
  ['a join to a server on SQLite', 'error join-target-without-etcd', fatal('https://192.0.2.1:6443/v1-k3s/server-bootstrap: 400 Bad Request')],
  ['the same, seen from that server', 'error join-target-without-etcd', logrus('error', 'Sending HTTP/1.1 400 response to 192.0.2.2:58600: etcd disabled')],
  ['the same, old releases', 'warning join-refused', fatal('https://192.0.2.1:6443/v1-k3s/server-bootstrap: 401 Unauthorized')],
  ['a load balancer that sends a joiner to itself', 'warning join-asks-itself', info('Managed etcd cluster not yet initialized'), logrus('warning', 'Failed to get etcd MemberList for 192.0.2.9:44500: context deadline exceeded'), WAITING, WAITING],
  ['a removed member that still runs', 'warning removed-member-calls', zap('warn', 'rejected Raft message from removed member')],
  ['a peer that does not answer', 'warning peer-unreachable', zap('warn', 'failed to get version', { error: 'Get "https://192.0.2.2:2380/version": dial tcp 192.0.2.2:2380: i/o timeout' })],
  ['an empty key file', 'error credentials-damaged', fatal('tls: failed to find any PEM data in key input')],
  ['a key rotation out of step', 'warning key-rotation-refused', logrus('error', 'secret-encrypt error ID 1: hash does not match between cp-1 and cp-2')],
  ['tokens from before a restore', 'warning stale-tokens', ...thrice(klog('E', '"Unable to authenticate the request" err="invalid bearer token"'))],
  ['a certificate near its end', 'warning certificate-expiring', info('client-admin.crt: certificate CN=admin will expire within 90 days')],
  ['a save on SQLite, old releases', 'warning save-refused', 'FATA[0000] see server log for details: Unauthorized'],
  ['a save on SQLite', 'error sqlite-datastore', 'FATA[0000] see server log for details: etcd datastore disabled'],
  ['a save that outlasts its command', 'warning save-timed-out', 'FATA[0010] see server log for details: Post "https://127.0.0.1:6443/db/snapshot": context deadline exceeded'],
  ['a snapshot without its resource', 'error snapshot-unrecorded', logrus('warning', 'Failed to sync ETCDSnapshotFile: metadata.name: Invalid value')],
  ['retention that fails', 'error prune-failed', logrus('warning', 'Failed to apply s3 snapshot retention policy: Access Denied')],
  ['no etcd machine left, under Rancher', 'error rancher-lost-etcd', '[INFO] rkecontrolplane was already initialized but no etcd machines exist that have plans'],
  ['probes that fail, under Rancher', 'warning probes-failing', '[INFO] configuring bootstrap node(s) cp-1: waiting for probes: kube-controller-manager, kube-scheduler'],
  ['a finished reset, logged as an error', 'info reset-finished', logrus('error', 'Shutdown request received: "Managed etcd cluster membership has been reset, restart without --cluster-reset flag now."')],
  ['a finished reset, old wording', 'info reset-finished', info('Etcd is running, restart without --cluster-reset flag now.')],
];

const coloured = (line: string) => `\x1b[31m${line.slice(0, 4)}\x1b[0m${line.slice(4)}`;
const FORMATS: Record<string, (line: string) => string> = {
  bare: (line) => line,
  journal: (line) => `Mar 01 10:00:00 cp-1 rke2[812]: ${line}`,
  'journal with ISO times': (line) => `2026-03-01T10:00:00+0000 cp-1 rke2[812]: ${line}`,
  'journal as JSON': (line) => JSON.stringify({ __CURSOR: 's=1', MESSAGE: line, _PID: '812' }),
  'journal as JSON bytes': (line) => JSON.stringify({ MESSAGE: [...Buffer.from(coloured(line))] }),
  'pod log': (line) => `2026-03-01T10:00:00.123456789Z stderr F ${line}`,
  Docker: (line) => JSON.stringify({ log: `${line}\n`, stream: 'stderr' }),
  'colours and CRLF': (line) => `${coloured(line)}\r`,
  Markdown: (line) => `> ${line}`,
};

describe.each(FAULTS)('%s', (_, first, ...log) => {
  test('is recognised in every format', () => {
    for (const [name, format] of Object.entries(FORMATS)) {
      const lines = log.map((line) => (line === '^C' ? line : format(line)));
      const [found] = new LogReader().write(`\`\`\`\n${lines.join('\n')}\n\`\`\`\n`).end().findings;
      expect(`${found?.severity} ${found?.code}`, name).toBe(first);
      expect(
        log.some((line) => found?.evidence.at(-1)?.includes(quotable(line).replace(/^\S+Z /, ''))),
        name,
      ).toBe(true);
    }
  });
});

const codes = [...new Set(SIGNATURES.map(({ code }) => code))];

test('every code has a sample above', () => {
  expect(codes.filter((code) => !FAULTS.some(([, first]) => first.endsWith(` ${code}`)))).toEqual([]);
});

test('the part of a remedy that a blocked run shows names no runbook', () => {
  const runbook = /restore-snapshot|recover-quorum|(replace|remove|add)-server|start-servers|reclaim-space/;
  expect(SIGNATURES.filter(({ remedy }) => runbook.test(remedy))).toEqual([]);
});

test("replacing a server cures only what is that server's own", () => {
  expect(codes.filter(isCuredByReplacing).sort()).toEqual([
    'cluster-id-mismatch',
    'credentials-newer',
    'database-damaged',
    'member-removed',
    'second-cluster',
  ]);
});
