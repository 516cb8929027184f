import { BlockList, isIP } from 'node:net';
import { UsageFault } from '../core/finding.js';

const spellings = (name: string) => [name.toUpperCase(), name];

export const PROXY_VARIABLES = ['http_proxy', 'https_proxy', 'no_proxy'].flatMap(spellings);

/** No proxy is ever asked for these, since it would take them for its own machine. */
export const isLoopbackUrl = (target: URL) =>
  ['localhost', '127.0.0.0/8', '::1'].some((entry) => covers(entry, target));

/**
 * The proxy that the environment names for a URL. The rules are Go's, so that one NO_PROXY means the same to us as to
 * RKE2, K3s and Temporal's CLI: https://pkg.go.dev/golang.org/x/net/http/httpproxy. `proxy-from-env` knows neither
 * address ranges nor subdomains, and cannot be given a server's environment.
 */
export function proxyFor(target: URL, env = process.env): URL | undefined {
  const variable = (name: string) => spellings(name).find((one) => env[one]?.trim()) ?? name;
  const name = variable(target.protocol === 'https:' ? 'https_proxy' : 'http_proxy');
  const value = env[name]?.trim();
  const exempt = env[variable('no_proxy')]?.toLowerCase().match(/[^\s,]+/g) ?? [];
  if (isLoopbackUrl(target)) return undefined;
  return value && !exempt.some((entry) => covers(entry, target)) ? parseProxy(name, value) : undefined;
}

/** No message quotes `value`, which may hold a password. */
export function parseProxy(setting: string, value: string): URL {
  try {
    const proxy = new URL(value.includes('://') ? value : `http://${value}`);
    loginOf(proxy);
    if (/^https?:$/.test(proxy.protocol)) return proxy;
  } catch (thrown) {
    // These are a malformed URL and a stray percent sign. Both are refused below.
    if (!(thrown instanceof TypeError || thrown instanceof URIError)) throw thrown;
  }
  const remedy = 'Write it as http://[USER:PASSWORD@]HOST:PORT, with special characters percent-encoded, or unset it.';
  throw UsageFault.of('proxy-settings', `${setting} is not the URL of an HTTP proxy`, remedy);
}

export function loginOf({ username, password }: URL) {
  if (!username) return undefined;
  return { username: decodeURIComponent(username), password: decodeURIComponent(password) };
}

export const portOf = ({ port, protocol }: URL) => Number(port || (protocol === 'https:' ? 443 : 80));

export const hostOf = ({ hostname }: URL) => hostname.replace(/^\[|\]$/g, '');

/** Whether an entry of NO_PROXY takes in the URL's host. */
function covers(entry: string, target: URL): boolean {
  if (entry === '*') return true;
  const [, name = entry, port] = /^\[(.*)\](?::(\d+))?$/.exec(entry) ?? /^([^:]*):(\d+)$/.exec(entry) ?? [];
  if (port && Number(port) !== portOf(target)) return false;
  const host = hostOf(target);
  if (!isIP(host)) return `.${host}`.endsWith(`.${name.replace(/^\*?\./, '')}`);

  const [family, maxBits] = isIP(host) === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  const [, address = '', bits = maxBits] = /^([^/]*)(?:\/(\d+))?$/.exec(name) ?? [];
  if (isIP(address) !== isIP(host) || Number(bits) > maxBits) return false;
  const range = new BlockList();
  range.addSubnet(address, Number(bits), family);
  return range.check(host, family);
}
