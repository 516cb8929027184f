import { readFleet } from '../../client/fleet.js';
import { knownClusters } from '../../client/targets.js';
import { UsageFault } from '../../core/finding.js';
import { FLEET_HEAD, fleetCells, fleetDocument, fleetVerdict, isRestorable } from '../../core/fleet/document.js';
import { toHtml } from '../../core/report/html.js';
import { columns, inWords, namesOf } from '../../core/text.js';
import { EXIT } from '../exit-codes.js';
import { saveAs, type Output } from '../output.js';
import { exitOnInterrupt } from '../signals.js';

const NOTE_MS = 5000;

export async function fleet(output: Output, { clusters, html }: { clusters?: string; html?: string }): Promise<number> {
  const members = knownClusters({ clusters });
  if (!members.length) {
    const message = clusters ? `${clusters} has no cluster file` : 'no cluster is known';
    throw UsageFault.of('unknown-cluster', message, 'Give a folder of files that end in .yaml, with --clusters DIR.');
  }
  exitOnInterrupt();
  const waiting = new Set(namesOf(members));
  const timer = setInterval(() => output.note(`waiting for ${inWords([...waiting], 5)}`), NOTE_MS);
  const rows = await readFleet(members, { onRow: ({ name }) => waiting.delete(name) }).finally(() =>
    clearInterval(timer),
  );

  const now = Date.now();
  // The page is written first: with --json, a failure to write it must be the only document printed.
  if (html) await saveAs(html, toHtml(fleetDocument(rows, now)));
  output.result({ clusters: rows }, () => {
    for (const { name, health, findings } of rows) {
      if (health.state === 'serving' && !findings.length) continue;
      output.say(`${name}: ${health.summary}`, 'bold');
      output.findings(findings);
      output.say('');
    }
    const { isFine, verdict } = fleetVerdict(rows);
    const head = FLEET_HEAD.map((title) => title.toUpperCase());
    output.say([...columns([head, ...rows.map((row) => fleetCells(row, now))]), '']);
    output.say(verdict, isFine ? 'green' : undefined);
  });
  if (html) output.note(`Wrote ${html}.`);
  return rows.every(isRestorable) ? EXIT.done : EXIT.failed;
}
