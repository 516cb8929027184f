import { readFile } from 'node:fs/promises';
import { homedir, userInfo } from 'node:os';
import type { Duplex } from 'node:stream';
import { bulkhead } from 'cockatiel';
import ssh2, { type AnyAuthMethod, type Client, type ServerHostKeyAlgorithm } from 'ssh2';
import type { ClusterNode } from '../core/cluster/cluster-file.js';
import type { SshSettings } from '../core/cluster/ssh-settings.js';
import { error, Fault, messageOf } from '../core/finding.js';
import { isTrusted, keyFingerprint, knownHostsName, knownKeys } from './known-hosts.js';

const CONNECT_TIMEOUT_MS = 10_000;

/** Strongest first, with the type of key that each uses. */
const HOST_KEY_ALGORITHMS: [ServerHostKeyAlgorithm, string?][] = [
  ['ssh-ed25519'],
  ['ecdsa-sha2-nistp256'],
  ['ecdsa-sha2-nistp384'],
  ['ecdsa-sha2-nistp521'],
  ['rsa-sha2-512', 'ssh-rsa'],
  ['rsa-sha2-256', 'ssh-rsa'],
];

interface Hop {
  node: string;
  /** How messages name it. */
  label: string;
  host: string;
  port: number;
  user: string;
}

export const userOf = ({ ssh }: ClusterNode) => ssh.user ?? userInfo().username;

/** By default sshd drops new connections while ten have yet to log in. */
const jumpLogins = bulkhead(8, Infinity);

export async function connect(node: ClusterNode): Promise<Client> {
  const { name, host, ssh } = node;
  const port = ssh.port ?? 22;
  const target = { node: name, label: `${host} port ${port}`, host, port, user: userOf(node) };
  if (!ssh.jump) return login(target, ssh);

  const [, user = target.user, jumpHost = '', jumpPort = 22] = /^(?:(.*)@)?([^:]*)(?::(\d+))?$/.exec(ssh.jump) ?? [];
  const jump = await jumpLogins.execute(() =>
    login({ node: name, label: `the jump host ${jumpHost}`, host: jumpHost, port: Number(jumpPort), user }, ssh),
  );
  // The jump host may wait minutes for a host that is off.
  const timer = setTimeout(() => jump.destroy(), CONNECT_TIMEOUT_MS);
  try {
    const tunnel = await new Promise<Duplex>((resolve, reject) =>
      jump.forwardOut('127.0.0.1', 0, host, port, (failure, stream) =>
        failure
          ? reject(unreachable({ ...target, label: `${target.label} from the jump host` }, failure))
          : resolve(stream),
      ),
    ).finally(() => clearTimeout(timer));
    return (await login(target, ssh, tunnel)).once('close', () => jump.end());
  } catch (thrown) {
    jump.end();
    throw thrown;
  }
}

const unreachable = ({ node, label }: Hop, cause: Error) =>
  new Fault(
    error(
      'unreachable',
      `SSH cannot reach ${label}: ${cause.message || String((cause as NodeJS.ErrnoException).code)}`,
      `Bring it back, or make sure that it is off and stays off, and add --set fenced=${node}.`,
      { node },
    ),
    true,
  );

async function login(hop: Hop, ssh: SshSettings, sock?: Duplex): Promise<Client> {
  const { node, label, host, port, user } = hop;
  const files = ssh.knownHostsFile
    ? [ssh.knownHostsFile]
    : [`${homedir()}/.ssh/known_hosts`, '/etc/ssh/ssh_known_hosts'];
  const texts = await Promise.all(files.map((file) => readFile(file, 'utf8').catch(() => '')));
  const known = knownKeys(texts.join('\n'), knownHostsName(host, port));
  // Asking for a type of key that is not on record would look like a changed key.
  const isKnown = ([algorithm, type = algorithm]: (typeof HOST_KEY_ALGORITHMS)[number]) =>
    known.some((key) => key.type === type);
  const serverHostKey = HOST_KEY_ALGORITHMS.toSorted((a, b) => Number(isKnown(b)) - Number(isKnown(a))).map(
    ([name]) => name,
  );
  const authHandler = await authMethods(hop, ssh);
  let rejected: Buffer | undefined;

  const explain = (cause: Error & { level?: string }) => {
    if (rejected) {
      const evidence = [`it offered ${keyFingerprint(rejected)}`];
      const compare = `Compare that fingerprint with "ssh-keygen -lf" on the host's console`;
      return new Fault(
        known.length
          ? error(
              'host-key-mismatch',
              `the host key of ${label} is not the one in ${files[0]}`,
              `${compare}. Replace the entry only if the host was rebuilt.`,
              { node, evidence },
            )
          : error(
              'host-key-unknown',
              `the host key of ${label} is not in ${files[0]}`,
              `${compare}, then add it: ssh-keyscan -p ${port} ${host} >> ${files[0]}`,
              { node, evidence },
            ),
      );
    }
    if (cause.level !== 'client-authentication') return unreachable(hop, cause);
    const remedy =
      'Set ssh.user and ssh.identityFile in the cluster file. A key with a passphrase must be in the SSH agent.';
    return new Fault(error('ssh-login', `${label} did not accept any key for user ${user}`, remedy, { node }));
  };

  return new Promise((resolve, reject) => {
    const client = new ssh2.Client();
    client
      .on('ready', () => resolve(client.setNoDelay(true)))
      // A broken agent is reported as an error, and then the next method is tried.
      .on('error', (cause) => cause.level !== 'agent' && reject(explain(cause)))
      .on('close', () => reject(explain(new Error('it closed the connection'))))
      .connect({
        ...(sock ? { sock } : { host, port }),
        username: user,
        authHandler,
        algorithms: { serverHostKey },
        // Must not be async: ssh2 would take the promise for a yes.
        hostVerifier: (key: Buffer) => {
          rejected = isTrusted(known, key) ? undefined : key;
          return !rejected;
        },
        readyTimeout: CONNECT_TIMEOUT_MS,
        keepaliveInterval: 3000,
        keepaliveCountMax: 4,
      });
  });
}

async function authMethods({ node, user: username }: Hop, { identityFile }: SshSettings): Promise<AnyAuthMethod[]> {
  const usual = ['id_ed25519', 'id_ecdsa', 'id_rsa'].map((name) => `${homedir()}/.ssh/${name}`);
  const contents = identityFile
    ? [
        await readFile(identityFile).catch((thrown: unknown) => {
          const remedy = 'Correct ssh.identityFile in the cluster file.';
          throw new Fault(error('ssh-login', `cannot read the SSH key: ${messageOf(thrown)}`, remedy, { node }));
        }),
      ]
    : await Promise.all(usual.map((file) => readFile(file).catch(() => Buffer.alloc(0))));
  const keys = contents
    .filter((key) => {
      const parsed = ssh2.utils.parseKey(key);
      return !(parsed instanceof Error) && parsed.isPrivateKey();
    })
    .map((key): AnyAuthMethod => ({ type: 'publickey', username, key }));
  const socket = process.env.SSH_AUTH_SOCK;
  const agent: AnyAuthMethod[] = socket ? [{ type: 'agent', username, agent: socket }] : [];
  return identityFile ? [...keys, ...agent] : [...agent, ...keys];
}
