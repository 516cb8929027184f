import { expect, test } from 'vitest';
import { COMPONENTS } from '../../core/logs/components.js';
import { LogReader } from '../../core/logs/index.js';
import { SIGNATURES } from '../../core/logs/signatures.js';
import { klog, logrus, STARTING, UP, zap } from './support/logs.js';

const read = (...log: string[]) => new LogReader().write(log.join('\n')).end();
const brief = (...log: string[]) => read(...log).findings.map(({ severity, code }) => `${severity} ${code}`);

const info = (message: string) => logrus('info', message);
const fatal = (message: string) => logrus('fatal', message);
const systemd = (message: string) => `Mar 01 10:00:00 cp-1 systemd[1]: ${message}`;
const thrice = (line: string) => [line, line, line];
const QUIET = ['one', 'two', 'three', 'four'].map((name) => info(`Starting controller ${name}`));

const ended = (command: string, code: number) =>
  info(`[Applyinator] Command sh [-c ${command}] finished with err: <nil> and exit code: ${code}`);
const LIST = 'rke2 etcd-snapshot list';
const PLANNED = info('[K8s] updated plan secret fleet-default/a-machine-plan with feedback');
const NO_CERTIFICATE = logrus('error', 'error while appending ca cert to pool for probe kube-scheduler');
const OLD_POLICY =
  'Error: loading audit policy file: failed decoding: no kind "Policy" is registered for version "audit.k8s.io/v1beta1" in scheme "a": from file /etc/audit.yaml';
const POD = '"Error syncing pod, skipping" err="failed to StartContainer for web:';
const DEFRAGMENT = 'Failed to test data store connection: failed to defragment etcd database:';
const WEBHOOK = 'Internal error occurred: failed calling webhook "a.example.com": context deadline exceeded';

// prettier-ignore
test.each([
  ['an audit policy of a removed version', [OLD_POLICY], 'error setting-invalid', 'api-mismatch'],
  ['an admission file of a later version', [`Error: couldn't init admission plugin "PodSecurity": no kind "A" is registered for version "v9"`], 'error setting-invalid', 'api-mismatch'],
  ['an encryption file with a bad key', ['Error: error while parsing encryption provider configuration file "/a": secret: Invalid value "b"'], 'error file-unusable', 'setting-invalid'],
  ['a runtime without its CRI', [fatal('a: rpc error: unknown service runtime.v1.RuntimeService')], 'error runtime-failed', 'api-mismatch'],
  ['a 404 of the API server', [fatal('failed to create crd: the server could not find the requested resource')], 'error not-recognised', 'api-mismatch'],
  ['an object that the API server refuses', [fatal('Service "a" is invalid: spec.ports: Invalid value "b"')], 'error not-recognised', 'setting-invalid'],
  ['a log that cannot be read for want of memory', [zap('fatal', 'failed to read WAL, cannot be repaired', { error: 'cannot allocate memory' })], 'error out-of-memory', 'database-damaged'],
  ['a database that cannot be opened for want of files', [zap('fatal', 'failed to recover v3 backend from snapshot', { error: 'too many open files' })], 'error host-unprepared', 'database-damaged'],
  ['a nil pointer passed to bbolt', ['panic: runtime error: invalid memory address or nil pointer dereference', 'go.etcd.io/bbolt.(*Tx).Bucket(...)'], 'warning program-crashed', 'database-damaged'],
  ['a defragmentation on a failing disk', [info(`${DEFRAGMENT} write db.tmp: input/output error`)], 'warning disk-failing', 'defragment-failed'],
  ['a defragmentation without a leader', [info(`${DEFRAGMENT} etcdserver: no leader`)], 'warning quorum-lost', 'defragment-failed'],
  ["a database server's full disk", [fatal('creating storage endpoint: pq: could not extend file: No space left on device')], 'error datastore-failed', 'disk-full'],
  ["a database server's memory", [fatal('creating storage endpoint: pq: out of memory')], 'error datastore-failed', 'out-of-memory'],
  ["a pod's unknown flag", [klog('E', `${POD} unknown flag: --a"`), fatal('leaderelection lost for k3s')], 'warning lease-lost', 'setting-invalid'],
  ["a Secret's broken key", [klog('E', 'cannot use secret shop/web: tls: private key does not match public key')], 'error not-recognised', 'credentials-damaged'],
  ["another unit's missing program", [systemd('backup.service: Main process exited, code=exited, status=203/EXEC'), fatal('leaderelection lost for k3s')], 'warning lease-lost', 'host-unprepared'],
  ["a container's memory limit", [systemd("cri-containerd-0a.scope: Failed with result 'oom-kill'."), fatal('leaderelection lost for k3s')], 'warning lease-lost', 'out-of-memory'],
  ['a step that fails after the check of nm-cloud-setup has passed', ['+ systemctl is-enabled --quiet nm-cloud-setup.service', 'Failed to get unit file state for nm-cloud-setup.service', 'k3s.service: Control process exited, code=exited status=1'], 'error not-recognised', 'host-unprepared'],
  ['a connection that a firewall forbids', [fatal('dial tcp 192.0.2.9:80: connect: operation not permitted')], 'error network-failed', 'file-unusable'],
  ['a connection with no port left', [fatal('dial tcp 192.0.2.9:80: connect: cannot assign requested address')], 'error not-recognised', 'setting-invalid'],
  ['requests that wait for a webhook', [...thrice(klog('I', 'Trace[1]: "Create" url:/api/v1/secrets (total time: 10001ms):')), klog('E', WEBHOOK)], 'warning webhook-failed', 'etcd-slow'],
  ['an answer that cannot be parsed', [fatal('etcd cluster join failed: unexpected end of JSON input')], 'error etcd-unavailable', 'file-unusable'],
  ['the files that a probe lacks', [logrus('error', 'error loading CA cert for probe (etcd) /a/b.crt: open /a/b.crt: no such file or directory')], 'warning probes-failing', 'file-unusable'],
])('%s is not taken for what it looks like', (_, log, first, lookalike) => {
  expect(brief(...log)[0]).toBe(first);
  expect(read(...log).findings.map(({ code }) => code)).not.toContain(lookalike);
});

test('an image that cannot be unpacked is not said to be out of reach', () => {
  const [found] = read(fatal('failed to extract runtime image: open /srv/data/bin/runc: text file busy')).findings;
  expect(found?.message).toContain('unpacked');
  expect(found?.remedy).not.toContain('proxy');
});

test('an outdated audit policy is mended in its file', () => {
  expect(read(OLD_POLICY).findings).toMatchObject([
    {
      message: expect.stringMatching(/audit policy.*apiVersion/),
      remedy: expect.stringContaining('correct its apiVersion'),
    },
  ]);
});

test("an expired certificate of a caller is not said to be the cluster's", () => {
  const line = zap('warn', 'rejected connection', {
    'remote-addr': '127.0.0.1:4000',
    error: 'x509: certificate has expired',
  });
  expect(brief(line)).toEqual(['warning certificate-expired']);
});

// prettier-ignore
test.each([
  ['a command that is not found', 'warning plan-failed', ended(LIST, 127), PLANNED],
  ['a command that fails', 'warning plan-failed', ended(LIST, 1), PLANNED],
  ['a command that cannot be waited for', 'warning plan-failed', ended(LIST, -1)],
  ['a command that fails while another succeeds', 'warning plan-failed', ended('run.sh', 1), ended(LIST, 1), ended(LIST, 0)],
  ['a command that fails again', 'warning plan-failed', ended(LIST, 1), ended(LIST, 0), ended(LIST, 1)],
  ["Rancher's word for that", 'warning plan-failed', '[INFO] custom-1: error applying plan -- check rancher-system-agent.service logs'],
  ['an agent that never calls', 'warning rancher-unreachable', '[INFO] waiting for cluster agent to connect'],
  ["RKE2's kubelet", 'warning kubelet-failed', logrus('error', 'Kubelet exited: exit status 1')],
  ['an error on which the kubelet exits', 'error kubelet-failed', klog('E', '"Failed to start ContainerManager" err="something new"')],
  ['a runtime that hangs', 'warning runtime-failed', UP, klog('I', '"Node became not ready" message="PLEG is not healthy: pleg was last seen active 4m ago"')],
  ["containerd's CRI plugin", 'error runtime-failed', logrus('warning', 'failed to load plugin io.containerd.grpc.v1.cri')],
  ['a lease that is not renewed', 'warning lease-lost', klog('I', 'failed to renew lease kube-system/a: context deadline exceeded')],
  ['a file system that goes read-only', 'warning disk-failing', 'kernel: EXT4-fs (sda1): Remounting filesystem read-only'],
  ['a hung task', 'warning disk-failing', 'kernel: INFO: task etcd:812 blocked for more than 120 seconds.'],
  ['a host out of memory', 'warning out-of-memory', 'kernel: Out of memory: Killed process 900 (java)'],
  ['a segmentation fault', 'warning program-crashed', 'kernel: k3s-server[812]: segfault at 0 ip 0 sp 0'],
  ['a mount that the unit needs', 'error host-unprepared', systemd('Dependency failed for Lightweight Kubernetes.')],
  ['a broken unit', 'error setting-invalid', systemd('k3s.service: Unit configuration has fatal error, unit will not be started.')],
  ['a step before the start', 'warning host-unprepared', systemd('k3s.service: start-pre operation timed out. Terminating.')],
  ['a unit that systemd gives up on', 'error not-recognised', systemd('k3s.service: Start request repeated too quickly.')],
  ["a failed unit's status", 'error not-recognised', '   Active: activating (auto-restart) (Result: exit-code) since Sun 2026-03-01'],
  ["a starting unit's status", 'error not-ready', '   Active: activating (start) since Sun 2026-03-01', '  Process: 800 ExecStartPre=/sbin/modprobe overlay (code=exited, status=0/SUCCESS)'],
  ["etcdctl's health check", 'warning etcd-unavailable', 'https://192.0.2.1:2379 is unhealthy: failed to commit proposal: context deadline exceeded'],
  ["any program's exit status", 'error not-recognised', info('hook done: exit status 3')],
  ["a shell's complaint", 'error not-recognised', '/usr/local/bin/k3s: cannot execute binary file: Exec format error'],
  ["kubectl's table", 'error not-recognised', 'cp-1   NotReady   control-plane   40m   v1.33.1'],
])('%s is trouble, though it is no error line or others follow', (_, first, ...log) => {
  expect(brief(...log, ...QUIET)[0]).toBe(first);
  expect(read(...log, ...QUIET).troubled).toBe(true);
});

// prettier-ignore
test.each([
  ['a stack trace', 'error not-recognised', ['main.run()', '\t/src/main.go:10 +0x1f']],
  ["a crash's registers", 'error not-recognised', ['rke2[812]: rip    0x52674a', 'rke2[812]: rflags 0x246']],
  ['a wait', 'error not-ready', [info('Waiting to retrieve kube-proxy configuration; server is not ready: /v1-rke2/readyz: 500')]],
  ['servers that all refuse the tunnel', 'warning join-unreachable', ['Failed to connect to proxy', 'Remotedialer proxy error', 'Failed to connect to proxy'].map((what) => logrus('error', `${what}: dial tcp 192.0.2.1:9345: connect: connection refused`))],
])('an excerpt that ends in %s is trouble', (_, first, log) => {
  expect(brief(...log)).toEqual([first]);
  expect(read(...log).troubled).toBe(true);
});

// prettier-ignore
test.each([
  ['commands that succeed', [ended('run.sh', 0), ended(LIST, 0), PLANNED]],
  ['a first install under Rancher', [ended(LIST, 127), NO_CERTIFICATE, ended('cat name', 1), NO_CERTIFICATE, ended('cat name', 0), ended(LIST, 0), PLANNED]],
  ['a plan that succeeds at the second try', [ended('run.sh', 1), logrus('error', 'error executing instruction 0: <nil>'), ended('run.sh', 0), PLANNED]],
  ["containerd's plugins for other file systems", [logrus('warning', 'failed to load plugin io.containerd.snapshotter.v1.devmapper'), info('skip loading plugin aufs: modprobe aufs failed: exit status 1: Module aufs not found')]],
  ["the kubelet's search for other runtimes", [klog('I', 'Registration of the crio container factory failed: no such file or directory')]],
  ['an empty drive', ['kernel: I/O error, dev sr0, sector 0', ...QUIET]],
  ["a pod's memory limit", ['kernel: Memory cgroup out of memory: Killed process 900 (java)', ...QUIET]],
  ["a pod's failed probe", [klog('I', '"Probe failed" output="Segmentation fault: exit status 139"'), ...QUIET]],
  ['a name that has the word "error"', [info('Checking if S3 bucket error-logs exists')]],
  ['a server that the load balancer takes back', [info('Server 192.0.2.1:6443@FAILED->RECOVERING from successful health check')]],
  ['a start that a failed command does not stop', [STARTING, info('modprobe: exit status 1'), UP]],
])('%s: no trouble', (_, log) => {
  expect(read(...log).troubled).toBe(false);
});

test("a fault of the host comes after the server's own symptom, and before a wait", () => {
  const disk = 'kernel: I/O error, dev sdc, sector 8';
  const waits = thrice(info('Waiting for etcd server to become available'));
  expect(brief(disk, zap('warn', 'failed to publish local member'))).toEqual([
    'warning quorum-lost',
    'warning disk-failing',
  ]);
  expect(brief(...waits, disk)).toEqual(['warning disk-failing', 'warning etcd-unavailable']);
});

test('a missing token file is not taken for a token', () => {
  const line = fatal('open /srv/server/token: no such file or directory');
  expect(read(line).findings).toMatchObject([{ code: 'file-unusable', evidence: [line] }]);
});

test('advice takes other servers for granted only where the fault needs several', () => {
  const advice = [
    ...SIGNATURES.map(({ code, remedy, next }) => ({ code, text: `${remedy} ${next}` })),
    ...COMPONENTS.map(({ code, remedy }) => ({ code, text: remedy })),
  ].filter(({ code }) => !['stuck-learner', 'join-failed', 'database-damaged'].includes(code));
  expect(
    advice.filter(({ text }) =>
      /\b(the others|the other (servers|members)|the rest have|across the servers)\b/.test(text),
    ),
  ).toEqual([]);
});
