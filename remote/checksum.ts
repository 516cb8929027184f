import type { Host } from './host.js';

/** The SHA-256 of a file on a host, in hex. */
export const checksumOn = async (host: Host, path: string) =>
  (await host.run('checksum', { path }, { timeoutMs: 1_800_000 })).slice(0, 64);
