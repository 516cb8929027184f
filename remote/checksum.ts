import type { Host } from './host.js';

/** The SHA-256 of a file on a host, in hex. */
export async function checksumOn(host: Host, path: string): Promise<string> {
  const [sha256] = /^[\da-f]{64}/.exec(await host.run('checksum', { path }, { timeoutMs: 1_800_000 })) ?? [];
  if (!sha256) throw new Error(`the host gave no checksum of ${path}`);
  return sha256;
}
