import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { createServer, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { messageOf } from '../core/finding.js';
import type { Destination, Host } from './host.js';

export interface Tunnel {
  /** A socket that only this user can reach. */
  path: string;
  /** Why the host could not connect, which says more than the reset that a client sees. */
  failure?: unknown;
  close(): void;
}

/** Lets a client that needs a real socket reach an address from a host. */
export async function openTunnel(host: Host, endpoint: Destination): Promise<Tunnel> {
  const folder = await mkdtemp(`${tmpdir()}/requorum-`);
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket.on('error', () => undefined));
    host.forward(endpoint).then(
      (stream) => {
        if (socket.destroyed) return stream.destroy();
        socket.on('close', () => stream.destroy());
        socket.pipe(stream.on('error', () => socket.destroy())).pipe(socket);
      },
      (thrown: unknown) => {
        tunnel.failure = thrown;
        socket.destroy();
      },
    );
  });
  const tunnel: Tunnel = {
    path: `${folder}/tunnel`,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await once(server.listen(tunnel.path), 'listening').catch((thrown: unknown) => {
    tunnel.close();
    throw thrown;
  });
  return tunnel;
}

/** The error of a client that went through the tunnel, in words that help a person. */
export const explained = ({ failure, path }: Tunnel, thrown: unknown) =>
  new Error(messageOf(failure ?? thrown).replaceAll(path, 'the tunnel'), { cause: thrown });
