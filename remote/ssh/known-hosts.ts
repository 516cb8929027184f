// `ssh2` leaves the check of host keys to its caller.
import { createHash, createHmac } from 'node:crypto';
import { lines } from '../../core/text.js';
import { readOrEmpty } from '../system-files.js';
import type { Hop } from './config.js';

export const knownHostsName = (host: string, port: number) => (port === 22 ? host : `[${host}]:${port}`).toLowerCase();

/** The text of a hop's known_hosts files, and the name that it has there. */
export function recordsOf({ knownHostsFiles, hostKeyAlias, host, port }: Hop) {
  const text = knownHostsFiles.map(readOrEmpty).join('\n');
  return { text, name: hostKeyAlias?.toLowerCase() ?? knownHostsName(host, port) };
}

function entriesFor(text: string, name: string) {
  return lines(text).flatMap((line) => {
    const fields = line.trim().split(/\s+/);
    const tag = fields[0]?.startsWith('@') ? fields.shift() : undefined;
    const [patterns = '', type = '', key] = fields;
    return key && !patterns.startsWith('#') && matches(patterns, name) ? { tag, type, key } : [];
  });
}

/** The keys that a known_hosts file lists for a name. Certificate authorities are not among them. */
export const knownKeys = (text: string, name: string) =>
  entriesFor(text, name)
    .filter(({ tag }) => !tag || tag === '@revoked')
    .map(({ tag, type, key }) => ({ type, key: Buffer.from(key, 'base64'), revoked: tag === '@revoked' }));

export const hasAuthority = (text: string, name: string) =>
  entriesFor(text.match(/^\s*@cert-authority.*/gm)?.join('\n') ?? '', name).length > 0;

function matches(patterns: string, name: string): boolean {
  const [, salt, hash] = /^\|1\|(.+)\|(.+)$/.exec(patterns) ?? [];
  if (salt) return createHmac('sha1', Buffer.from(salt, 'base64')).update(name).digest('base64') === hash;
  const fitting = patterns.split(',').filter((pattern) => {
    const source = pattern
      .replace(/^!/, '')
      .replace(/[^\w*?]/g, '\\$&')
      .replaceAll('*', '.*')
      .replaceAll('?', '.');
    return new RegExp(`^${source}$`, 'i').test(name);
  });
  return fitting.length > 0 && !fitting.some((pattern) => pattern.startsWith('!'));
}

export function isTrusted(known: ReturnType<typeof knownKeys>, offered: Buffer): boolean {
  const same = known.filter(({ key }) => key.equals(offered));
  return same.length > 0 && !same.some(({ revoked }) => revoked);
}

export const keyFingerprint = (key: Buffer) =>
  `SHA256:${createHash('sha256').update(key).digest('base64').replace(/=+$/, '')}`;
