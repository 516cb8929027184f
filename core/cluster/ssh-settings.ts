import { z } from 'zod';

export const sshSettings = z.strictObject({
  user: z.string().min(1).optional().describe('Default: your own user name. Any user but root goes through sudo.'),
  port: z.int().min(1).max(65535).optional().describe('Default: 22.'),
  identityFile: z.string().min(1).optional().describe('Default: the SSH agent, then the usual keys in ~/.ssh.'),
  knownHostsFile: z.string().min(1).optional().describe('Default: ~/.ssh/known_hosts and /etc/ssh/ssh_known_hosts.'),
  jump: z
    .string()
    .regex(/^([^@\s]+@)?[^@\s:,]+(:\d+)?$/, 'must be [USER@]HOST[:PORT]')
    .optional()
    .describe('A jump host, as [USER@]HOST[:PORT].'),
});

export type SshSettings = z.infer<typeof sshSettings>;

/** `resolve` makes a path from the cluster file absolute. */
export const withAbsolutePaths = (settings: SshSettings, resolve: (path: string) => string): SshSettings => ({
  ...settings,
  ...(settings.identityFile && { identityFile: resolve(settings.identityFile) }),
  ...(settings.knownHostsFile && { knownHostsFile: resolve(settings.knownHostsFile) }),
});
