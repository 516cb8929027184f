// Why a hop failed, in the same words whichever way it was tried.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { promisify } from 'node:util';
import ssh2 from 'ssh2';
import { ignoreCode } from '../../core/expected-errors.js';
import { error, Fault } from '../../core/finding.js';
import { lines } from '../../core/text.js';
import { faultOn, type ForwardFailure } from '../host.js';
import { readOrEmpty } from '../system-files.js';
import type { Hop } from './config.js';

export const labelOf = ({ isJump, alias, host, port }: Hop) =>
  `${isJump ? 'the jump host ' : ''}${alias.toLowerCase() === host.toLowerCase() ? alias : `${alias} at ${host}`} port ${port}`;

export function unreachable(hop: Hop, why: string, from?: Hop): Fault {
  const { node, isJump, usesProxyCommand } = hop;
  const way = from ? ` from ${labelOf(from)}` : usesProxyCommand ? ' through its ProxyCommand' : '';
  const fence = `make sure that it is off and stays off, and add --set fenced=${node}.`;
  const remedy = isJump
    ? `Fix the jump host, or the way to it. This says nothing about ${node} itself, so do not name it in "fenced".`
    : usesProxyCommand
      ? `Check the ProxyCommand with "ssh ${hop.alias}". If the fault is the host's, bring it back, or ${fence}`
      : `Bring it back, or ${fence}`;
  const details = isJump ? { node } : { node, inputs: { fenced: node } };
  return new Fault(error('unreachable', `SSH cannot reach ${labelOf(hop)}${way}: ${why}`, remedy, details), true);
}

export function cannotJump(from: Hop, to: Hop, { kind, why }: ForwardFailure): Fault {
  if (kind !== 'prohibited') return unreachable(to, why, from);
  const remedy = `Allow that in its sshd_config (AllowTcpForwarding, PermitOpen), or use "ProxyCommand ssh ${from.alias} nc %h %p" in place of the jump.`;
  return faultOn(to.node, 'no-forwarding', `${labelOf(from)} does not allow TCP forwarding to ${labelOf(to)}`, remedy);
}

export function untrusted(hop: Hop, isOnRecord: boolean, evidence: string[], isDirect: boolean): Fault {
  const { node, host, port, alias, hostKeyAlias, knownHostsFiles } = hop;
  const [file] = knownHostsFiles;
  const compare = `Compare that fingerprint with "ssh-keygen -lf" on the host's console`;
  const add =
    isDirect && !hostKeyAlias
      ? `add it: ssh-keyscan -p ${port} ${host} >> ${file}`
      : `add it to ${file}, as a first login to ${alias} with ssh does.`;
  const key = `the host key of ${labelOf(hop)}`;
  if (!isOnRecord)
    return faultOn(node, 'host-key-unknown', `${key} is not in ${file}`, `${compare}, then ${add}`, evidence);
  const remedy = `${compare}. Replace the entry only if the host was rebuilt.`;
  return faultOn(node, 'host-key-mismatch', `${key} is not the one in ${file}`, remedy, evidence);
}

/** The certificates that ssh would offer. */
export const certificatesOf = ({ certificates, keys, usualKeys }: Hop) => [
  ...certificates,
  ...[...keys, ...usualKeys].map((key) => `${key}-cert.pub`).filter((file) => existsSync(file)),
];

export async function loginRefused(hop: Hop, said: string[], passphrase?: string): Promise<Fault> {
  const locked = [...hop.keys, ...hop.usualKeys].flatMap((file) => whyLocked(file, passphrase));
  const certificates = await Promise.all(certificatesOf(hop).map(describeCertificate));
  const remedy =
    'Check ssh.user and ssh.identityFile in the cluster file. A key with a passphrase needs the SSH agent, or ssh.passphrase.';
  const message = `${labelOf(hop)} did not accept any key for user ${hop.user}`;
  return faultOn(hop.node, 'ssh-login', message, remedy, [...said, ...locked, ...certificates]);
}

function whyLocked(file: string, passphrase: string | undefined): string[] {
  const parsed = ssh2.utils.parseKey(readOrEmpty(file), passphrase);
  if (!(parsed instanceof Error) || !/passphrase/i.test(parsed.message)) return [];
  return [passphrase ? `ssh.passphrase does not open ${file}` : `${file} has a passphrase`];
}

/** A server does not say that a certificate has expired, or is for another user. */
async function describeCertificate(file: string): Promise<string> {
  // ssh-keygen exits with an error for a file that is no certificate, which the last line reports.
  const listing = await promisify(execFile)('ssh-keygen', ['-Lf', file]).catch(ignoreCode());
  const [, valid, principals] = /Valid: ([^\n]*)\s+Principals:(.*?)Critical Options/s.exec(listing?.stdout ?? '') ?? [];
  const names = lines(principals).map((name) => name.trim());
  return valid ? `${file} is valid ${valid}, for ${names.join(', ')}` : `${file} cannot be read as a certificate`;
}
