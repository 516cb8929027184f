import { bulkhead } from 'cockatiel';
import type { Fault } from '../../core/finding.js';
import { describeSecret, type SecretRef } from '../../core/secrets.js';
import { faultOn } from '../host.js';

/** A prompt of our own is the same in every language and PAM stack. */
export const PROMPT = '--requorum-%-password--';

/** Several wrong passwords in a row may lock the account, so a refused one is not tried again for this long. */
const REST_MS = 60_000;

/** One user's sudo password on one host. */
export class SudoPassword {
  private accepted: string | undefined;
  private refused: { password: string; until: number; fault: Fault } | undefined;
  private readonly turns = bulkhead(1, Infinity);

  constructor(
    private readonly node: string,
    private readonly ref: SecretRef,
    private readonly read: (ref: SecretRef) => Promise<string>,
  ) {}

  /** Until sudo has accepted the password, `attempt`s take turns. One that finds it wrong throws `refuse()`. */
  async use<T>(user: string, attempt: (password: string, refuse: () => Fault) => Promise<T>): Promise<T> {
    const password = await this.read(this.ref);
    const remedy = `Put the password of ${user} in ${describeSecret(this.ref)}, then try again.`;
    const fault = (message: string) => faultOn(this.node, 'sudo-password', message, remedy);
    if (/[\r\n]/.test(password)) throw fault('the sudo password has more than one line');
    const refuse = () => {
      this.accepted = undefined;
      this.refused = { password, until: Date.now() + REST_MS, fault: fault(`sudo refused the password of ${user}`) };
      return this.refused.fault;
    };
    if (this.accepted === password) return attempt(password, refuse);

    return this.turns.execute(async () => {
      if (this.refused?.password === password && Date.now() < this.refused.until) throw this.refused.fault;
      const result = await attempt(password, refuse);
      this.accepted = password;
      return result;
    });
  }
}

/** The user got no root shell. `said` is what the attempt printed. */
export function noSudo(node: string, user: string, hasPassword: boolean, said: string[]): Fault {
  const how = user === 'root' ? '' : ` through sudo${hasPassword ? '' : ' without a password'}`;
  const remedy = said.some((line) => /must have a tty/.test(line))
    ? `Add "Defaults:${user} !requiretty" to sudoers, or set ssh.user to root.`
    : hasPassword
      ? `Give ${user} a shell and "${user} ALL=(ALL) ALL" in sudoers, or set ssh.user to a user who has that, or to root.`
      : `Set ssh.sudoPassword in the cluster file, or give ${user} a shell and "${user} ALL=(ALL) NOPASSWD: ALL" in sudoers, or set ssh.user to root.`;
  return faultOn(node, 'no-sudo', `user ${user} cannot run a shell as root${how}`, remedy, said);
}

/** By default, PAM locks an account after three wrong passwords within this time. */
export const LOCKOUT_MS = 15 * 60_000;
