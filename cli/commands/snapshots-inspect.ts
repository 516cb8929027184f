import { resolve } from 'node:path';
import type { ReachedCluster } from '../../core/host/observation.js';
import type { Context } from '../../activities/session.js';
import { clusterFileToken, knownTokens } from '../../activities/observe/tokens.js';
import { sumBy, tally, type LiveKey } from '../../core/snapshots/objects.js';
import { alarmProblems, noBootstrap, wrongToken } from '../../core/preflight/snapshot-fit.js';
import { findingsOf, isError, UsageFault } from '../../core/finding.js';
import { datastoreOf } from '../../core/host/datastore.js';
import type { Content } from '../../core/snapshots/content.js';
import { describePlace } from '../../core/snapshots/copies.js';
import { columns, formatBytes, inWords } from '../../core/text.js';
import { openWithToken } from '../../snapshot/bootstrap.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { rebuildNeeds } from '../rebuild-needs.js';
import { reachCluster, openSnapshot } from '../snapshot-target.js';

export const inspect = (output: Output, reference: string, options: { cluster?: string; tokenFile?: string }) =>
  directly(output, async (context) => {
    const reachedCluster = options.cluster
      ? await reachCluster(context, options.cluster, options.tokenFile)
      : undefined;
    const tokens = await tokensFor(context, options.tokenFile, reachedCluster);
    const { copy, checksum, content, findings } = await openSnapshot(context, reference, reachedCluster, 'unsorted');

    let token = 'unchecked';
    if (content && !content.bootstrap.size) {
      token = 'no-bootstrap-data';
      findings.push(noBootstrap(copy.name));
    } else if (content && tokens.length) {
      token = tokens.some((one) => openWithToken(content.bootstrap, one)) ? 'ok' : 'mismatch';
      if (token === 'mismatch') findings.push(wrongToken(copy.name, [...content.bootstrap.keys()], tokens));
    }
    findings.push(...alarmProblems(copy.name, content?.alarms ?? []));

    const objects = tally(content?.entries ?? new Map<string, LiveKey>());
    const rebuild = content && rebuildNeeds(content);
    const facts = {
      name: copy.name,
      location: describePlace(copy.place),
      size: copy.size,
      createdAt: copy.createdAt,
      usable: !findings.some(isError),
      datastore: content?.datastore ?? null,
      checksum,
      token,
      revision: content?.revision ?? null,
      keys: content?.keys ?? null,
      kubernetesVersions: content?.kubernetesVersions ?? [],
      etcdVersion: content?.etcdVersion ?? null,
      clusterId: content?.clusterId ?? null,
      tokenHashes: [...(content?.bootstrap.keys() ?? [])],
      nodes: content?.nodes ?? [],
      alarms: content?.alarms ?? [],
      kinds: sumBy(objects, 'kind'),
      namespaces: sumBy(objects, 'namespace'),
      objects,
      rebuild: rebuild?.facts ?? null,
      findings,
    };
    output.result(facts, () => {
      const rows = [
        ['snapshot', `${facts.location} (${formatBytes(copy.size)}, ${copy.createdAt})`],
        ['checksum', checksum === 'none' && content ? "none, but it passes SQLite's integrity_check" : checksum],
        ['token', token === 'unchecked' && content ? 'unchecked: give --token-file FILE or -c CLUSTER' : token],
      ];
      if (content)
        rows.push(
          ['revision', String(content.revision)],
          ['live keys', `${content.keys} (${formatBytes(content.liveBytes)})`],
          ['versions', [...content.kubernetesVersions, describeDatastore(content)].join(', ')],
          ['Nodes', inWords(content.nodes, 12) || 'none'],
          ['alarms', content.alarms.join(', ') || 'none'],
        );
      output.say([...columns(rows), ...largest('KIND', facts.kinds), ...largest('NAMESPACE', facts.namespaces)]);
      output.say([...(rebuild?.lines ?? []), '']);
      output.findings(findings);
      if (!facts.usable) output.say('It cannot be restored.', 'red');
      else output.say(token === 'ok' ? 'It can be restored.' : 'It can be restored by whoever has its token.', 'green');
    });
    return facts.usable ? EXIT.done : EXIT.failed;
  });

export async function tokensFor({ session }: Context, tokenFile?: string, reachedCluster?: ReachedCluster) {
  if (tokenFile)
    return clusterFileToken(session, { token: { file: resolve(tokenFile) } }).catch((thrown: unknown) => {
      throw new UsageFault(
        findingsOf(thrown).map((found) => ({ ...found, remedy: "Give a copy of a server's server/token file." })),
      );
    });
  return reachedCluster ? knownTokens(session, reachedCluster) : [];
}

function describeDatastore(content: Content): string {
  const { label, hasMembers } = datastoreOf(content);
  return hasMembers ? `${label} ${content.etcdVersion ?? 'unknown'}` : label;
}

const MAX_ROWS = 25;

function largest(title: string, sums: ReturnType<typeof sumBy>): string[] {
  const rows = sums
    .slice(0, MAX_ROWS)
    .map(({ name, count, bytes }) => [name || '(none)', String(count), formatBytes(bytes)]);
  const more = sums.length > MAX_ROWS ? [`... and ${sums.length - MAX_ROWS} smaller. --json has all.`] : [];
  return rows.length ? ['', ...columns([[title, 'COUNT', 'SIZE'], ...rows]), ...more] : [];
}
