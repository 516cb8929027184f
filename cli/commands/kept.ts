import { listKept, purgeKept, type Kept } from '../../activities/observe/kept.js';
import { lastDisruption } from '../../core/host/journal.js';
import { error, Fault, UsageFault, type Finding } from '../../core/finding.js';
import { withLedgers } from '../../core/host/layout.js';
import { quoted, runCommand } from '../../core/run/command.js';
import { RESUME } from '../../core/run/temporal.js';
import { columns, formatBytes, suggest, unique } from '../../core/text.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { loadCluster } from '../../client/targets.js';

const table = (kept: Kept[]) =>
  columns([
    ['OPERATION', 'STATE', 'NODE', 'SIZE', 'FOLDERS'],
    ...kept.map((one) => [one.operation, one.state, one.node, formatBytes(one.bytes), one.paths.join(' ')]),
  ]);

export const list = (output: Output, options: { cluster: string }) =>
  directly(output, async ({ session }) => {
    const { kept, findings } = await listKept(session, loadCluster(options.cluster));
    output.result({ kept, findings }, () => {
      const none = findings.length
        ? 'Not every server could be read, so it is not known what is kept.'
        : 'Nothing is kept.';
      output.say(kept.length ? table(kept) : none);
      output.findings(findings);
    });
    return findings.length ? EXIT.failed : EXIT.done;
  });

export const purge = (output: Output, reference: string | undefined, options: { cluster: string; yes?: boolean }) =>
  directly(output, async ({ session }) => {
    const cluster = loadCluster(options.cluster);
    const inventory = await listKept(session, cluster);
    const { kept, open, findings } = inventory;
    const chosen = kept.find(({ runs }) => reference && runs.includes(reference))?.operation ?? reference;
    // Ids sort by the clocks of the machines that made them. So the last operation in the journal, which an undo would
    // take, is spared as well. So is the last restore of objects, which has an undo of its own.
    const ledgers = withLedgers(kept);
    const newest = [
      kept.findLast(({ operation }) => !ledgers.includes(operation))?.operation,
      lastDisruption(inventory.servers.map(({ seen }) => seen)),
      ledgers.at(-1),
    ];
    const spared = chosen ? [] : kept.filter(({ operation }) => newest.includes(operation));
    const doomed = kept.filter((one) => (chosen ? one.operation === chosen : !spared.includes(one)));
    const command = (operation: string | undefined) =>
      ['requorum', 'kept', 'purge', operation ?? [], '-c', options.cluster].flat().map(quoted).join(' ');

    const refuse = (...found: Finding[]) => {
      output.result({ purged: [], spared: [], findings: found }, () => output.findings(found));
      return EXIT.refused;
    };
    const busy = open.find((operation) => !chosen || operation === chosen);
    if (busy) {
      const remedy = `Finish it first: ${runCommand(RESUME, cluster.name, {})}. What it does not need can be purged by its id.`;
      const message = `an operation is not finished, and may need what ${busy} keeps`;
      return refuse(error('operation-open', message, remedy), ...findings);
    }
    if (chosen && !doomed.length) {
      const known = unique(kept.map(({ operation }) => operation));
      const message = `nothing is kept of ${chosen}${findings.length ? ' on the servers that could be read' : ''}`;
      throw new UsageFault([...findings, error('unknown-operation', message, suggest(chosen, known))]);
    }

    if (doomed.length) output.say(table(doomed));
    if (doomed.length && !options.yes) {
      if (!process.stdin.isTTY) {
        const remedy = `To delete them, so that they can no longer be undone: ${command(reference)} --yes`;
        return refuse(error('not-confirmed', 'nothing was purged, since there is no terminal to ask on', remedy));
      }
      const answer = await output.ask(
        `These operations can then no longer be undone. Type the cluster's name (${cluster.name}) to delete them: `,
      );
      if (answer !== cluster.name)
        throw Fault.of('not-confirmed', 'nothing was purged', "Type the cluster's name, or add --yes.");
    }
    await purgeKept(session, inventory, doomed);
    output.result({ purged: doomed, spared, findings }, () => {
      output.say(`Freed ${formatBytes(doomed.reduce((sum, { bytes }) => sum + bytes, 0))}.`);
      for (const operation of unique(spared.map((one) => one.operation)))
        output.say(`The newest is not deleted, because an undo needs it. To delete it too: ${command(operation)}`);
      output.findings(findings);
    });
    return findings.length ? EXIT.failed : EXIT.done;
  });
