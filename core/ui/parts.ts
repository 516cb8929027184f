// What several pages show.
import { errorsFirst, headline, isError, type Finding } from '../finding.js';
import { byOutcome, describeCounts, type ObjectGroup } from '../object-list.js';
import type { Plan } from '../plan/plan.js';
import type { Block } from '../report/document.js';
import { markup, show } from '../report/html.js';
import { checkLegend, planFacts, planRows } from '../run/describe.js';
import { inWords } from '../text.js';

export const section = (heading: string, block: Block) => markup`<h2>${heading}</h2>${show(block)}\n`;

/** `tone` is a run's state, which gives the colour. */
export const verdict = (tone: string, text: string) => markup`<p class="verdict ${tone}">${text}</p>`;

function finding(found: Finding) {
  const { severity, code, evidence, remedy } = found;
  const lines = evidence.length > 0 && markup`<pre>${evidence.map((line) => markup`${line}\n`)}</pre>`;
  const next = remedy !== 'Nothing.' && markup`<p class="quiet">Next: ${remedy}</p>`;
  return markup`<div class="finding ${severity}"><p><span class="word ${isError(found) ? 'failed' : severity}">${severity}</span> ${headline(found)} <span class="quiet">(${code})</span></p>${lines}${next}</div>\n`;
}

export const findingList = (findings: Finding[]) => markup`${errorsFirst(findings).map(finding)}`;

export function losses(costs: string[], objects: ObjectGroup[] | undefined) {
  const items = costs.length ? costs : ['The plan names no loss.'];
  const counts = objects && markup`<p>Objects, once it has run: ${describeCounts(objects)}.</p>`;
  return markup`${section('What would be lost', { items })}${counts}`;
}

const [MAX_NAMES, MAX_GROUPS] = [20, 200];

export function objectTable(groups: ObjectGroup[] | undefined) {
  if (!groups?.length) return markup``;
  const rows = byOutcome(groups)
    .slice(0, MAX_GROUPS)
    .map(({ outcome, kind, namespace, names, reason }) => [
      outcome,
      kind,
      namespace ?? '',
      inWords(names, MAX_NAMES),
      reason,
    ]);
  const isCut = groups.length > MAX_GROUPS || groups.some(({ names }) => names.length > MAX_NAMES);
  const rest =
    isCut &&
    markup`<p class="quiet">Not all are named. "requorum plan --json" and a run's report name every object.</p>`;
  return markup`${section('Objects', { head: ['Outcome', 'Kind', 'Namespace', 'Names', 'Why'], rows })}${rest}`;
}

export function planTables(plan: Plan) {
  const [facts, legend] = [planFacts(plan), checkLegend(plan)];
  const steps = show({ head: ['Step', 'Nodes', 'Does'], rows: planRows(plan) });
  return markup`<h2>Plan, with what is checked after each step</h2>${facts.length > 0 && show({ facts })}${steps}${legend.length > 0 && show({ facts: legend })}`;
}
