import { WORDS } from './distros.js';
import { anyOf, OF_A_POD } from './log-line.js';
import { cause, hint, symptom } from './signature.js';

const OUT_OF_DATE = ['certificate has expired'];
const EARLY = /current time \S+ is before/;
/** Certificates that are not the cluster's own. */
const FOREIGN =
  /pull|image|registry|webhook|S3|bucket|helm|chart|oidc|cattle|storage endpoint|building kine|https:\/\/[a-z][\w-]*\.[\w.-]+(:443)?[/"\\]/i;
const OWN = /127\.0\.0\.1|localhost|\[::1\]|:(644[34]|9345|2379|2380)\b|CA cert/;
/** The line is about whoever has called, which may be a program that is no part of the cluster. */
const CALLER = /rejected connection|authenticate the request/;

const RENEW = `Check the clock first, and copy server/tls. A restart renews expired leaf certificates; if the error stays, move server/tls/dynamic-cert.json aside and delete the Secret ${WORDS.servingSecret.either}. Leave the CA files alone.`;

export const CREDENTIALS = [
  cause('credentials-newer', {
    patterns: ['newer than datastore', 'restart to be recreated from datastore'],
    message:
      "files in server/cred or server/tls differ from the datastore's copies and are newer, so the server will not start",
    remedy:
      'Copy server/token, server/cred and server/tls first, and check that the datastore is the one that you want: these may be the only copies of newer keys. Set "token" in the configuration, or a new one may be made up. Then move the named files aside, and restart.',
    endedBy: ['started', 'reset'],
    curedByReplacing: true,
  }),
  cause('token-missing', {
    patterns: [
      'please pass --token to complete',
      'token is required to join',
      '--token is required',
      'token must not be empty',
    ],
    message: 'no token is configured, and a restore or a join needs one',
    remedy:
      'Keep a copy of the token that it has. Then set "token" to the content of server/token on a server of the cluster, or in a backup. A restore needs the token of the snapshot\'s time, so do not make one up.',
    endedBy: ['started', 'reset'],
  }),
  cause('token-invalid', {
    patterns: [
      'must be in format K10',
      'failed to normalize token',
      'failed to normalize server token',
      'invalid token CA hash length',
      'invalid token format',
    ],
    message: 'the token does not have the form of a server token',
    remedy:
      'Copy it again from server/token on a server of the cluster, or in a backup. One made by "token create" joins only agents.',
    endedBy: ['started', 'reset'],
  }),
  cause('join-refused', {
    patterns: ['token CA hash does not match'],
    message: 'the token names another CA than the one that the join address serves',
    remedy:
      'Check that the address leads to the right cluster, and that its server has not started a new one. Only then copy server/token from it, and keep the old token for the snapshots of its time.',
    endedBy: ['started', 'joined'],
  }),
  symptom('join-refused', {
    patterns: ['server-bootstrap: 401'],
    message:
      "the server at the join address does not hand over the cluster's keys: the token is wrong or is an agent's, or that server has no embedded etcd",
    remedy:
      'Compare the token with server/token on that server. If it is the same, look for server/db/etcd there: a server on SQLite needs cluster-init before another can join it.',
    endedBy: ['started', 'joined'],
  }),
  symptom('join-refused', {
    patterns: [
      {
        phrases: ['not authorized', '401 Unauthorized', 'server-bootstrap: 403'],
        with: /configuration from server|preparing server|bootstrap (cluster )?data|v1-(k3s|rke2)\/(config|server-bootstrap)/,
        unless: /server-bootstrap: 401|\/cacerts/,
      },
    ],
    message:
      "the server at the join address turns this node away: most often the token is wrong, or is an agent's token on a server",
    remedy: 'Compare the token with server/token on that server. A restore brings back the token of its time.',
    endedBy: ['started', 'joined'],
  }),
  cause('encryption-mismatch', {
    patterns: [
      'identity transformer tried to read encrypted data',
      'no matching key was found for the provided',
      { phrases: ['no matching prefix found', 'invalid padding on input'], with: /transform|[Ss]ecret|decrypt/ },
      { phrases: ['unable to transform key'], unless: /kms|rpc error|timed out|deadline/i },
      { phrases: ['illegal base64 data at input'], with: /failed to list \*core\.Secret/ },
    ],
    message:
      'the API server cannot decrypt Secrets: its encryption setting or keys are not those that they were written with',
    remedy:
      'Copy server/cred/encryption-config.json from every server first. Delete no Secrets and rotate no keys. Give secrets-encryption the value that it had when they were written, in a reset too.',
    endedBy: ['reset'],
  }),
  cause('file-unusable', {
    patterns: ['encryption provider configuration file'],
    addsReason: true,
    message: 'the API server cannot use the file that has the keys for Secrets',
    remedy:
      'Copy server/cred first. Fix what the line names, or put that file back from a backup or from another server if there is one. New keys cannot read the stored Secrets.',
    endedBy: ['api', 'reset'],
  }),
  cause('node-password-rejected', {
    patterns: [
      {
        phrases: [
          'unable to verify hash for node',
          'unable to verify password for node',
          'password validation failed',
          'verify local node password',
        ],
        with: /does not match|validation failed for '[^']+', using passwd/,
      },
    ],
    message: "a node's /etc/rancher/node/password is not the one that the cluster holds for its name",
    remedy: `Check that no other live host has that name. Then delete the Secret ${WORDS.passwordSecret.either} in kube-system. Do not delete a server's Node instead: that removes its etcd member too.`,
    endedBy: ['started'],
  }),
  cause('node-password-rejected', {
    // Older servers answer 403 to any failure to store the password, and the agent says this of every 403.
    patterns: ['Node password rejected'],
    yieldsTo: 'webhook-failed',
    message:
      "the server turns away this node's password: most often /etc/rancher/node/password is not the one that the cluster holds for its name",
    remedy: `Read the server's log for this node, and check that no other live host has its name. Only if that log says "hash does not match", delete the Secret ${WORDS.passwordSecret.either} in kube-system. Do not delete a server's Node instead: that removes its etcd member too.`,
    endedBy: ['started'],
  }),
  cause('credentials-damaged', {
    patterns: [
      {
        phrases: [
          'private key does not match public key',
          'failed to find any PEM data',
          'does not contain a valid RSA',
          'does not contain any valid RSA',
          'x509: malformed certificate',
          'failed to parse private key',
        ],
        unless: anyOf(FOREIGN, OF_A_POD, /\bsecret\b|ingress/),
      },
    ],
    message:
      'a certificate or key file is empty or damaged, or does not fit its pair, as after a power cut or a full disk',
    remedy:
      'Copy server/tls and server/cred, and look for empty files there and in agent/. A leaf certificate that is moved aside with its key is made again at the next start. A CA file or service.key must be the same one: take it from a backup, or from another server if there is one.',
    endedBy: ['started', 'serving', 'reset'],
  }),
  cause('credentials-damaged', {
    // K3s keeps this certificate as JSON: tlsStorage in pkg/cluster/https.go.
    patterns: [
      {
        phrases: ['dynamiclistener'],
        with: /failed to update cert[^:]*: (invalid character|unexpected (end of JSON|EOF)|EOF|illegal base64)/,
      },
    ],
    message: "the supervisor's cached serving certificate cannot be read, as after a power cut or a full disk",
    remedy:
      'Move server/tls/dynamic-cert.json aside, and restart: it is made again. Leave the rest of server/tls alone.',
    endedBy: ['started'],
  }),
  symptom('key-rotation-refused', {
    patterns: [
      'hash does not match between',
      'missing annotation on node',
      'secret-encrypt error ID',
      { phrases: ['incorrect stage: ', 'invalid hash: '], with: /found on node/ },
    ],
    message:
      'a step of secrets-encrypt was refused: most often a server has not been restarted since the last step, or is at another stage',
    remedy:
      'Copy server/cred from every server. Run "secrets-encrypt status" on each, and read the log of the one that was asked. Restart each server, one at a time, before the next step.',
  }),
  symptom('stale-tokens', {
    patterns: [{ phrases: ['invalid bearer token', 'error in cryptographic primitive'], times: 3 }],
    message:
      'the API server rejects service account tokens, as when pods still hold those from before a restore or a change of service.key',
    remedy:
      'Restart those pods, CNI and DNS first. If it goes on, check the clocks, and that server/tls/service.key is the same as before and on any other servers.',
    endedBy: ['started'],
  }),
  cause('certificate-expired', {
    patterns: [{ phrases: OUT_OF_DATE, with: OWN, unless: anyOf(EARLY, FOREIGN, CALLER) }],
    message: "one of the cluster's certificates has expired, or a clock is wrong",
    remedy: RENEW,
    endedBy: ['started'],
  }),
  symptom('certificate-expired', {
    patterns: [
      { phrases: OUT_OF_DATE, unless: anyOf(EARLY, FOREIGN, OWN) },
      { phrases: OUT_OF_DATE, with: CALLER, unless: anyOf(EARLY, FOREIGN) },
      { phrases: [' expired at '], with: /\.crt: certificate/ },
    ],
    message:
      "a certificate has expired, or a clock is wrong; it may be a client's, such as an old kubeconfig's or an agent's",
    remedy: `Find whose it is by the date in the line. A copied kubeconfig has to be copied again. ${RENEW}`,
    endedBy: ['started'],
  }),
  symptom('clock-wrong', {
    patterns: [
      { phrases: OUT_OF_DATE, with: EARLY, unless: FOREIGN },
      "server time isn't set properly",
      'prober found high clock drift',
      'the clock difference against peer',
    ],
    message: "the hosts' clocks seem to disagree, or one was wrong when a certificate was made",
    remedy: 'Compare "timedatectl" on every host, and fix the time before you renew any certificate.',
    endedBy: ['started'],
  }),
  symptom('certificate-untrusted', {
    patterns: [
      {
        phrases: ['certificate signed by unknown authority'],
        with: anyOf(OWN, CALLER),
        unless: FOREIGN,
      },
    ],
    message:
      'a certificate is not from the CA that the other side trusts: one of them has files from before a restore or from another cluster, or a proxy is between them',
    remedy:
      'Copy server/tls, and compare its CA files with those of the caller and of any other servers. If they agree, "certificate rotate" with the service stopped renews the leaf certificates. Leave the CA files alone.',
    endedBy: ['started', 'reset'],
  }),
  hint('certificate-expiring', {
    patterns: [{ phrases: ['will expire within'], with: /certificate/ }],
    message: "one of the cluster's certificates expires soon",
    remedy: 'A restart renews leaf certificates. A CA needs "certificate rotate-ca".',
    endedBy: ['starting'],
  }),
];
