import { readHistory } from '../../activities/snapshots/recorded/read-history.js';
import { loadCluster } from '../../client/targets.js';
import { isError, UsageFault } from '../../core/finding.js';
import { checkSelection } from '../../core/objects/selection.js';
import {
  describeLine,
  homeOf,
  inLines,
  isDeleting,
  type FieldChange,
  type Line,
} from '../../core/recording/history.js';
import { commandsToRestore } from '../../core/run/bring-back.js';
import { runCommand } from '../../core/run/command.js';
import { parseMoment, whyNoMoment } from '../../core/snapshots/copies.js';
import { isDear, keyText, kindMatcher, objectOf, parseObject } from '../../core/snapshots/objects.js';
import { columns, splitList, toSecond } from '../../core/text.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { withTokenFile } from '../snapshot-target.js';

interface Options {
  cluster: string;
  namespace?: string[];
  kind?: string[];
  since?: string;
  until?: string;
  tokenFile?: string;
}

export const history = async (output: Output, object: string | undefined, options: Options) =>
  (await showHistory(output, object, options)).findings.some(isError) ? EXIT.failed : EXIT.done;

export const showHistory = (output: Output, object: string | undefined, options: Options) =>
  directly(output, async (context) => {
    const [since, until] = [timeOf('--since', options.since), timeOf('--until', options.until)];
    if (since !== undefined && until !== undefined && since > until)
      throw UsageFault.of('invalid-input', '--since is later than --until', 'Swap them.');
    const cluster = withTokenFile(loadCluster(options.cluster), options.tokenFile);
    const query = { since, until, ...filterOf(object, options), withFields: object !== undefined };
    const { from, to, changes, findings } = await readHistory(context, { cluster, servers: [] }, query);

    output.result({ cluster: cluster.name, from, to, changes, findings }, () => {
      const lines = inLines(changes);
      const [head = '', ...rows] = columns([['TIME (UTC)', 'CHANGE', 'OBJECT', 'JUST BEFORE'], ...lines.map(cellsOf)]);
      if (rows.length) output.say(head, 'dim');
      for (const [at, [first]] of lines.entries()) {
        output.say(rows[at] ?? '', isDeleting(first) ? 'red' : undefined);
        if (first.fields !== undefined) output.say(describeFields(first.fields).map((line) => `    ${line}`));
      }
      const what = rows.length ? 'These are the changes' : 'Nothing of that kind changed';
      if (rows.length || !findings.some(isError))
        output.say(
          `${rows.length ? '\n' : ''}${what} from ${from} to ${to}.${since ? '' : ' For earlier ones, add --since, as in --since 1d.'}`,
        );
      if (changes.some(({ earliest }) => earliest))
        output.say('A change with ~ reached the recorder late. It may have been made earlier than its time says.');
      output.findings(findings);
      output.say(waysBack(lines, options.cluster), 'bold');
    });
    return { changes, findings };
  });

function timeOf(flag: string, text: string | undefined): number | undefined {
  const time = text === undefined ? undefined : parseMoment(text.trim(), Date.now());
  if (text === undefined || time !== undefined) return time;
  const remedy = 'Write an age such as 20m, or a time with its zone such as 2026-03-01T14:30Z.';
  throw UsageFault.of('invalid-input', `${flag} "${text}" ${whyNoMoment(text.trim())}`, remedy);
}

function filterOf(object: string | undefined, { namespace = [], kind = [] }: Options) {
  const namespaces = namespace.flatMap((text) => text.split(','));
  checkSelection({ namespaces });
  const kinds = kind.flatMap(splitList).map(kindMatcher);
  // As with kubectl, KIND/NAME may have its namespace in the flag.
  const [, type, name] = /^([^/]+)\/([^/]+)$/.exec(object ?? '') ?? [];
  const forms =
    object === undefined ? [] : [object, ...(name ? namespaces.map((one) => `${type}/${one}/${name}`) : [])];
  const named = forms.map(parseObject);
  const wants = (key: string) => {
    const found = objectOf(keyText(key));
    return (
      (!named.length || named.some((matches) => matches(key))) &&
      (!namespaces.length || namespaces.includes(homeOf(found))) &&
      (!kinds.length || kinds.some((isKind) => isKind(found.kind)))
    );
  };
  const asked = [...kinds, ...(object ? [kindMatcher(object.replace(/\/.*/s, ''))] : [])];
  return { wants, wantsNoise: asked.some((isKind) => isKind('Lease') || isKind('Event')) };
}

function cellsOf(line: Line): string[] {
  const [{ time, earliest, before }] = line;
  return [`${toSecond(time)}${earliest ? ' ~' : ''}`, ...describeLine(line), before];
}

function describeFields(fields: FieldChange[] | null): string[] {
  if (!fields) return ['What changed is not known, since one of the two versions could not be opened.'];
  const shown = (value: unknown) => JSON.stringify(value).replace(/^(.{200}).+/s, '$1...');
  return fields.map(({ path, change, from, to }) => {
    if (from === undefined && to === undefined) return `${path}: ${change} (the value is not shown)`;
    return `${path}: ${change === 'changed' ? `${shown(from)} → ${shown(to)}` : `${change} ${shown(from ?? to)}`}`;
  });
}

/** For the last deletion of something that no controller makes again. */
function waysBack(lines: Line[], cluster: string): string[] {
  const last = lines.findLast((line) => isDeleting(line[0]) && line.some(isDear));
  if (!last) return [];
  const snapshot = last[0].before;
  return [
    `\nTo bring back what was deleted at ${toSecond(last[0].time)}, with no outage:`,
    ...commandsToRestore(last.filter(isDear), cluster, snapshot).map((command) => `  ${command}`),
    'To turn the whole cluster back to just before it, and lose every later change:',
    `  ${runCommand('restore-snapshot', cluster, { snapshot })}`,
  ];
}
