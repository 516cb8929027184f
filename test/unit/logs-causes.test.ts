import { expect, test } from 'vitest';
import { COMPONENTS } from '../../core/logs/components.js';
import { LogReader } from '../../core/logs/index.js';
import { REASONS } from '../../core/logs/reasons.js';
import { chainOf } from '../../core/logs/chain.js';
import { klog, logrus, STARTING, UP, zap } from './support/logs.js';

const read = (...log: string[]) => new LogReader().write(log.join('\n')).end();
const brief = (...log: string[]) => read(...log).findings.map(({ severity, code }) => `${severity} ${code}`);
const words = (...log: string[]) =>
  read(...log)
    .findings.map(({ message, remedy }) => `${message}\n${remedy}`)
    .join('\n');

const info = (message: string) => logrus('info', message);
const fatal = (message: string) => logrus('fatal', message);
const thrice = (...log: string[]) => [...log, ...log, ...log];
const BUSY = Array.from({ length: 10 }, (_, n) => klog('I', `"Observed pod startup duration" pod="shop/web-${n}"`));
const WEBHOOK =
  'Internal error occurred: failed calling webhook "secrets.example.com": failed to call webhook: Post "https://hook.policy.svc:443/check": no endpoints available for service "hook"';
const NO_LEADER = zap('warn', 'failed to publish local member to cluster through raft');
const STALL = zap('warn', 'slow fdatasync', { took: '8.2s' });
const EXITED = 'systemd[1]: k3s.service: Main process exited, code=exited, status=1/FAILURE';
const BAD_MANIFEST = 'failed to process /srv/server/manifests/a.yaml: yaml: line 3: did not find expected key';
const S3 = 'Failed to check S3 bucket';

// prettier-ignore
const CHAINS: [code: string, says: string, chain: string][] = [
  ['webhook-failed', 'a webhook', 'failed to apply a policy: admission webhook "a.example.com" denied the request'],
  ['s3-unavailable', 'etcd-s3-proxy', `${S3}: Head "https://s3.example.com/b/": proxyconnect tcp: EOF`],
  ['s3-unavailable', 'etcd-s3-insecure', `${S3}: http: server gave HTTP response to HTTPS client`],
  ['s3-unavailable', 'no scheme or path', `${S3}: Endpoint url cannot have fully qualified paths.`],
  ['s3-unavailable', 'etcd-s3-region', `${S3}: 301 Moved Permanently`],
  ['s3-unavailable', 'etcd-s3-folder', `${S3}: The specified bucket does not exist`],
  ['s3-unavailable', 'timedatectl', `${S3}: The difference between the request time and the current time is too large.`],
  ['s3-unavailable', 'kube-system', `${S3}: failed to get config from etcd-s3-config-secret "a": not found`],
  ['s3-unavailable', 'bare name', 'The specified key does not exist.'],
  ['s3-unavailable', 'scheme and a host', 'proxy URL must include scheme and host'],
  ['s3-unavailable', 'S3 keys', 'Access Denied.'],
  ['image-pull-failed', 'by a proxy', 'failed to get image a/b:1: Get "https://r.example.com/v2/": 403 Forbidden'],
  ['host-unprepared', '/etc/hosts', 'stream server error: listen tcp: lookup cp-1: no such host'],
  ['host-unprepared', 'fapolicyd', 'fork/exec /opt/bin/kubelet: operation not permitted'],
  ['webhook-failed', 'refuses the write', 'admission webhook "a.example.com" denied the request: Unauthorized'],
  ['pod-network-failed', 'no pod range', 'flannel exited: node "a" pod cidr not assigned'],
  ['datastore-failed', 'has expired', 'creating storage endpoint: dial tcp 127.0.0.1:5432: x509: certificate has expired'],
  ['datastore-failed', 'credentials', 'creating storage endpoint: building kine: pq: password authentication failed for user "k3s"'],
  ['datastore-failed', 'no more connections', 'creating storage endpoint: Error 1040: Too many connections'],
  ['datastore-failed', 'nothing listens', 'creating storage endpoint: dial tcp 192.0.2.5:2379: connect: connection refused'],
  ['datastore-failed', 'quoting', 'creating storage endpoint: building kine: storage backend is not defined'],
  ['image-pull-failed', 'rate of requests', 'failed to pull image "a/b:1": 429 Too Many Requests'],
  ['image-pull-failed', 'has expired', 'failed to pull image: Head "https://r.example.com/v2/": x509: certificate has expired'],
  ['join-unreachable', 'pass TLS through', `CA cert validation failed: Get "https://127.0.0.1:6444/cacerts": x509: cannot validate certificate for 127.0.0.1 because it doesn't contain any IP SANs`],
  ['join-unreachable', 'tls-san', 'CA cert validation failed: Get "https://lb.example.com:6443/cacerts": x509: certificate is valid for cp-1, not lb.example.com'],
  ['join-unreachable', 'does not have', 'failed to retrieve configuration from server: https://cp-1:6443/v1-rke2/config: 404 Not Found'],
  ['cni-not-ready', 'CNI', 'Container runtime network not ready: cni plugin not initialized'],
  ['tunnel-failed', 'not ready to serve', 'error dialing backend: proxy error from 127.0.0.1:9345 while dialing 192.0.2.7:10250, code 502: 502 Bad Gateway'],
  ['manifest-failed', 'CRD is not installed', 'Failed to process config: no matches for kind "Ingress" in version "extensions/v1beta1"'],
  ['api-mismatch', 'last wrote the data', 'failed to decode /registry/a: no kind "A" is registered for version "v9"'],
  ['runtime-failed', 'disabled_plugins', 'validate service connection: unknown service runtime.v1.RuntimeService'],
  ['join-unreachable', 'a web page', "failed to retrieve configuration from server: invalid character '<' looking for beginning of value"],
  ['file-unusable', 'findmnt', 'chmod /srv/server/db: operation not supported'],
  ['pod-failing', 'keeps crashing', 'failed to StartContainer for web with CrashLoopBackOff'],
  ['pod-network-failed', 'a program is missing', 'kube-proxy exited: exec: "iptables": executable file not found in $PATH'],
  ['runtime-failed', 'empty or damaged', 'failed to start container runtime: unexpected end of JSON input'],
  ['kubelet-failed', 'something new', 'kubelet exited: failed to run Kubelet: something new'],
  ['node-unregistered', 'no Node', 'Unable to register node: nodes "a" is forbidden: node "b" is not allowed to modify node "a"'],
  ['controller-failed', 'race', 'cloud-controller-manager exited: configmaps "extension-apiserver-authentication" is forbidden: User "ccm" cannot get it'],
  ['etcd-unavailable', 'no route', 'etcd cluster join failed: dial tcp 192.0.2.1:2379: connect: no route to host'],
  ['etcd-unavailable', 'larger than', 'apiserver exited: failed to save: etcdserver: request is too large'],
  ['etcd-unavailable', 'in time', 'Get "https://127.0.0.1:6443/api": etcdserver: request timed out'],
  ['etcd-unavailable', 'has stopped', 'etcd stopped'],
  ['etcd-unavailable', 'steady leader', 'failed to save bootstrap data: etcdserver: leader changed'],
  ['etcd-slow', 'latency', 'the write took too long'],
  ['api-unavailable', 'closes the connection', 'failed to create crd: Post "https://127.0.0.1:6444/apis": unexpected EOF'],
  ['api-unavailable', 'no pod that is ready', 'apiserver exited: no endpoints available for service "a"'],
  ['network-failed', 'does not resolve', 'failed to read http config: dial tcp: lookup config.example.com on 192.0.2.53:53: i/o timeout'],
  ['network-failed', 'no answer', 'failed to read http config: dial tcp 192.0.2.9:80: i/o timeout'],
  ['certificate-untrusted', 'does not trust', 'Get "https://vault.example.com/": x509: certificate signed by unknown authority'],
  ['certificate-untrusted', 'rejects', 'failed to call home: remote error: tls: bad certificate'],
  ['host-unprepared', 'inotify', 'kubelet exited: inotify_add_watch /sys/fs/cgroup/a: no space left on device'],
  ['host-unprepared', 'container', 'kube-proxy exited: open /proc/sys/net/netfilter/nf_conntrack_max: read-only file system'],
  ['host-unprepared', 'kernel lacks', 'Failed to start cAdvisor inotify_init: function not implemented'],
  ['disk-full', 'df -h', 'preparing server: create probe file: not enough space to allocate 4096 bytes'],
  ['disk-failing', 'dmesg', 'containerd: mkdir /var/lib/rancher/k3s/agent/a: read-only file system'],
  ['setting-invalid', 'flannel-iface', 'flannel exited: route ip+net: no such network interface'],
  ['port-in-use', 'ss -ltnp', 'kubelet exited: listen tcp 0.0.0.0:10250: bind: address already in use'],
  ['out-of-memory', 'free -m', 'fork/exec /usr/bin/mount: cannot allocate memory'],
  ['file-unusable', 'denies it access', 'extracting data: mkdir /var/lib/rancher: permission denied'],
  ['file-unusable', 'missing', 'preparing server: open /etc/rancher/audit.yaml: no such file or directory'],
];

test.each(CHAINS)('a chain that no signature has gives %s, and says "%s"', (code, says, chain) => {
  for (const line of [fatal(chain), logrus('error', `Shutdown request received: ${JSON.stringify(chain)}`)]) {
    expect(read(STARTING, line)).toMatchObject({ troubled: true, findings: [{ code, evidence: [line] }] });
    expect(words(STARTING, line)).toContain(says);
  }
});

test('a manifest that is not YAML is named, and is no setting', () => {
  expect(brief(UP, logrus('error', BAD_MANIFEST))).toEqual(['warning manifest-failed']);
});

test('every component and every reason has a chain above', () => {
  const chains = [...CHAINS.map(([, , chain]) => chain), BAD_MANIFEST].map((chain) => chainOf(fatal(chain)));
  expect(COMPONENTS.filter((one) => !chains.some(({ component }) => component === one))).toEqual([]);
  expect(REASONS.filter((one) => !chains.some(({ reason }) => reason === one))).toEqual([]);
});

test('the innermost error is quoted without secrets', () => {
  const line = fatal(
    'creating storage endpoint: cannot use mysql://k3s:hunter2@tcp(db:3306)/k3s with password: hunter2',
  );
  expect(JSON.stringify(read(line))).toMatch(/datastore-failed.*\[secret\]/);
  expect(JSON.stringify(read(line))).not.toContain('hunter2');
});

test.each([
  [[logrus('error', `unable to verify password for node w-1: ${WEBHOOK}`)]],
  [[logrus('warning', `Node password validation failed for 'w-1': ${WEBHOOK}`)]],
  [
    [
      logrus('warning', `Failed to ensure node-password secret for node w-1: ${WEBHOOK}`),
      info('Waiting to retrieve agent configuration; server is not ready: Node password rejected, duplicate hostname'),
    ],
  ],
])("a webhook that blocks a node's password is named, with the way past it: %#", (log) => {
  expect(brief(...log)).toEqual(['error webhook-failed']);
  expect(words(...log)).toContain(`-p '{"webhooks":[{"name":"secrets.example.com","failurePolicy":"Ignore"}]}'`);
  expect(words(...log)).not.toMatch(/delete the Secret/i);
});

test("an agent's word alone is no reason to delete its password", () => {
  expect(words(info('Node password rejected, duplicate hostname'))).toMatch(/Only if that log says .*, delete/);
});

// prettier-ignore
test.each([
  ['a failing disk is not a damaged log', [zap('fatal', 'failed to read WAL', { error: 'read /db/etcd/member/wal/0.wal: input/output error' })], ['error disk-failing']],
  ["damage to etcd's log is etcd's, though containerd has just started", [info('starting containerd'), 'panic: walpb: crc mismatch'], ['error database-damaged']],
  ['the line that ends the process outranks a cause before it', [logrus('error', "unable to verify hash for node 'w-1': hash does not match"), fatal('flannel exited: operation not supported')], ['error host-unprepared', 'error node-password-rejected']],
  ['and so does one that nobody knows', [logrus('error', "unable to verify hash for node 'w-1': hash does not match"), fatal('something new')], ['error not-recognised', 'error node-password-rejected']],
  ['but not one that only names a component', [klog('E', 'invalid kernel flag: kernel/panic'), fatal('kubelet exited: exit status 1')], ['error host-unprepared', 'error kubelet-failed']],
  ['nor a timeout', [NO_LEADER, fatal('context deadline exceeded')], ['warning quorum-lost']],
  ["an earlier attempt's cause comes after the last one's symptom", [STARTING, fatal('--token is required'), STARTING, fatal('failed to get CA certs: EOF')], ['warning join-unreachable', 'error token-missing']],
  ['a crash straight after an error is its effect', [logrus('warning', 'Unable to initialize S3 client: Access Denied.'), 'panic: runtime error: invalid memory address'], ['error s3-unavailable', 'warning program-crashed']],
  ['a webhook that is down for want of quorum comes second', [klog('E', WEBHOOK), NO_LEADER], ['warning quorum-lost', 'warning webhook-failed']],
  ['an error with a reason says more than a wait', thrice(info('Waiting for etcd server to become available'), klog('E', 'failed to pull image "a": lookup r.example.com: no such host')), ['warning image-pull-failed', 'warning etcd-unavailable']],
  ['an error repeats to the end, at any level', [UP, ...thrice(info('failed to frob 17 widgets'), ...BUSY)], ['error not-recognised']],
  ['and so may what a healthy start logs for a while', thrice(zap('warn', 'rejected connection', { error: 'remote error: tls: bad certificate' })), ['warning etcd-unavailable']],
  ['or a slow answer', thrice(zap('warn', 'apply request took too long', { took: '140ms' })), ['warning etcd-slow']],
  ['a mention of the API server does not blame it', [UP, ...thrice(logrus('error', 'Failed to watch apiserver addresses: something new'))], ['error not-recognised']],
  ['a good start proves nothing if the last one died after it', [STARTING, UP, ...BUSY, fatal(WEBHOOK), STARTING, UP], ['error webhook-failed']],
  ['until it has lasted longer', [STARTING, UP, fatal(WEBHOOK), STARTING, UP, ...BUSY], ['info recovered']],
  ['a stray error blames nothing', [UP, klog('E', 'write tcp 192.0.2.1:6443->192.0.2.9:4000: write: broken pipe')], ['error not-recognised']],
  ['nor does an early one', [STARTING, logrus('error', 'failed to pull image "a": lookup r.example.com: no such host'), ...BUSY], ['error not-recognised']],
  ['but one that many callers meet to the end does', [STARTING, ...['pods', 'nodes', 'leases'].map((kind) => klog('E', `Get "https://127.0.0.1:6443/api/${kind}": connection refused`))], ['warning api-unavailable']],
  ['a refusal by nobody in particular blames nothing', [fatal('401 Unauthorized')], ['error not-recognised']],
  ['nor does a line that is cut before its cause', thrice(`${logrus('error', 'failed to retrieve configuration from server: Get').slice(0, -1)}>`), ['error not-recognised']],
  ['an error with no level ends the process that exits after it', [STARTING, 'containerd: fork/exec /opt/containerd: operation not permitted', EXITED], ['error host-unprepared']],
  ['a fatal line that wraps no error comes after a symptom', [zap('warn', 'failed to get cluster response'), fatal('etcd cluster join failed')], ['warning join-failed', 'warning etcd-unavailable']],
  ['old releases give the time of a slow request in seconds', thrice(klog('I', 'Trace[1]: "List etcd3" (total time: 1.8s):')), ['warning etcd-slow']],
  ['one slow request in an excerpt is not shown to be the only one', [klog('I', 'Trace[1]: "List etcd3" (total time: 1.8s):')], ['error not-recognised']],
  ['a long stall explains the exit after it', [UP, STALL, klog('E', 'Get "https://127.0.0.1:6444/api": timeout'), EXITED], ['warning etcd-slow']],
  ['but not a kill', [UP, klog('I', 'Trace[1]: "List etcd3" (total time: 9000ms):'), 'k3s.service: Main process exited, code=killed, status=9/KILL'], ['warning process-killed']],
  ['a denial by SELinux explains a wait', ['SELinux is preventing /usr/bin/etcd from write access on the file db.', ...thrice(info('Waiting for etcd server to become available'))], ['warning host-unprepared', 'warning etcd-unavailable']],
  ['a setting that is gone ends a start', [fatal('the widget flag is deprecated. Use --gadget instead.')], ['error setting-invalid']],
  ['an unknown error in a restore does not blame etcd', [fatal('start managed database: unexpected EOF')], ['error not-recognised']],
  ['a flag that lacks a value ends a start', ['Error: [service-account-issuer is a required flag]'], ['error setting-invalid']],
  ['a start that does not end is not healthy', [STARTING, info('Reconciling bootstrap data between datastore and disk')], ['error not-ready']],
])('%s', (_, log, expected) => {
  expect(brief(...log)).toEqual(expected);
  expect(read(...log).troubled).toBe(expected[0] !== 'info recovered');
});

// prettier-ignore
test.each([
  ["a controller's error, with all well since", [klog('E', 'Get "https://127.0.0.1:6443/api": dial tcp 127.0.0.1:6443: connect: connection refused'), ...BUSY]],
  ['errors that have stopped repeating', [...thrice(klog('E', 'cni plugin not initialized')), ...BUSY]],
  ['a symptom long ago', [NO_LEADER, ...Array<string[]>(150).fill(BUSY).flat()]],
  ['watches that fall behind a compaction', thrice(klog('W', 'watch chan error: etcdserver: mvcc: required revision has been compacted'))],
  ['a watch that a compaction has closed', thrice(logrus('error', 'Failed to watch apiserver addresses: could not convert event object to endpoint'))],
  ['a webhook that fails open', thrice(klog('W', 'Failed calling webhook, failing open a.example.com: failed calling webhook "a.example.com": EOF'))],
  ["kine's word for a compaction", thrice(logrus('error', 'error while range on /registry/pods/: revision has been compact'))],
  ['one slow request', [klog('I', 'Trace[1]: "List etcd3" (total time: 1.8s):')]],
  ['a list of flags', thrice(info('Running kubelet --fail-swap-on=false'))],
  ['an orderly stop', ['Stopping Lightweight Kubernetes...', fatal('leaderelection lost for k3s'), "k3s.service: Failed with result 'exit-code'.", 'Stopped Lightweight Kubernetes.']],
])('a server that is up has no trouble with %s', (_, log) => {
  expect(read(STARTING, UP, ...log)).toMatchObject({ troubled: false, findings: [{ severity: 'info' }] });
});

test('an unknown crash is quoted with the error before it', () => {
  const log = [logrus('error', 'the widget is gone'), 'panic: no widget'];
  expect(read(STARTING, ...log).findings).toMatchObject([{ code: 'not-recognised', evidence: log }]);
});

// prettier-ignore
test.each([
  ["the temporary etcd's port", [fatal('Failed to reconcile with temporary etcd: listen tcp 0.0.0.0:2381: bind: address already in use')], /etcd-expose-metrics/, /killall/],
  ['a 401 for the bootstrap data', [fatal('preparing server: https://cp-1:6443/v1-k3s/server-bootstrap: 401 Unauthorized')], /no embedded etcd/, /reset/],
  ["the API server's port as RKE2's join address", [fatal('preparing server: failed to get CA certs: https://cp-1:6443/cacerts: 401 Unauthorized')], /9345/, /server\/token/],
  ["a bucket's private CA", [logrus('error', 'Failed to record snapshots for cluster: Head "https://192.0.2.40:9000/b/": x509: certificate signed by unknown authority')], /etcd-s3-endpoint-ca/, /certificate rotate/],
  ['lapsed S3 credentials', [UP, logrus('warning', 'Failed to upload snapshot metadata to S3: Access Denied')], /instance role.*restart/, /etcd-s3-timeout/],
  ['a bare 401 after a call to S3', [info('Checking if S3 bucket b exists'), fatal('401 Unauthorized')], /S3 keys/, /token/],
  ["a registry's 401", [fatal('failed to pull image "a/b:1": 401 Unauthorized')], /auth in registries/, /token/],
  ["a registry's private CA", [fatal('failed to pull image "a/b:1": x509: certificate signed by unknown authority')], /ca_file/, /server\/tls/],
  ["a server's own supervisor", [logrus('error', 'failed to get CA certs: Get "https://127.0.0.1:9345/cacerts": EOF')], /own supervisor/, /join/],
  ['a damaged serving certificate', [logrus('error', 'dynamiclistener [::]:9345: failed to update cert with connection local address: EOF')], /dynamic-cert\.json/, /join/],
  ['a broken registries.yaml', [fatal('failed to load private registry configuration from /etc/r.yaml: yaml: line 3: bad')], /registries\.yaml/, /config\.yaml/],
  ['a bare error about registries.yaml', [info('Using private registry config file at /etc/r.yaml'), fatal('yaml: line 3: bad')], /registries\.yaml/, /config\.yaml/],
  ['a restore into a folder with files', [fatal('start managed database: data-dir "/db/etcd" not empty or could not be read')], /empty folder/, /2380/],
  ['two saves at once', [logrus('error', 'Failed to take etcd snapshot: could not rename /s/a.part to /s/a (rename /s/a.part /s/a: no such file or directory)')], /one at a time/, /data-dir/],
  ['a peer behind a proxy', ['health check for peer 2b3c could not connect: Forbidden'], /NO_PROXY/, /firewalled/],
  ["containerd's database", [info('starting containerd'), 'panic: invalid page type: 4: 10'], /Leave server\/db alone/, /replace-server/],
])('the advice for %s', (_, log, wanted, unwanted) => {
  expect(words(...log)).toMatch(wanted);
  expect(words(...log)).not.toMatch(unwanted);
});
