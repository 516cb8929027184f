import { createHash } from 'node:crypto';
import { parsePasswords } from '../cluster/passwords.js';
import type { Token } from '../cluster/token.js';
import { error, info, warning, type Finding } from '../finding.js';
import { datastoreOf } from '../host/datastore.js';
import { expiryOf, type SurveyedServer } from '../host/surveyed-server.js';
import { isAtLeast, minorOf } from '../host/versions.js';
import type { Content } from '../snapshots/content.js';
import { formatBytes } from '../text.js';

/** A snapshot restores on the same or a later minor version only. */
export function newerThanServers(versions: string[], servers: SurveyedServer[]): Finding[] {
  const readable = versions.filter((version) => /v\d+\.\d+/.test(version));
  const newest = readable.find((version) => readable.every((other) => isAtLeast(version, minorOf(other))));
  const makeSure = 'Make sure that no server is older than the snapshot.';
  const unchecked = (why: string, node?: string) =>
    error('version-unknown', `the Kubernetes version was not checked: ${why}`, makeSure, { node });
  if (!newest) return [unchecked('the snapshot has no readable Node')];
  return servers.flatMap(({ name: node, version, distro }) => {
    if (!version) return unchecked(`"${distro} --version" gave none`, node);
    if (isAtLeast(version, minorOf(newest))) return [];
    const remedy = `Install ${newest} or later there without starting it, or choose a snapshot from before the upgrade.`;
    const message = `it runs ${version}, but the snapshot comes from Kubernetes ${newest}`;
    return error('snapshot-too-new', message, remedy, { node });
  });
}

/** etcd supports no data of a later minor version, and one Kubernetes minor version can come with either of two. */
function etcdOlderThanSnapshot(snapshot: Content, servers: SurveyedServer[]): Finding[] {
  if (!snapshot.etcdVersion) return [];
  const needed = minorOf(snapshot.etcdVersion);
  const releases = snapshot.kubernetesVersions;
  return servers
    .filter(({ runsEtcd, version, etcdVersion = '' }) => runsEtcd && version && !isAtLeast(etcdVersion, needed))
    .map(({ name: node, version = '', etcdVersion, pinsEtcd }) => {
      // From 1.34 on releases are still being made, and a later one may have a newer etcd than we know.
      const mayBeNewer =
        !pinsEtcd && isAtLeast(version, '1.34') && releases.every((release) => isAtLeast(version, release));
      if (!etcdVersion || mayBeNewer) {
        const message = `whether its etcd is as new as the snapshot's ${needed} was not checked`;
        return warning('not-checked', message, 'Look it up in the release notes, or in "etcd-image".', { node });
      }
      return error(
        'snapshot-too-new',
        `it has etcd ${etcdVersion}, in ${version}, but the snapshot is of etcd ${needed}`,
        `Install a release with etcd ${needed} there without starting it, or choose a snapshot from before the upgrade.`,
        { node, evidence: [`the snapshot's Nodes ran ${releases.join(', ') || 'no known release'}`] },
      );
    });
}

/** For a snapshot that was chosen by its time, and whose content shows that it is another cluster's after all. */
export const fromAnotherCluster = (name: string, location: string) =>
  error(
    'snapshot-other-cluster',
    `${name} has neither the certificate authority nor the id of these servers' cluster`,
    `Name one of this cluster's from "requorum snapshots list". If you do want this one, use --set snapshot=${location}`,
  );

/** This is no error, since naming such a snapshot is how a cluster moves to new machines. */
export const otherAuthority = (name: string, isSameCluster: boolean, nodes: string[]) =>
  info(
    'authority-replaced',
    isSameCluster
      ? `${name} is from before the certificate authority was rotated, and brings the old one back`
      : `${name} is not of the cluster that these servers are now: its data and its certificate authority take that one's place`,
    `Afterwards, take the kubeconfig from a server again, and keep this cluster's present token for its own snapshots.${isSameCluster ? '' : ' If its own servers are gone, run "rebuild" instead: only that brings back their settings, backups and agents.'}`,
    { evidence: [`its Nodes: ${nodes.slice(0, 10).join(', ') || 'none'}`] },
  );

/** On the cluster that it was taken of, the agent only goes on as before. */
export const rancherAgentMoves = (name: string) =>
  error(
    'rancher-agent',
    `${name} has Rancher's agent, and from these other servers it will connect to Rancher as the cluster that it was taken of`,
    'Make sure that the original is gone, or that this copy cannot reach Rancher.',
  );

/** The remedy never says to replace the token, which may be the only key to another snapshot. */
export const unusedToken = (name: string, given: string, used: string) =>
  warning(
    'token-unused',
    `the token in ${given} does not open ${name}, but ${used} does`,
    `Keep it, since other snapshots may need it. Copy ${used} to a new file, and name that as "token" in the cluster file.`,
  );

export const noBootstrap = (name: string) =>
  error(
    'snapshot-no-bootstrap',
    `${name} has no bootstrap data (the cluster's keys and certificates), so no server can start from it`,
    'Choose a snapshot that a server of this cluster has taken.',
  );

export const wrongToken = (name: string, wanted: string[], tried: { location: string; fingerprint: string }[]) =>
  error(
    'token-mismatch',
    `${name} needs the server token of its time, and none of the tokens that requorum can find is that one`,
    'Put the token of that time in a new file, and set "token: { file: PATH }" in the cluster file. Without it the snapshot cannot be restored. Keep the tokens that you have.',
    {
      evidence: [
        `the snapshot needs token #${wanted.join(' or #')}`,
        ...tried.map(({ location, fingerprint }) => `${location} has #${fingerprint}`),
      ],
    },
  );

/** What is inside the snapshot that these servers could not live with, or that the operator should know of. */
export function contentProblems(name: string, content: Content, servers: SurveyedServer[]): Finding[] {
  const { liveBytes, encryptsSecrets } = content;
  const { hasMembers } = datastoreOf(content);
  const small = servers.filter(({ runsEtcd, quota }) => hasMembers && runsEtcd && quota <= liveBytes);
  const plain = servers.filter(({ critical }) => encryptsSecrets && critical['secrets-encryption'] === 'false');
  return [
    ...etcdOlderThanSnapshot(content, servers),
    ...small.map(({ name: node, quota }) =>
      error(
        'snapshot-over-quota',
        `its etcd quota is ${formatBytes(quota)}, and ${name} holds ${formatBytes(liveBytes)} that no compaction frees`,
        'Raise "etcd-arg: quota-backend-bytes=N" on every server.',
        { node },
      ),
    ),
    ...plain.map(({ name: node }) =>
      error(
        'encryption-off',
        `the Secrets in ${name} are encrypted, and it would not be able to read them`,
        'Set "secrets-encryption: true" on every server. With an encryption provider of your own, make sure of its file.',
        { node },
      ),
    ),
    ...doubtsAbout(name, content),
  ];
}

/** What an intact snapshot gives reason to say on any cluster. An error among them refuses its restore. */
export const doubtsAbout = (name: string, { alarms, doubts = [] }: Content) => [
  ...alarmProblems(name, alarms),
  ...doubts,
];

export const alarmProblems = (name: string, alarms: string[]): Finding[] =>
  [
    alarms.includes('CORRUPT') &&
      error(
        'snapshot-alarm',
        `${name} was taken under a CORRUPT alarm, and may be of the member whose data was wrong`,
        'Prefer an earlier snapshot.',
      ),
    alarms.includes('NOSPACE') &&
      warning(
        'snapshot-nospace',
        `${name} was taken under a NOSPACE alarm, which the restore clears`,
        'Find out what filled etcd, or raise its quota.',
      ),
  ].filter((found) => typeof found === 'object');

/** A restore issues new certificates, but from the snapshot's authorities. */
export const expiredAuthorities = (name: string, files: Record<string, string>, now: number): Finding[] =>
  Object.entries(files)
    .filter(([file, pem]) => file.endsWith('CA') && expiryOf(pem) < now)
    .map(([file]) => {
      const message = `the authority ${file} in ${name} has expired`;
      return error('certificate-expired', message, 'Choose a snapshot from after its rotation.');
    });

/** A restore brings back the snapshot's token and certificate authority, which locks out agents with later ones. */
export function strandedAgents(agents: { name: string; token: Token | undefined }[], files: Record<string, string>) {
  const { PasswdFile: passwordFile, ServerCA: authority = '' } = files;
  const passwords = [...parsePasswords(passwordFile).values()];
  // The hash of a chain is that of its root, in another form.
  const hash = authority.split('-----BEGIN').length === 2 && createHash('sha256').update(authority).digest('hex');
  return agents
    .filter(
      ({ token }) =>
        token &&
        ((passwords.length && !passwords.includes(token.password)) || (hash && token.caHash && token.caHash !== hash)),
    )
    .map(({ name }) => name);
}

export const wrongAgentToken = (agents: string[]) =>
  error(
    'agent-token',
    'the restored cluster will not take the token of these agents, so they drop out of it until they get another',
    "Choose a later snapshot. Or afterwards keep a copy of their token, give them the seed's server/agent-token, and restart them.",
    { evidence: [agents.slice(0, 20).join(', ')] },
  );
