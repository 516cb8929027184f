import type { ReachedCluster } from '../../core/host/observation.js';
import { readFirstSound } from '../../activities/snapshots/fetch-snapshot.js';
import type { Context } from '../../activities/session.js';
import { commandsToRestore } from '../../core/run/bring-back.js';
import { keyText, objectOf, parseObject } from '../../core/snapshots/objects.js';
import { Fault, isError, UsageFault, type Finding } from '../../core/finding.js';
import { describePlace } from '../../core/snapshots/copies.js';
import { grouped } from '../../core/snapshots/storage.js';
import { columns, plural, toSecond } from '../../core/text.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { locate, reachCluster, NO_CLUSTER, notRead } from '../snapshot-target.js';

export const find = (
  output: Output,
  object: string,
  references: string[],
  options: { cluster?: string; limit?: string },
) =>
  directly(output, async (context) => {
    const matches = parseObject(object);
    if (!references.length && !options.cluster)
      throw UsageFault.of('usage', 'there is nowhere to look', 'Add -c CLUSTER, or the paths of snapshots.');
    if (options.limit !== undefined && !/^[1-9]\d*$/.test(options.limit))
      throw UsageFault.of('usage', `--limit ${options.limit} is not a count`, 'Write it as in --limit 10.');
    const reachedCluster = options.cluster ? await reachCluster(context, options.cluster) : undefined;
    const { copies, findings, ids } =
      reachedCluster && !references.length
        ? await stored(context, reachedCluster)
        : await named(context, references, reachedCluster);

    const searched = [];
    for (const group of grouped(copies).slice(0, Number(options.limit ?? Infinity))) {
      const {
        copy = group[0],
        content,
        passedOver,
      } = await readFirstSound(context, reachedCluster ?? NO_CLUSTER, group);
      findings.push(...passedOver.map(([first]) => notRead(first)));
      // A snapshot in S3 may have no metadata, and then only its content says which cluster it is of.
      if (ids.length && content?.clusterId && !ids.includes(content.clusterId)) continue;
      findings.push(...(content?.doubts ?? []).filter(isError).map(notRead));
      const [key, entry] = [...(content?.entries ?? [])].find(([one]) => matches(one)) ?? [];
      searched.push({
        name: copy.name,
        location: describePlace(copy.place),
        size: copy.size,
        createdAt: copy.createdAt,
        /** Null if no copy of it could be read. */
        holds: content ? key !== undefined : null,
        key: key ? keyText(key) : null,
        /** The one at which the object was last written. */
        revision: entry?.revision ?? null,
      });
    }

    const snapshots = searched.filter(({ holds }) => holds);
    const newest = snapshots[0] ?? null;
    const rows = searched.map(({ createdAt, name, holds, revision }) => [
      toSecond(createdAt),
      name,
      holds ? `yes, as written at revision ${revision}` : holds === null ? 'unreadable' : 'no',
    ]);
    const next = newest?.key
      ? commandsToRestore([objectOf(newest.key)], options.cluster ?? 'CLUSTER', newest.location)
      : [];
    output.result({ object, newest, snapshots, searched, next, findings }, () => {
      if (rows.length) output.say(columns([['TAKEN', 'NAME', 'HOLDS IT'], ...rows]));
      output.findings(findings);
      if (newest) output.say(`The newest that holds ${object} is ${newest.location}`, 'green');
      else if (findings.some(({ code }) => code === 'not-checked'))
        output.say(`Not every snapshot could be read, so it is not known whether one holds ${object}.`, 'red');
      else output.say(`${object} is in none of ${plural(rows.length, 'snapshot')}.`, 'red');
      if (next.length) output.say(['To bring it back, with no rollback:', ...next], 'bold');
    });
    return newest ? EXIT.done : EXIT.failed;
  });

async function named(context: Context, references: string[], reachedCluster: ReachedCluster | undefined) {
  const found = [];
  for (const reference of references) found.push(await locate(context, reference, reachedCluster));
  const findings = found.flatMap((one): Finding[] => one.findings);
  return { copies: found.map(({ copy }) => copy), findings, ids: [] as string[] };
}

async function stored(context: Context, reachedCluster: ReachedCluster) {
  const { listCopies } = await import('../../activities/snapshots/list-copies.js');
  const { ownSnapshots } = await import('../../activities/snapshots/storage.js');
  const { snapshots, unlisted } = await listCopies(context, reachedCluster);
  const { own, ids, refusal, notes, unidentified } = await ownSnapshots(context, reachedCluster, snapshots);
  const remedy = 'Name the snapshots to search. "snapshots list" shows them.';
  if (refusal) throw new Fault([...context.session.scrub(unlisted), { ...refusal, remedy }]);
  return {
    copies: own,
    ids,
    findings: [...context.session.scrub(unlisted).map(notRead), ...unidentified, ...notes],
  };
}
