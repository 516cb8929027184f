// A cluster that has no server left to repair.
import { error } from '../finding.js';
import { runCommand } from '../run/command.js';
import { isPoint, NEWEST_POINT } from '../snapshots/copies.js';
import { restorePoints, silentServers, whyNoSnapshot, type ClusterFacts, type Diagnosed } from './facts.js';
import { REPAIRS } from './repairs.js';

const rebuild = ({ cluster }: ClusterFacts, snapshot: string) => runCommand('rebuild', cluster, { snapshot });

/** Silence does not show that they are gone, so this recommends no run. */
export function noneAnswers(facts: ClusterFacts): Diagnosed[] {
  const codes = silentServers(facts).map(({ problem }) => problem.code);
  if (facts.servers.length || !codes.every((code) => ['unreachable', 'no-service', 'host-key-mismatch'].includes(code)))
    return [];
  const command = rebuild(facts, isPoint(restorePoints(facts)[0]?.name ?? '') ? NEWEST_POINT : 'latest');
  return [
    codes.every((code) => code === 'no-service')
      ? error(
          'servers-gone',
          'no server has RKE2 or K3s installed',
          `If they are to take the place of lost ones, this says what to install: ${command}`,
        )
      : error(
          'servers-gone',
          'no server answers',
          `Check your own network first: one server that comes back loses less than any snapshot. If all are gone for good, list new machines under "servers", give the cluster file "token" and "s3", and run: ${command}`,
        ),
  ];
}

/** A server that has only lost its database still has its certificates, and the settings that go with them. */
export function allBlank(facts: ClusterFacts): Diagnosed[] {
  const { servers } = facts;
  if (facts.open || !servers.length || !servers.every(({ isBlank }) => isBlank)) return [];
  const [newest, ...older] = restorePoints(facts);
  const blank = (remedy: string) =>
    error('servers-gone', 'the servers that answer are blank, with no database and no certificates', remedy);
  if (newest) {
    const unless = silentServers(facts).length ? ', unless a server that is off can come back with its data' : '';
    return [{ ...blank(`Rebuild the cluster on them${unless}.`), repair: REPAIRS.rebuild(newest, older) }];
  }
  return [
    blank(
      `Give the cluster file the old "token", and "s3" unless you have a snapshot's file. Then: ${rebuild(facts, 'SNAPSHOT')}`,
    ),
    ...whyNoSnapshot(facts),
  ];
}
