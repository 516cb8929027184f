import { parse, stringify, YAMLError } from 'yaml';
import { z } from 'zod';
import { parseJson, undefinedOn } from '../expected-errors.js';
import { Fault } from '../finding.js';

const connectionFile = z.looseObject({ namespace: z.string(), secretName: z.string(), kubeConfig: z.string() });
const cluster = z.looseObject({
  server: z.url({ protocol: /^https$/ }),
  'certificate-authority-data': z.string().optional(),
});
const kubeConfig = z.looseObject({
  clusters: z.tuple([z.looseObject({ cluster })]),
  // The token goes between quotes in curl's configuration, so its characters are restricted.
  users: z.tuple([z.looseObject({ user: z.looseObject({ token: z.string().regex(/^[\w.~+/=:-]+$/) }) })]),
});

/** How rancher-system-agent reaches its plan. */
export type Connection = ReturnType<typeof parseConnection>;

export function parseConnection(text: string, path: string, node: string) {
  // The parsers' errors are dropped, since their messages would quote the token.
  const file = connectionFile.safeParse(parseJson(text)).data;
  const readYaml = (): unknown => parse(file?.kubeConfig ?? '', { logLevel: 'error' });
  const config = kubeConfig.safeParse(undefinedOn([YAMLError, ReferenceError], readYaml)).data;
  if (!file || !config) {
    const remedy = "Run the cluster's registration command there again, and keep /etc/rancher/agent/cattle-id.";
    throw Fault.of('agent-unreadable', `${path} is not a connection file with a token`, remedy, { node });
  }
  const [[{ cluster }], [entry]] = [config.clusters, config.users];
  return {
    plan: { namespace: file.namespace, name: file.secretName },
    server: cluster.server.replace(/\/+$/, ''),
    ca: Buffer.from(cluster['certificate-authority-data'] ?? '', 'base64').toString(),
    token: entry.user.token,
    /** The file's text, with another token. */
    withToken(token: string) {
      const changed = { ...config, users: [{ ...entry, user: { ...entry.user, token } }] };
      return `${JSON.stringify({ ...file, kubeConfig: stringify(changed, { lineWidth: 0 }) }, null, 2)}\n`;
    },
  };
}
