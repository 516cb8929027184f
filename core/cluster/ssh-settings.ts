import { z } from 'zod';
import { secretRef, withAbsoluteFile } from '../secrets.js';

const HOP = String.raw`([^@\s,]+@)?([^@\s:,]+|\[[\da-fA-F:.]+\])(:\d+)?`;

/** The value of `configFile` with which no SSH configuration is read, as with `ssh -F none`. */
export const NO_CONFIG = 'none';

const path = z.string().min(1).optional();

export const sshSettings = z.strictObject({
  user: z
    .string()
    .min(1)
    .optional()
    .describe("Default: your SSH configuration's, else your own user name. Any user but root goes through sudo."),
  port: z.int().min(1).max(65535).optional().describe("Default: your SSH configuration's, else 22."),
  identityFile: path.describe("Default: your SSH configuration's keys, the SSH agent, then the usual keys in ~/.ssh."),
  passphrase: secretRef.optional().describe("The key's passphrase, if the key is not in the SSH agent."),
  certificateFile: path.describe('A user certificate. Default: KEY-cert.pub beside the key, if there is one.'),
  knownHostsFile: path.describe("Default: your SSH configuration's, else ~/.ssh/known_hosts and the system's."),
  jump: z
    .string()
    .regex(new RegExp(`^${HOP}(,${HOP})*$`), 'must be [USER@]HOST[:PORT]')
    .optional()
    .describe('A jump host, as [USER@]HOST[:PORT]. Several are separated by commas.'),
  sudoPassword: secretRef.optional().describe("The user's password, if sudo asks for it."),
  allowSudoLog: z
    .boolean()
    .optional()
    .describe("Go on although sudo records its commands' input or output, which has secrets."),
  configFile: path.describe(`An SSH configuration file, or "${NO_CONFIG}". Default: ~/.ssh/config and the system's.`),
});

export type SshSettings = z.infer<typeof sshSettings>;

/** `resolve` makes a path from the cluster file absolute. */
export function withAbsolutePaths(settings: SshSettings, resolve: (path: string) => string): SshSettings {
  const result = { ...settings };
  for (const key of ['identityFile', 'certificateFile', 'knownHostsFile'] as const) {
    const path = settings[key];
    if (path) result[key] = resolve(path);
  }
  for (const key of ['passphrase', 'sudoPassword'] as const) {
    const ref = settings[key];
    if (ref) result[key] = withAbsoluteFile(ref, resolve);
  }
  if (settings.configFile && settings.configFile !== NO_CONFIG) result.configFile = resolve(settings.configFile);
  return result;
}
