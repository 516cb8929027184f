import type { Host } from './host.js';

const last = new WeakMap<Host, { stamp: string; sha256: string }>();

/** The SHA-256 of a file on a host, in hex. An unchanged file is not read again, since that prolongs an outage. */
export async function checksumOn(host: Host, path: string): Promise<string> {
  const known = last.get(host);
  const output = await host.run('checksum', { path, known: known?.stamp ?? '' }, { timeoutMs: 1_800_000 });
  const [stamp = '', sum] = output.split('\n');
  const sha256 = sum ? sum.slice(0, 64) : known?.sha256;
  if (!sha256) throw new Error(`the host gave no checksum of ${path}`);
  last.set(host, { stamp, sha256 });
  return sha256;
}
