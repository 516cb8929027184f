import { z } from 'zod';
import { duration } from '../fields.js';
import { UsageFault, type Finding } from '../finding.js';
import { secretRef, withAbsoluteFile, type SecretRef } from '../secrets.js';
import { parseDuration } from '../text.js';
import { invalid, YamlSource, type SourceFile } from '../yaml-source.js';
import { canonicalHost } from './network.js';
import { namedSchedules, scheduleProblems, scheduleSchema, type Schedule } from './schedules.js';
import { sshSettings, withAbsolutePaths, type SshSettings } from './ssh-settings.js';
import { fingerprint } from './token.js';

export const NAME = /^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$/;

const name = z.string().regex(NAME, 'use up to 63 letters, digits, dots, dashes and underscores');
const hostName = z
  .string()
  .regex(/^[A-Za-z0-9:][A-Za-z0-9._:-]*$/, 'must be a host name or an address; the user and port go under "ssh"')
  .refine((host) => host.split(':').length !== 2, 'must not have a port; write { host: HOST, ssh: { port: PORT } }');
const hostPath = z.string().regex(/^\/[^\n\r\0$%]*$/, 'must be an absolute path with no $, % or line break');

const paths = z.strictObject({
  root: hostPath.optional().describe('A prefix for every standard location, such as /etc and /var/lib.'),
  dataDir: hostPath.optional().describe("Default: the service's own data-dir setting."),
  stateDir: hostPath.optional().describe('Claims and receipts. Default: /var/lib/requorum.'),
  killall: hostPath.optional().describe('Default: rke2-killall.sh beside the binary. k3s-killall.sh is never run.'),
});

const node = z.union([
  hostName,
  z.strictObject({
    name: name.optional().describe('Default: the host.'),
    host: hostName.describe('The name or address for SSH, with no user or port.'),
    unit: name.optional().describe('The systemd unit, where the host has several.'),
    ssh: sshSettings.optional(),
    paths: paths.optional(),
  }),
]);

const s3 = z.strictObject({
  endpoint: z.string().min(1).optional(),
  bucket: z.string().min(1).optional(),
  folder: z.string().optional(),
  region: z.string().min(1).optional(),
  accessKey: secretRef.optional(),
  secretKey: secretRef.optional(),
  sessionToken: secretRef.optional(),
  caFile: z.string().min(1).optional().describe("The endpoint's private CA, as a PEM file on the worker."),
  addressing: z.enum(['path', 'virtual-host']).optional().describe('Default: as the servers choose.'),
  via: z.enum(['worker', 'servers']).optional().describe('Default: the worker, and if it cannot connect, a server.'),
});

const recording = z.strictObject({
  store: z
    .string()
    .regex(/^(s3:\/\/[^/\s]+(\/.*)?|(?![a-z][\w+.-]*:).*\S.*)$/i, 'must be s3://BUCKET/FOLDER, or the path of a folder')
    .describe('s3://BUCKET/FOLDER, or a folder on the worker. Each cluster needs its own.'),
  keep: duration
    .refine((text) => parseDuration(text) >= 10_000, 'must be 10s or more')
    .default('7d')
    .describe('How far back a restore can go.'),
  key: secretRef.optional().describe('The secret that encrypts it. Default: the token.'),
});

export const clusterFileSchema = z.strictObject({
  version: z
    .literal(1, 'must be the number 1, the only version that this release reads')
    .optional()
    .describe('Default: 1.'),
  name: name.describe('Up to 63 letters, digits, dots, dashes and underscores. Approval asks you to type it.'),
  ssh: sshSettings.optional(),
  servers: z
    .array(node)
    .min(1, 'list at least one server')
    .describe('Every server. The first that runs etcd and is not fenced is the default seed.'),
  agents: z.array(node).nullish().describe('One that cannot be reached only warns.'),
  token: secretRef.optional().describe('The server token, where the hosts no longer have the right one.'),
  s3: s3.optional().describe("Each key overrides the servers' own etcd-s3 setting."),
  paths: paths.optional(),
  recording: recording.optional().describe('Where "requorum recording start" stores every change.'),
  schedules: z.array(scheduleSchema).optional().describe('"requorum schedules apply" makes them Temporal Schedules.'),
  notify: z
    .strictObject({ url: secretRef })
    .optional()
    .describe('A webhook that is told when a run needs a person or ends.'),
  disposable: z.boolean().optional().describe('True for a rehearsal cluster, which schedules may restore unattended.'),
});

export interface ClusterNode {
  name: string;
  host: string;
  role: 'server' | 'agent';
  unit?: string | undefined;
  ssh: SshSettings;
  paths: z.infer<typeof paths>;
  /** Only while a rebuild is planned: the node is observed as if this were its drop-in of recovered settings. */
  assumedSettings?: string | undefined;
}

export const isServer = ({ role }: Pick<ClusterNode, 'role'>) => role === 'server';

/** A parsed cluster file. Its secrets are references, so it may enter history. */
export interface Cluster extends Pick<
  z.infer<typeof clusterFileSchema>,
  'name' | 'token' | 's3' | 'notify' | 'recording'
> {
  nodes: ClusterNode[];
  disposable: boolean;
  schedules?: Schedule[];
}

/** `resolve` makes a path from the file absolute. */
export function parseCluster(
  file: SourceFile,
  resolve: (path: string) => string,
): { cluster: Cluster; findings: Finding[] } {
  const source = new YamlSource(file);
  const parsed = source.parse(clusterFileSchema);
  const secret = (ref?: SecretRef) => ref && withAbsoluteFile(ref, resolve);
  const nodes: ClusterNode[] = [];
  const listed = new Map<string, ClusterNode>();
  const problems: Finding[] = [];

  for (const role of ['server', 'agent'] as const) {
    for (const [index, entry] of (parsed[`${role}s`] ?? []).entries()) {
      const given = typeof entry === 'string' ? { host: entry } : entry;
      const settings = withAbsolutePaths({ ...parsed.ssh, ...given.ssh }, resolve);
      const next = { name: given.host, ...given, role, ssh: settings, paths: { ...parsed.paths, ...given.paths } };
      const twin = listed.get(next.name) ?? listed.get(address(next));
      for (const key of [next.name, address(next)]) listed.set(key, twin ?? next);
      if (twin) problems.push(invalid(source.at([`${role}s`, index]), ...clashOf(twin, next)));
      nodes.push(next);
    }
  }
  if (problems.length) throw new UsageFault(problems);

  const { s3: bucket, recording: changes } = parsed;
  parsed.schedules?.forEach(({ inputs }, index) => source.keepSpelling(['schedules', index, 'inputs'], inputs));
  const schedules = namedSchedules(parsed.schedules ?? [], (index) => source.at(['schedules', index]));
  return {
    cluster: {
      name: parsed.name,
      nodes,
      token: secret(parsed.token),
      s3: bucket && {
        ...bucket,
        accessKey: secret(bucket.accessKey),
        secretKey: secret(bucket.secretKey),
        sessionToken: secret(bucket.sessionToken),
        caFile: bucket.caFile && resolve(bucket.caFile),
      },
      recording: changes && {
        keep: changes.keep,
        store: /^s3:/i.test(changes.store) ? `s3:${changes.store.slice(3)}` : resolve(changes.store),
        key: secret(changes.key),
      },
      disposable: parsed.disposable ?? false,
      notify: parsed.notify && { url: withAbsoluteFile(parsed.notify.url, resolve) },
      schedules,
    },
    // These are returned and not thrown, since a mistake in a schedule must not prevent a restore.
    findings: schedules.flatMap(scheduleProblems),
  };
}

const address = ({ host, ssh }: ClusterNode) => `${ssh.jump} ${canonicalHost(host)} ${ssh.port ?? 22}`;

function clashOf(first: ClusterNode, second: ClusterNode): [message: string, remedy: string] {
  if (address(first) !== address(second))
    return [`${first.host} and ${second.host} are both named ${second.name}`, 'Give each node a name of its own.'];
  if (first.name === second.name) return [`${first.name} is listed twice`, 'List each node once.'];
  return [
    `${first.name} and ${second.name} have the same host, ${second.host}`,
    'Correct one host. Nodes behind one address need different values for "port" or "jump" under "ssh".',
  ];
}

export const serversOf = ({ nodes }: Cluster) => nodes.filter(isServer);

/** A digest of the servers' addresses, which tells apart two cluster files that have the same name. */
export function serversDigest(cluster: Cluster): string {
  const addresses = serversOf(cluster).map(({ host, ssh }) => `${canonicalHost(host)} ${ssh.port ?? 22}`);
  return fingerprint(addresses.sort().join());
}
