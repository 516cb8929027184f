import { lines } from '../text.js';

export interface Endpoint {
  host: string;
  port: number;
}

export const formatEndpoint = ({ host, port }: Endpoint) => `${host.includes(':') ? `[${host}]` : host}:${port}`;

/** Stricter than the rule for proxies, which also takes names under `localhost`: a resolver may send those anywhere. */
export const isLoopback = (host: string) => /^(localhost|127(\.\d+){3}|::1|\[::1\])$/.test(host);

/** The host comes back in one canonical spelling, so that addresses can be compared as text. */
export function parseEndpoint(url: string): Endpoint | undefined {
  if (!URL.canParse(url)) return undefined;
  const { hostname, port } = new URL(url);
  return hostname ? { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || 443) } : undefined;
}

export const canonicalHost = (host: string) =>
  parseEndpoint(`https://${formatEndpoint({ host, port: 1 })}`)?.host ?? host;

export const isWildcard = (host: string) => host === '0.0.0.0' || host === '::';

/** Local addresses as /proc/net/tcp and tcp6 print them: little-endian 32-bit words in hex, then the port. */
export function parseListeners(text: string): Endpoint[] {
  return lines(text).map((line) => {
    const [hex = '', port = ''] = line.trim().split(':');
    const bytes = Buffer.from(hex, 'hex').swap32();
    const isV4 = bytes.length === 4 || hex.startsWith('0000000000000000FFFF0000');
    const host = isV4 ? bytes.subarray(-4).join('.') : bytes.toString('hex').replace(/(.{4})(?!$)/g, '$1:');
    return { host: canonicalHost(host), port: parseInt(port, 16) };
  });
}
