import type { HeldClaim } from '../host/claims.js';
import { error, warning, type Finding } from '../finding.js';
import { datastoreOn, standsAlone } from '../host/datastore.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import { formatBytes, unique } from '../text.js';
import { externalDatastore } from './external-datastore.js';
import { notAlone } from './sqlite.js';

/** Problems that rule out resetting or wiping these servers. */
export function unfitServers(servers: SurveyedServer[], isOnlyOne = servers.length === 1): Finding[] {
  return [
    ...servers.flatMap((server) => (standsAlone(server) && !isOnlyOne ? notAlone(server, servers) : [])),
    ...servers.flatMap((server) => [externalDatastore(server), mountedData(server)].flat()),
    ...drift(servers),
  ];
}

function mountedData({ name: node, mounts, dataDir, runsEtcd, linksSqlite }: SurveyedServer): Finding[] {
  const stuck = (path: string, what: string, remedy: string) =>
    error('data-is-mount', `${dataDir}/${path} is ${what}, so it cannot be moved aside`, remedy, { node });
  const moved = ['server/tls', 'server/cred', ...(runsEtcd ? ['server/db/etcd', 'server/db/state.db'] : [])];
  return [
    ...mounts
      .filter((mount) => moved.includes(mount))
      .map((mount) => stuck(mount, 'a mount point', 'Mount that disk one level higher, then run again.')),
    ...(linksSqlite ? [stuck('server/db/state.db', 'a symbolic link', 'Link the folder server/db in its place.')] : []),
  ];
}

function drift(servers: SurveyedServer[]): Finding[] {
  const keys = unique(servers.flatMap(({ critical }) => Object.keys(critical)));
  return keys.flatMap((key) => {
    const setting = servers.filter(({ critical }) => key in critical);
    if (unique(setting.map(({ critical }) => critical[key])).length < 2) return [];
    return error(
      'settings-differ',
      `the servers disagree on ${key}, so a wiped server could not rejoin`,
      `Give ${key} the same value on every server, then run again.`,
      { evidence: setting.map(({ name, critical }) => `${name}: ${critical[key]}`) },
    );
  });
}

const WAL_AND_SLACK = 256 * 2 ** 20;

/** The seed also holds the staged file. */
export function tooLittleDisk(
  servers: SurveyedServer[],
  seed: string,
  snapshotBytes: number,
  { copies } = datastoreOn(...servers),
): Finding[] {
  return servers
    .filter(({ runsEtcd }) => runsEtcd)
    .flatMap(({ name: node, freeBytes, dataDir }) => {
      const needed = snapshotBytes * (node === seed ? copies + 1 : copies) + WAL_AND_SLACK;
      if (freeBytes === undefined)
        return warning('not-checked', `free space under ${dataDir} was not checked`, 'Check it with df.', { node });
      if (freeBytes >= needed) return [];
      const message = `${dataDir} has ${formatBytes(freeBytes)} free, and this needs about ${formatBytes(needed)}`;
      const remedy = 'Free some space there. The old database is kept, so the run frees none.';
      return error('disk-space', message, remedy, { node });
    });
}

/** `allowed` are the operations whose claims the caller may take. */
export function claimedByOthers(claims: HeldClaim[], ...allowed: string[]): Finding[] {
  const rival = claims.find(({ operation }) => !allowed.includes(operation));
  if (!rival) return [];
  const message = `operation ${rival.operation} holds this cluster: ${rival.holder}`;
  return [
    error('cluster-claimed', message, 'That operation has to end first. Ask the person who started it.', {
      node: rival.node,
    }),
  ];
}
