// Node cannot tell which account is at a socket's other end.
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, isIPv4, type AddressInfo, type Server, type Socket } from 'node:net';
import { endianness } from 'node:os';
import { ignoreCode } from '../core/expected-errors.js';

/** Holds one port on each of `hosts`: the wanted one if that is free. An address that the machine lacks is left out. */
export async function listenOn(hosts: string[], wanted: number | undefined, onConnection: (socket: Socket) => void) {
  for (let [port, tries] = [wanted ?? 0, 1]; ; [port, tries] = [0, tries + 1]) {
    const listeners: Server[] = [];
    try {
      for (const host of hosts) {
        const listener = createServer({ noDelay: true }, onConnection);
        const unlessLacking = listeners.length ? ignoreCode('EADDRNOTAVAIL', 'EAFNOSUPPORT') : undefined;
        if (!(await once(listener.listen(port, host), 'listening').catch(unlessLacking))) continue;
        listeners.push(listener);
        ({ port } = listener.address() as AddressInfo);
      }
      return { port, listeners };
    } catch (thrown) {
      for (const listener of listeners) listener.close();
      if (tries === 10) throw thrown;
    }
  }
}

type Ends = Pick<Socket, 'localAddress' | 'localPort' | 'remoteAddress' | 'remotePort'>;

/** The user whose program has the other end of a loopback connection, or undefined if that cannot be told. */
export async function peerOf(socket: Ends): Promise<number | undefined> {
  // The kernel may miss a row while the table changes.
  for (let tries = 0; tries < 3; tries++) {
    for (const table of ['tcp', 'tcp6']) {
      const user = peerIn((await readFile(`/proc/net/${table}`, 'utf8').catch(ignoreCode())) ?? '', socket);
      if (user !== undefined) return user;
    }
  }
  return undefined;
}

const ESTABLISHED = '01';

/** The table's format is in https://docs.kernel.org/networking/proc_net_tcp.html. */
export function peerIn(table: string, socket: Ends): number | undefined {
  const theirs = spellings(socket.remoteAddress, socket.remotePort);
  const ours = spellings(socket.localAddress, socket.localPort);
  for (const row of table.split('\n')) {
    const [, local = '', remote = '', state, , , , user, , inode] = row.trim().split(/\s+/);
    // A socket that its program has closed may be shown as root's.
    if (theirs.includes(local) && ours.includes(remote) && state === ESTABLISHED && inode !== '0') return Number(user);
  }
  return undefined;
}

/** An IPv4 address may also be in an IPv6 socket. */
function spellings(address = '', port = 0): string[] {
  const zeros = (count: number) => new Array<number>(count).fill(0);
  const four = address.split('.').map(Number);
  const forms = isIPv4(address)
    ? [four, [...zeros(10), 255, 255, ...four]]
    : address === '::1'
      ? [[...zeros(15), 1]]
      : [];
  return forms.map((bytes) => {
    const words = endianness() === 'LE' ? Buffer.from(bytes).swap32() : Buffer.from(bytes);
    return `${words.toString('hex')}:${port.toString(16).padStart(4, '0')}`.toUpperCase();
  });
}
