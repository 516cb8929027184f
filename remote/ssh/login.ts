import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { bulkhead, type BulkheadPolicy } from 'cockatiel';
import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { formatEndpoint } from '../../core/cluster/network.js';
import { Fault, findingsOf, messageOf } from '../../core/finding.js';
import type { SecretRef } from '../../core/secrets.js';
import { faultOn } from '../host.js';
import { hasAuthority, recordsOf } from './known-hosts.js';
import { noProgram, type Hop, type Route, type SshConfig } from './config.js';
import type { Connection } from './connection.js';
import { certificatesOf, unreachable } from './faults.js';
import { LibraryConnection } from './library.js';
import { ProgramConnection } from './program.js';

/** A hop has been dialled, or its sshd has said its first line. Between the two, the login only waits. */
export type LoginStage = 'dialled' | 'greeted';

/** What logins need besides the node's own settings. */
export interface Credentials {
  config: SshConfig;
  secret(ref: SecretRef): Promise<string>;
  onLogin?(this: void, stage: LoginStage): void;
}

const jumpLogins = new Map<string, BulkheadPolicy>();

/** By default sshd drops new connections while ten have yet to log in. A dead jump host holds up only its own. */
function loginsTo(jump: Hop): BulkheadPolicy {
  const logins = jumpLogins.get(formatEndpoint(jump)) ?? bulkhead(8, Infinity);
  jumpLogins.set(formatEndpoint(jump), logins);
  return logins;
}

/** Logs in by the ssh2 library where that will do, and otherwise by the ssh program. */
export async function logIn(node: ClusterNode, credentials: Credentials): Promise<Connection> {
  const { name, ssh } = node;
  const { config, onLogin } = credentials;
  const greeted = () => onLogin?.('greeted');
  const route = await config.route(node);
  await requireFile(node, 'identityFile', 'key');
  await requireFile(node, 'certificateFile', 'certificate');

  const byProgram = async () => {
    const passphrase = ssh.passphrase && (await credentials.secret(ssh.passphrase));
    return along<ProgramConnection>(route, onLogin, (hop, via) =>
      ProgramConnection.open(hop, greeted, via, passphrase),
    );
  };
  const byLibrary = () =>
    along<LibraryConnection>(route, onLogin, (hop, via) => LibraryConnection.open(hop, greeted, via));
  const codeOf = (thrown: unknown) => findingsOf(thrown)[0]?.code ?? '';

  const [need] = route.flatMap(({ needsProgram }) => needsProgram);
  if (need && !(await config.hasProgram())) throw noProgram(name, `for ${need}`);
  if (need) return byProgram();

  const hints = await Promise.all(route.map((hop) => suitsProgram(hop, config)));
  if (hints.includes(true) && (await config.hasProgram()))
    return byProgram().catch(async (thrown: unknown) => {
      // ssh ignores a key file that others can read, and may use up its tries on the agent's keys.
      if (!/^ssh-(login|config)/.test(codeOf(thrown))) throw thrown;
      return byLibrary().catch((second: unknown) => {
        throw second instanceof Fault ? thrown : second;
      });
    });
  return byLibrary().catch(async (thrown: unknown) => {
    // OpenSSH knows more kinds of key, algorithm and known_hosts entry.
    if (/^(ssh-login|host-key)/.test(codeOf(thrown)) && (await config.hasProgram())) return byProgram();
    throw thrown;
  });
}

/** Whether the library would probably be refused. Servers count failed logins, so it is better not to try. */
async function suitsProgram(hop: Hop, config: SshConfig): Promise<boolean> {
  const { keys, agent } = hop;
  const { text, name } = recordsOf(hop);
  return (
    certificatesOf(hop).length > 0 ||
    hasAuthority(text, name) ||
    keys.some((file) => /%|\$\{|\.pub$/.test(file)) ||
    (agent !== undefined && /^(sk-|\S+-cert-)/m.test(await config.agentKeys(agent)))
  );
}

/** Logs in to each hop through the one before it. When the last connection closes, so do the others. */
async function along<T extends Connection>(
  route: Route,
  onLogin: Credentials['onLogin'],
  open: (hop: Hop, via?: T) => Promise<T>,
  via?: T,
): Promise<T> {
  const [hop, next, ...later] = route;
  // A ProxyCommand is a program on this machine, which may be hard at work while nothing is heard.
  if (!hop.usesProxyCommand) onLogin?.('dialled');
  const opening = hop.isJump ? loginsTo(hop).execute(() => open(hop, via)) : open(hop, via);
  const connection = await opening.catch(async (thrown: unknown) => {
    // A jump host that hangs up looks like a silent host behind it. Only the end of its own connection tells them apart.
    const hasHungUp = via && (await Promise.race([via.closed.then(() => true), sleep(100, false)]));
    via?.end();
    throw hasHungUp ? unreachable(via.hop, 'it closed the connection') : thrown;
  });
  void connection.closed.then(() => via?.end());
  return next ? along([next, ...later], onLogin, open, connection) : connection;
}

/** ssh passes over a file that it cannot read, which would hide a typing mistake. */
async function requireFile({ name, ssh }: ClusterNode, key: 'identityFile' | 'certificateFile', what: string) {
  if (!ssh[key]) return;
  await readFile(ssh[key]).catch((thrown: unknown) => {
    const remedy = `Correct ssh.${key} in the cluster file.`;
    throw faultOn(name, 'ssh-login', `cannot read the SSH ${what}: ${messageOf(thrown)}`, remedy);
  });
}
