/** The passwords in a server's `cred/passwd`, by user. Upstream writes it as CSV: password, name, id, role. */
export function parsePasswords(file = ''): Map<string, string> {
  const rows = file.matchAll(/^(?:"((?:[^"]|"")*)"|([^",\n]*)),([^,\r\n]+)/gm);
  return new Map([...rows].map(([, quoted, bare = '', user = '']) => [user, quoted?.replaceAll('""', '"') ?? bare]));
}

/**
 * The password that an `agent-token` setting gives the user `node`: see EnsureUser in
 * https://github.com/k3s-io/k3s/blob/main/pkg/passwd/passwd.go
 */
export const nodePassword = (agentToken: string) => agentToken.replace(/^K10.*?::node:/s, '');
