// From a snapshot to a run: the choice of namespaces, and then the plan or its refusal.
import type { Finding } from '../finding.js';
import type { Plan } from '../plan/plan.js';
import { markup, show, type Html } from '../report/html.js';
import { compare } from '../snapshots/diff.js';
import { isDear, keyText, objectOf, type LiveKey } from '../snapshots/objects.js';
import { groupBy, plural } from '../text.js';
import { choices, fieldsOf, hidden, REASON, startForm, type Start } from './forms.js';
import { findingList, losses, objectTable, planTables, verdict } from './parts.js';

type Keys = Map<string, LiveKey>;

/** Those that have lost most come first. `gone` is null where the cluster could not be read. */
export function namespacesIn(snapshot: Keys, live: Keys | undefined) {
  const byNamespace = (keys: string[]) =>
    groupBy(keys.map(objectOf).filter(isDear), ({ kind, name, namespace }) =>
      kind === 'Namespace' ? name : namespace,
    );
  const removed = live && byNamespace(compare(snapshot, live).removed);
  return [...byNamespace([...snapshot.keys()].map(keyText))]
    .filter(([name]) => name)
    .map(([name, { length }]) => ({ name, objects: length, gone: removed ? (removed.get(name)?.length ?? 0) : null }))
    .sort((a, b) => (b.gone ?? 0) - (a.gone ?? 0) || a.name.localeCompare(b.name));
}

export function namespaceForm(
  cluster: string,
  snapshot: string,
  { namespaces, findings }: { namespaces: ReturnType<typeof namespacesIn>; findings: Finding[] },
): Html {
  const boxes = namespaces.map(({ name, objects, gone }) => {
    const lost = gone ? markup`, <span class="word failed">${gone} gone since</span>` : '';
    return markup`<label><input type="checkbox" name="set.namespaces" value="${name}">${name} <span class="quiet">(${plural(objects, 'object')}${lost})</span></label>`;
  });
  return markup`<p>From ${snapshot}, with no rollback and no outage.</p>${findingList(findings)}
<form action="/plan">${hidden(fieldsOf({ runbook: 'restore-objects', cluster, inputs: { snapshot } }))}
<fieldset><legend>Namespaces</legend>${boxes}</fieldset>
<fieldset><legend>Objects that exist are kept</legend><label><input type="checkbox" name="set.existing" value="replace">Replace them with the snapshot's</label></fieldset>
<button>See what would be lost</button></form>`;
}

const inputTable = ({ inputs }: Start) => show({ facts: Object.entries(inputs) });

export function planned(start: Start, plan: Plan): Html {
  const form = startForm(
    start,
    markup`<p>The run plans again, and then waits for your approval.</p>${REASON}<button>Start ${start.runbook}</button>`,
  );
  const { objects } = plan.operation;
  return markup`${verdict('planning', 'Preflight has passed. Nothing has been changed.')}${inputTable(start)}
${losses(plan.costs, objects)}${findingList(plan.findings)}${form}${objectTable(objects)}${planTables(plan)}`;
}

/** The workers of a shared Temporal may reach what this machine does not. */
export function refused(start: Start, findings: Finding[], hasOtherWorkers: boolean): Html {
  const boxes = choices(findings);
  const again =
    boxes && markup`<form action="/plan">${hidden(fieldsOf(start))}${boxes}<button>Plan again</button></form>`;
  const elsewhere =
    hasOtherWorkers &&
    startForm(
      start,
      markup`<p>This was tried from here. A run plans on a worker, and then waits for your approval.</p><button>Start ${start.runbook}</button>`,
    );
  return markup`${verdict('refused', 'A run would be refused.')}${inputTable(start)}${findingList(findings)}${again}${elsewhere}`;
}
