import { createHash } from 'node:crypto';

/** A server token: the password, and the CA hash that the `K10` form adds. */
export interface Token {
  password: string;
  caHash: string;
}

/** Parses a token from a file or a person, and ignores the white space around it. */
export const parseToken = (text: string | undefined) => exactToken(text?.trim());

/** Parses a token from a setting. The service does not trim those, so white space counts. */
export function exactToken(token = ''): Token | undefined {
  const [, caHash = '', password = ''] = token.startsWith('K10')
    ? (/^K10(?:(|[^:]{64})::|(?!.*::))[^:]*:(.*)$/s.exec(token) ?? [])
    : ['', '', token];
  const isKubeadm = /^[a-z0-9]{6}\.[a-z0-9]{16}$/.test(password);
  return password && !isKubeadm ? { password, caHash } : undefined;
}

export function formatToken({ password, caHash }: Token): string {
  return caHash || password.startsWith('K10') ? `K10${caHash}::server:${password}` : password;
}

/** The hash that upstream itself publishes, in the bootstrap key and in S3 metadata. */
export const fingerprint = (secret: string) => createHash('sha256').update(secret).digest('hex').slice(0, 12);
