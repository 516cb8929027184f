import type { Connection } from './connection.js';
import type { Shell } from './shell.js';

/** Longer than the pause between two polls of a check, and than the wrapper waits for a job. */
const IDLE_MS = 5000;
/** A check asks a server at most two things at once. */
const MOST = 2;

interface Idle {
  login: Connection;
  shell: Promise<Shell | undefined>;
}

const close = ({ shell }: Idle) => void shell.then((ready) => ready?.channel.close());

/** A host's root shells that wait for the next scripts, which then take one round trip and not three. */
export class IdleShells {
  private shells: Idle[] = [];
  private readonly timer = setTimeout(() => this.drop(), IDLE_MS).unref();

  /** One that fails to get ready is passed over, and the next script reports the fault. */
  add(login: Connection, shell: Promise<Shell | undefined>): void {
    this.shells.push({ login, shell: shell.catch(() => undefined) });
    this.shells.splice(MOST).forEach(close);
    this.timer.refresh();
  }

  take(login: Connection): Promise<Shell | undefined> | undefined {
    if (this.shells.some((one) => one.login !== login)) this.drop();
    return this.shells.shift()?.shell;
  }

  /** Keeps them for longer, and says whether there are any. */
  refresh(): boolean {
    this.timer.refresh();
    return this.shells.length > 0;
  }

  drop(): void {
    this.shells.forEach(close);
    this.shells = [];
  }
}
