import { WORDS } from './distros.js';
import { OF_A_POD } from './log-line.js';
import { cause } from './signature.js';

const WHERE = 'It may be in config.yaml, a drop-in, or the unit. The data is not at fault, so reset and wipe nothing.';
const NOT_YAML = ['yaml: line ', 'yaml: unmarshal'];

/** Settings that a program refuses, or that do not fit the host or the data. */
export const SETTINGS = [
  cause('setting-invalid', {
    patterns: [
      {
        phrases: [
          'loading audit policy file',
          'initializing audit webhook',
          'admission control configuration from',
          'failed to read plugin config',
          "couldn't init admission plugin",
          'egress selector config',
          'failed to read tracing config',
          'invalid authentication config',
          'failed to load kubelet config file',
        ],
        unless: /level=info|INFO\[|I\d{4} \d\d:/,
      },
    ],
    subject:
      /(audit policy|audit webhook|admission|egress selector|tracing|authentication|kubelet)(?= (?:file|plugin|con)|:)/,
    addsReason: true,
    message: 'the SUBJECT configuration file cannot be used, so the program that reads it exits',
    remedy: `Correct that file, or the argument that names it. ${WORDS.mount.either} The data is not at fault, so reset and wipe nothing.`,
    endedBy: ['api', 'reset'],
  }),
  cause('setting-invalid', {
    patterns: [{ phrases: ['Unit configuration has fatal error', 'has a bad unit file setting'], with: /k3s|rke2/ }],
    message: "systemd cannot parse the service's unit",
    remedy: '"systemd-analyze verify" on the unit names the line. Correct it, and run "systemctl daemon-reload".',
    endedBy: ['starting'],
  }),
  cause('setting-invalid', {
    // etcd logs this as a warning, and exits: server/etcdmain/etcd.go.
    patterns: [
      { phrases: ['failed to verify flags', 'error verifying flags'], unless: /permission denied|no such file/ },
      'Go struct field configYAML',
      '--election-timeout[',
      '--heartbeat-interval must',
      'unknown auto-compaction-mode',
      'error parsing CompactionRetention',
      'expected IP in URL for binding',
      'KeyFile and CertFile are not presented',
    ],
    message: 'etcd refuses one of its settings, and exits at each start',
    remedy: `Correct or remove the etcd-arg that the line names, and restart. If it wants text where it got a number, give the value a unit, such as "1h". ${WHERE}`,
    endedBy: ['started', 'serving', 'reset'],
  }),
  cause('setting-invalid', {
    patterns: [
      {
        phrases: [
          'flag provided but not defined',
          'unknown flag: -',
          'unknown shorthand flag',
          'bad flag syntax',
          'flag needs an argument',
        ],
        unless: OF_A_POD,
      },
      'unrecognized feature gate',
      'cannot set feature gate',
      'unknown admission plugin',
      'is a required flag',
      { phrases: ['admission-plugins plugin'], with: /is unknown/ },
      { phrases: ['Error: --', 'Error: [--'], fatal: true },
      'failed to validate kubelet flags',
      'failed to validate kubelet configuration',
      {
        phrases: ['invalid argument ', 'invalid value ', 'invalid boolean value'],
        with: /" for \\*"?(flag )?-/,
        unless: OF_A_POD,
      },
    ],
    message: 'a program does not know a flag or its value, as happens when an upgrade has removed it',
    remedy: `Correct or remove the flag that the line names: look in kubelet-arg, kube-apiserver-arg and the like too. ${WHERE}`,
    endedBy: ['started', 'reset'],
  }),
  cause('setting-invalid', {
    patterns: [
      {
        phrases: ['is deprecated', 'been deprecated', 'no longer supported', 'has been removed', 'was removed in'],
        with: /\b(flag|option|backend|setting)\b|--[a-z]/i,
        fatal: true,
      },
    ],
    message: 'this release no longer takes a setting that an earlier one did',
    remedy: `Replace or remove it, as the line says. ${WHERE}`,
    endedBy: ['started', 'reset'],
  }),
  cause('setting-invalid', {
    patterns: [
      { phrases: NOT_YAML, with: /private registry config|registries\.yaml/ },
      { phrases: NOT_YAML, fatal: true, after: ['registries', 250] },
    ],
    message: 'registries.yaml cannot be parsed',
    remedy: 'Correct that file at the place that the line names. The data is not at fault, so reset and wipe nothing.',
    endedBy: ['started', 'reset'],
  }),
  cause('api-mismatch', {
    patterns: ['incompatible down-level server detected'],
    message: 'this node is of a newer release than the server that it joins',
    remedy: 'Upgrade the servers first, or install their release here.',
    endedBy: ['started'],
  }),
  cause('setting-invalid', {
    patterns: [
      { phrases: ['invalid flag use'], unless: /--cluster-reset required/ },
      'must share the same IP version',
      '--server is required',
      'only https:// URLs are supported',
      'invalid value provided for --',
      'must be true when using --profile',
      'Invalid server url, failed to parse',
      'embedded registry mirror requires',
      '--cloud-provider-config requires',
      "can't set node-external-ip while",
      'incorrectly formatted control',
      'invalid control plane probe config',
      'multus must be used alongside',
      'if multus is the first value',
      'unsupported CNI ',
      {
        phrases: ['invalid ', 'failed to parse ', 'failed to validate ', 'cannot configure '],
        with: /(invalid|parse|validate|configure) (--|cluster-(cidr|dns)|service-cidr|node-(external-)?ip|ip format|tls-|port range|egress|server url|config location|system-default|node taints|unknown flannel|IPv4)/i,
        fatal: true,
      },
      {
        phrases: [...NOT_YAML, 'converting YAML to JSON', 'must be greater than', 'Invalid value '],
        // The API server refuses an object in the same words.
        unless: /" is invalid: |encryption provider/,
        fatal: true,
      },
    ],
    message: 'the server refuses a setting, or cannot parse a file of settings',
    remedy: `Correct what the line names. ${WHERE}`,
    endedBy: ['started', 'reset'],
  }),
  cause('setting-invalid', {
    patterns: [
      "couldn't find local name",
      '--initial-cluster has ',
      '--initial-advertise-peer-urls has ',
      { phrases: ['has duplicate url'], with: /cluster/ },
    ],
    message: "etcd's own name or peer address does not fit the member list that it is started with",
    remedy:
      'Compare the two in the line with node-ip, and with any name or address in etcd-arg. The data is not at fault.',
    endedBy: ['started', 'serving', 'reset'],
  }),
  cause('setting-invalid', {
    patterns: [
      'is out the range of cluster cidr',
      'is not within the service CIDR',
      { phrases: ['in the flannel net config'], with: /PodCIDR/ },
    ],
    message: 'cluster-cidr or service-cidr is not the range that the Nodes and Services in the datastore were given',
    remedy: 'Put back the range that the cluster was made with. A restore needs that of the snapshot.',
    endedBy: ['started', 'reset'],
  }),
  cause('address-changed', {
    patterns: ['failed to find interface with specified node ip', "not found in the host's network interfaces"],
    message:
      "the Node's address is on none of this host's interfaces, as after a change of address or a restore elsewhere",
    remedy:
      'Compare node-ip and the address of the Node with "ip address". If only the Node is out of date, start once with disable-network-policy, so that the kubelet can correct it.',
    endedBy: ['started', 'reset'],
  }),
];
