import type { FindingCode } from '../finding-codes.js';
import { WORDS } from './distros.js';
import { anyOf } from './log-line.js';
import type { ChainCode } from './signature.js';

/** What the innermost error of a chain means, whichever component met it. */
export interface Reason {
  shape: RegExp;
  means: string;
  check: string;
  /** What to check instead, by the code of the component that was called. */
  checkIn?: Partial<Record<FindingCode, string>>;
  /** The finding's code where the chain names no component. */
  code?: ChainCode;
  /** The fault is the host's or a setting's, whichever component the chain names. */
  isLocal?: true;
  /** It says only that something else does not work, and a line before it may say why. */
  isVague?: true;
}

/** Go's HTTP client reports a proxy's refusal by its status text alone, which no Kubernetes server does. */
export const PROXY_REFUSAL = anyOf(
  /proxyconnect |failed to do connect handshake|X-Squid-Error|Proxy Authentication Required/,
  /(?:Get|Post|Head|Put) \\*"?https:\/\/\S+: (?:Forbidden|Service Unavailable|Bad Gateway|Gateway Time-?out)(?![\w :])/,
  /(?:could not connect: |"error":")Forbidden(?![\w :])/,
);
export const PROXY_CHECK =
  "Look for HTTP_PROXY and HTTPS_PROXY in the unit's environment files. NO_PROXY must cover every node's address and name, the join address, and the pod and service ranges. Restart the service after a change.";

/** How PostgreSQL's and MySQL's drivers pass on an error of the database server. */
export const SQL_ANSWER = /\bpq: |SQLSTATE|\bError \d{1,4}( \(\w{5}\))?: /;

const OWN_NAME = 'Use a name that the certificate has, or add this one to tls-san on each server.';
const OWN_CAS = 'The log of the other side says why. Compare the CA files in server/tls on both, and their clocks.';
const S3_KEYS =
  "Check the S3 keys and the bucket's policy. With an instance role, check that the host gets its credentials, or give keys. If the role worked for some hours, the cached credentials have lapsed: restart the service, and install a later patch release.";

/** Of two that fit one error, the earlier counts. */
export const REASONS: Reason[] = [
  {
    // What follows is the webhook's own text, which may look like any other reason.
    shape: /admission webhook \S+ denied the request/,
    means: 'it was reached, and refuses the write',
    check: 'The line gives its reason: change the object, or the policy.',
  },
  {
    shape: PROXY_REFUSAL,
    means: 'an HTTP proxy is in the way, and does not pass the request on',
    check: PROXY_CHECK,
    checkIn: {
      's3-unavailable': 'Put the endpoint in NO_PROXY, or correct etcd-s3-proxy.',
      'image-pull-failed':
        "Check HTTPS_PROXY, CONTAINERD_HTTPS_PROXY and NO_PROXY in the unit's environment files, and that the proxy allows that registry.",
    },
    code: 'proxy-refused',
  },
  {
    shape: /too many open files|inotify.*no space left|inotify instance/i,
    means: "the host's limit on open files or inotify watches is reached",
    check: 'Raise fs.inotify.max_user_instances and max_user_watches, and check LimitNOFILE of the unit.',
    code: 'host-unprepared',
    isLocal: true,
  },
  {
    shape:
      /(\/sys\/fs\/cgroup|\/proc\/sys\/|\/dev\/kmsg)\S*: \w|cgroup.* (not mounted|not found|does not exist|missing)|missing controllers/i,
    means: "the host's cgroups or kernel files are missing or closed to it, as in an unprivileged container",
    check: 'Look at the path or the controller in the line, and at what the host or its container allows.',
    code: 'host-unprepared',
    isLocal: true,
  },
  {
    shape:
      /\b(chmod|l?chown|link|symlink|rename|flock|fallocate|sync|mkdir|open) \/\S+( \S+)?: (operation not supported|function not implemented)/,
    means: 'the file system cannot do that, as is common with network and shared folders',
    check: 'See with "findmnt -T" what the path in the line is on. The data directory needs a local file system.',
    code: 'file-unusable',
    isLocal: true,
  },
  {
    shape: anyOf(
      /function not implemented|(protocol|operation|family) not supported|: no such device$|Module \S+ not found/,
      /do you need to insmod|missing kernel module|kernel needs to be upgraded|Couldn't load (match|target)/,
    ),
    means: "the host's kernel lacks a feature or a module that is needed",
    check: `${WORDS.checkKernel.either} for that feature in the kernel's configuration. Load the module, or change the kernel.`,
    code: 'host-unprepared',
    isLocal: true,
  },
  {
    shape:
      /(?<!(?:cgroup|keyring).{0,200})(no space left on device|disk quota exceeded)|not enough space|or disk is full/i,
    means: 'a disk is full',
    check: 'Check "df -h" and "df -i" for the path in the line. Delete nothing in server/db/etcd.',
    code: 'disk-full',
    isLocal: true,
  },
  {
    shape: /input\/output error|read-only file system|structure needs cleaning/i,
    means: 'a file system fails, or is mounted read-only',
    check: 'Read "dmesg", and check the mount of the path in the line.',
    code: 'disk-failing',
    isLocal: true,
  },
  {
    shape:
      /(?<!connect: )cannot assign requested address|no such network interface|unable to find interface|no IPv[46] address found|interface \S+ (is not up|does not have)/i,
    means: 'the host does not have the address or the interface that it is set to use',
    check: 'Compare node-ip, bind-address and flannel-iface with "ip address". The interface may come up too late.',
    code: 'setting-invalid',
    isLocal: true,
  },
  {
    shape: /address already in use/i,
    means: 'another process holds its port',
    check: 'See what listens there with "ss -ltnp": often a second Kubernetes, or an agent unit beside the server.',
    code: 'port-in-use',
    isLocal: true,
  },
  {
    shape: /cannot allocate memory|out of memory/i,
    means: 'it did not get the memory that it asked for',
    check:
      'Check "free -m", and what else runs there. If the log names a size that no host has, suspect a damaged file or program instead.',
    code: 'out-of-memory',
    isLocal: true,
  },
  {
    shape: /listen tcp\d?: lookup /,
    means: 'the name that it is to listen on does not resolve',
    check: "Put that name, most often the host's own or localhost, in /etc/hosts.",
    code: 'host-unprepared',
    isLocal: true,
  },
  {
    shape: /no such host|server misbehaving|failure in name resolution|lookup \S+( on \S+)?: /i,
    means: 'its name does not resolve',
    check: 'Check the spelling, the DNS record and /etc/resolv.conf.',
    checkIn: {
      's3-unavailable':
        'etcd-s3-endpoint takes a host and port alone. If the name has the bucket in front, set etcd-s3-bucket-lookup-type to path.',
    },
    code: 'network-failed',
  },
  {
    shape: /signed by unknown authority|certificate is not trusted|unknown certificate authority/i,
    means: 'its certificate is from a CA that this side does not trust',
    check: 'See who issued it, with "openssl s_client -connect HOST:PORT".',
    checkIn: {
      's3-unavailable': 'Name the file of that CA in etcd-s3-endpoint-ca.',
      'image-pull-failed':
        "Name that CA as the registry's ca_file in registries.yaml, or add it to the host's trust store.",
      'datastore-failed': 'Name the file of that CA in datastore-cafile.',
      'webhook-failed': "Compare the caBundle in the webhook's configuration with the certificate that its pods serve.",
    },
    code: 'certificate-untrusted',
  },
  {
    // Every certificate that RKE2 or K3s serves has this address.
    shape: /certificate for 127\.0\.0\.1 because it doesn't contain any IP SANs/i,
    means: "the certificate at that address is not that of a cluster's server",
    check: 'See who answers, with "openssl s_client". A load balancer has to pass TLS through.',
    code: 'certificate-untrusted',
  },
  {
    shape: /certificate is (not )?valid for|doesn't contain any IP SANs|relies on legacy Common Name/i,
    means: 'its certificate does not have the name or address that was dialled',
    check: 'Use a name that the certificate has, or have one issued with this name.',
    checkIn: {
      'join-unreachable': OWN_NAME,
      'api-unavailable': OWN_NAME,
      's3-unavailable':
        'Use a name that the certificate has. If the bucket is in front of it, set etcd-s3-bucket-lookup-type to path.',
    },
    code: 'certificate-untrusted',
  },
  {
    shape: /certificate has expired|expired certificate/i,
    means: 'a certificate has expired, or a clock is wrong',
    check: 'Compare the dates in the line with "timedatectl".',
    code: 'certificate-expired',
  },
  {
    shape: /tls: (bad certificate|certificate required)|didn't provide a certificate|incompatible key usage/i,
    means: "one side rejects the other's certificate",
    check: 'The log of the other side says why. Check the client certificate that it is given, and both clocks.',
    checkIn: { 'etcd-unavailable': OWN_CAS, 'api-unavailable': OWN_CAS, 'join-unreachable': OWN_CAS },
    code: 'certificate-untrusted',
  },
  {
    shape: /gave HTTP response to HTTPS|does not look like a TLS handshake|HTTP request to an HTTPS/i,
    means: 'one side speaks TLS and the other plain HTTP',
    check: 'Check the scheme and the port. A load balancer must pass TCP through.',
    checkIn: {
      's3-unavailable': 'Set etcd-s3-insecure only for an endpoint that speaks plain HTTP.',
      'image-pull-failed':
        'For a registry that speaks plain HTTP, list it as an http:// endpoint under mirrors in registries.yaml.',
    },
    code: 'network-failed',
  },
  {
    shape: /Endpoint url cannot have|does not follow ip address or domain|Endpoint: .* too many colons/i,
    means: 'the endpoint is not a bare host name',
    check: 'Give etcd-s3-endpoint a host and port, with no scheme or path.',
    code: 's3-unavailable',
  },
  {
    shape:
      /authorization header is malformed|region \S+ is wrong|(S3|bucket).*Moved Permanently|using the specified endpoint/i,
    means: 'the bucket is in another region, or at another endpoint',
    check: 'Set etcd-s3-region and etcd-s3-endpoint to those of the bucket.',
    code: 's3-unavailable',
  },
  {
    shape: /bucket (\S+ )?does not exist|NoSuchBucket|bucket name (was not set|c)|specified bucket is not valid/i,
    means: 'no bucket has that name there',
    check: 'Check etcd-s3-bucket and the endpoint. A folder goes in etcd-s3-folder.',
    code: 's3-unavailable',
  },
  {
    shape: /specified key does not exist|NoSuchKey/,
    means: 'the bucket has no object of that name',
    check: 'List the bucket. Give the bare name of the snapshot, and its folder in etcd-s3-folder.',
    code: 's3-unavailable',
  },
  {
    shape: /etcd-s3-proxy|proxy URL must include|no certificates loaded from etcd-s3/,
    means: 'the value of etcd-s3-proxy or etcd-s3-endpoint-ca cannot be used',
    check: 'The proxy needs a scheme and a host, and the CA must be in PEM.',
    code: 's3-unavailable',
  },
  {
    shape: /difference between the request time|RequestTimeTooSkewed/i,
    means: "the host's clock is too far from the store's",
    check: 'Check "timedatectl".',
    code: 's3-unavailable',
  },
  {
    shape: /etcd-s3-config-secret|s3 configuration was not set/i,
    means: 'the S3 settings could not be read',
    check: 'The Secret that etcd-s3-config-secret names must be in kube-system, and any other S3 setting overrides it.',
    code: 's3-unavailable',
  },
  {
    shape:
      /Access Denied\.|AccessDenied|Access ?Key ?Id|signature we calculated|SignatureDoesNotMatch|provided token has expired|ExpiredToken/,
    means: 'the S3 credentials are refused, or lack a permission',
    check: S3_KEYS,
    code: 's3-unavailable',
  },
  {
    shape: /403 Forbidden/,
    means: 'the request is forbidden, by the other side or by a proxy on the way',
    check: 'See who answers, with "curl -v" from this host, before you change any credentials.',
    code: 'access-refused',
  },
  {
    shape: anyOf(
      /Access denied|token has expired|Unauthorized|not authorized|(password|user) authentication failed/,
      /provide credentials|no pg_hba\.conf entry|invalid username\/password|failed to get credentials/,
      /authorization failed|no basic auth credentials|authentication required/,
    ),
    means: 'the credentials are refused, or lack a permission',
    check: 'Check the credentials that this caller is given for that address.',
    checkIn: {
      's3-unavailable': S3_KEYS,
      'image-pull-failed': "Check the image's name, and that registry's auth in registries.yaml.",
      'datastore-failed':
        'Check the user and password in datastore-endpoint, and from which hosts the database admits them.',
      'join-unreachable': 'Compare the token with server/token on that server.',
      'api-unavailable':
        "Check the caller's kubeconfig or service account token: one from before a restore may no longer count.",
    },
    code: 'access-refused',
  },
  {
    shape: /no kind \S+ is registered|unknown group version/i,
    means: 'a file or a stored object has a kind or an apiVersion that this release does not know',
    check:
      'If the line names a file, correct its apiVersion: upgrades remove old ones. If it names a key under /registry, install the release that last wrote the data.',
    code: 'api-mismatch',
  },
  {
    shape: /no matches for kind/i,
    means: 'the cluster has no such kind at that apiVersion: an upgrade has removed it, or its CRD is not installed',
    check: 'Compare the line with "kubectl api-resources".',
    code: 'api-mismatch',
  },
  {
    shape: /unknown service runtime/i,
    means: 'the runtime does not offer that CRI: its CRI plugin is disabled or has failed to load, or it is too old',
    check: 'Look for "failed to load plugin" in containerd\'s log, and for disabled_plugins in its configuration.',
    code: 'runtime-failed',
  },
  {
    shape: /invalid character '<' looking for beginning/,
    means: 'a web page came in place of the answer, as from a proxy or from another service at that address',
    check: 'See who answers, with "curl -v" from this host.',
  },
  {
    shape:
      /404 (page )?Not Found|could not find the requested resource|manifest unknown|MANIFEST_UNKNOWN|resolve reference .* not found/i,
    means: 'what answers there does not have what was asked for',
    check: 'Check the name and the port, and what a load balancer leads to.',
    checkIn: {
      'image-pull-failed': 'Check that the registry or its mirror has that image and tag.',
      's3-unavailable': 'Check etcd-s3-endpoint, the bucket, the folder and the name of the snapshot.',
    },
  },
  {
    shape: /toomanyrequests|429 Too Many|SlowDown|reduce your request rate/i,
    means: 'the other side limits the rate of requests',
    check: 'Wait, or raise that limit.',
  },
  {
    shape: /no endpoints available for service|service \S+ not found/,
    means: 'its Service is gone, or has no pod that is ready',
    check: '',
  },
  {
    shape: /is forbidden: User/,
    means: 'the API server does not let that user do it',
    check:
      'During a start that is a race with the making of the default roles: start again, and install a later patch release. If it stays, check the role binding of that user.',
    code: 'access-refused',
  },
  {
    shape: /pod cidr not assigned/,
    means: 'the controller manager has given its Node no pod range',
    check: 'Check that the controller manager runs, and that cluster-cidr has room for another Node.',
  },
  {
    shape: /request is too large|larger than max/,
    means: 'an object or an answer is larger than etcd or its client allows',
    check: 'Find which from the chain, and make it smaller.',
  },
  {
    shape: /too many (connections|clients)|remaining connection slots/i,
    means: 'the database takes no more connections',
    check: 'Raise its limit, or lower that of the servers.',
  },
  {
    shape:
      /no route to host|network is unreachable|host is down|(tcp|udp)\d? \S+ \w+: (operation not permitted|permission denied)/i,
    means: 'there is no route to it, or a firewall rejects the connection',
    check: 'Check that the host is on, and firewalld or other rules on both sides.',
    code: 'network-failed',
  },
  {
    shape: /dial tcp \S+ (i\/o timeout|connect: connection timed out)/i,
    means: 'the connection gets no answer: the host is off, or a firewall drops it',
    check: 'Try that address and port from this host.',
    code: 'network-failed',
  },
  {
    shape: /executable file not found|exec format error|command not found|error while loading shared libraries/i,
    means: 'a program is missing, or is for another processor or system',
    check: 'Check that the program in the line is installed, and on the PATH of the unit.',
    code: 'host-unprepared',
  },
  {
    shape: /fork\/exec \S+: (permission denied|operation not permitted)/,
    means: 'the host forbids it to run a program',
    check: 'Look for a policy that covers the path in the line: fapolicyd, SELinux, AppArmor, or noexec on its mount.',
    code: 'host-unprepared',
    isLocal: true,
  },
  {
    shape: /(?<!etcdserver: )permission denied|operation not permitted/i,
    means: 'the host denies it access',
    check: 'Run it as root, and check the owner and mode of the path, noexec mounts, and SELinux ("ausearch -m avc").',
    code: 'file-unusable',
  },
  {
    shape: /connection (to the server \S+ was )?refused/i,
    means: 'nothing listens at that address',
    check: '',
    isVague: true,
  },
  {
    shape:
      /\b(open|l?stat|rename|mkdir|chdir|exec|symlink|readlink) \S*\/\S+( \S+)?: (no such file or directory|(not|is) a directory|file exists)/i,
    means: 'a file or folder is missing, or is of the wrong kind',
    check: 'Look at the path in the line, and at data-dir and its mount.',
    code: 'file-unusable',
  },
  {
    shape: /unexpected end of JSON|invalid character '|checkpoint is corrupted|gzip: invalid|magic number mismatch/i,
    means: 'a file or an answer is empty or damaged',
    check: 'Look at the file or the address that the chain names. A power cut or a full disk can leave a file empty.',
    code: 'file-unusable',
  },
  {
    shape: /\byaml: (line \d|unmarshal)|converting YAML to JSON/,
    means: 'a file is not valid YAML',
    check: 'Correct it at the place that the line names.',
    code: 'file-unusable',
  },
  {
    shape: /connection reset by peer|\bEOF\b|broken pipe/,
    means: 'the other side closes the connection',
    check: '',
    isVague: true,
  },
  {
    shape: /\b50[0234] [A-Z]|unable to handle the request|not ready|no (available )?endpoints/i,
    means: 'it is not ready to serve',
    check: '',
    isVague: true,
  },
  { shape: /(server|etcd) stopped/, means: 'it has stopped', check: 'The lines before it say why.', isVague: true },
  {
    shape: /leader changed|not supported for learner/,
    means: 'the member has no steady leader, or is still a learner',
    check: '',
    isVague: true,
  },
  {
    shape: /took too long/,
    means: 'etcd is slow to answer',
    check: 'Measure the latency of the disk under server/db, and see what else uses it. A restore does not help.',
    code: 'etcd-slow',
    isLocal: true,
    isVague: true,
  },
  {
    shape: /deadline exceeded|timed out|time-?out(?![=-])|context canceled/i,
    means: 'no answer came in time',
    check: '',
    checkIn: {
      's3-unavailable': 'Check the route and any proxy. For a large snapshot, raise etcd-s3-timeout.',
      'image-pull-failed':
        'If the way out is an HTTP proxy, the unit that pulls needs HTTPS_PROXY in its own environment.',
    },
    isVague: true,
  },
];
