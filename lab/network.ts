import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { waitFor } from './wait.js';

/** An address as it is written before a port. */
export const inUrl = (address: string) => (address.includes(':') ? `[${address}]` : address);

/** Throws if the port is taken. Port 0 finds a free one. */
export async function freePort(host: string, port = 0): Promise<number> {
  const server = createServer().listen(port, host);
  await once(server, 'listening');
  const found = (server.address() as AddressInfo).port;
  await once(server.close(), 'close');
  return found;
}

/** Picks a `127.a.b` in which no other lab runs. */
export async function freeRange(ports: number[]): Promise<string> {
  for (let attempt = 1; ; attempt++) {
    const range = `127.${randomInt(1, 255)}.${randomInt(1, 255)}`;
    try {
      for (const port of ports) await freePort(`${range}.11`, port);
      return range;
    } catch (cause) {
      if (attempt < 5) continue;
      throw new Error(`The lab needs Linux's 127.x addresses, with ports ${ports.join(', ')} free on them.`, { cause });
    }
  }
}

export function waitForSsh(address: { host: string; port: number }): Promise<boolean> {
  const greets = () =>
    new Promise<boolean>((resolve, reject) => {
      const socket = connect(address).setTimeout(5000, () => socket.destroy());
      socket.on('data', () => resolve(!!socket.destroy()));
      socket.on('close', () => resolve(false)).on('error', reject);
    });
  return waitFor(`sshd on ${address.host}`, greets, { timeoutMs: 60_000, everyMs: 50 });
}
