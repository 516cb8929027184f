import { listKept, purgeKept, type Kept } from '../../activities/cluster/kept.js';
import { error, Fault, UsageFault, type Finding } from '../../core/finding.js';
import { columns, formatBytes, suggest, unique } from '../../core/text.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { loadCluster } from '../targets.js';

export interface KeptOptions {
  cluster: string;
  yes?: boolean;
}

const table = (kept: Kept[]) =>
  columns([
    ['OPERATION', 'STATE', 'NODE', 'SIZE', 'FOLDERS'],
    ...kept.map(({ operation, state, node, bytes, paths }) => [
      operation,
      state,
      node,
      formatBytes(bytes),
      paths.join(' '),
    ]),
  ]);

export const list = (output: Output, options: KeptOptions) =>
  directly(output, async ({ session }) => {
    const { kept, findings } = await listKept(session, loadCluster(options.cluster));
    output.result({ kept, findings }, () => {
      output.say(kept.length ? table(kept) : 'Nothing is kept.');
      output.findings(findings);
    });
    return findings.length ? EXIT.failed : EXIT.done;
  });

export const purge = (output: Output, reference: string | undefined, options: KeptOptions) =>
  directly(output, async ({ session }) => {
    const cluster = loadCluster(options.cluster);
    const inventory = await listKept(session, cluster);
    const { kept, open, findings } = inventory;
    const chosen = kept.find(({ runs }) => reference && runs.includes(reference))?.operation ?? reference;
    const doomed = kept.filter(({ operation }) => !chosen || operation === chosen);

    const refuse = (found: Finding) => {
      output.result({ purged: [], findings: [found] }, () => output.findings([found]));
      return EXIT.refused;
    };
    const busy = open.find((operation) => !chosen || operation === chosen);
    if (busy) {
      const remedy = `Finish it first: requorum resume -c ${cluster.name}. An earlier one can be purged by its id.`;
      return refuse(error('operation-open', `operation ${busy} is not finished, and may need what it keeps`, remedy));
    }
    if (chosen && !doomed.length) {
      const known = unique(kept.map(({ operation }) => operation));
      throw new UsageFault([
        error('unknown-operation', `nothing is kept of ${chosen}`, suggest(chosen, known)),
        ...findings,
      ]);
    }

    if (doomed.length) output.say(table(doomed));
    if (doomed.length && !options.yes && process.stdin.isTTY) {
      const answer = await output.ask(
        `These can then no longer be undone. Type the cluster's name (${cluster.name}) to delete them: `,
      );
      if (answer !== cluster.name)
        throw new Fault(error('not-confirmed', 'nothing was purged', "Type the cluster's name, or add --yes."));
    }
    await purgeKept(session, inventory, doomed);
    output.result({ purged: doomed, findings }, () => {
      output.say(`Freed ${formatBytes(doomed.reduce((sum, { bytes }) => sum + bytes, 0))}.`);
      output.findings(findings);
    });
    return findings.length ? EXIT.failed : EXIT.done;
  });
