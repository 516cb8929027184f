// A run: where it stands, what a person can do about it, and its record.
import { does } from '../effects.js';
import type { Plan } from '../plan/plan.js';
import { documentOf } from '../report/document.js';
import { markup, show, type Html } from '../report/html.js';
import type { RunRecord } from '../report/record.js';
import { reportOf } from '../report/report.js';
import { findingsToShow, FOUND_AFTERWARDS, goesOnAsItIs, isReversible, undoCommand } from '../run/describe.js';
import { hasEnded, type RunState } from '../run/state.js';
import { asTyped, choices, postForm, REASON, repairForm, startForm, type Start } from './forms.js';
import { address, clusterAddress, type Page } from './frame.js';
import { findingList, losses, objectTable, planTables, section, verdict } from './parts.js';

export interface RunView {
  record: RunRecord;
  /** The runs of its operation that it continues. */
  earlier: RunState[];
  /** While it awaits approval. */
  plan?: Plan | undefined;
  /** How it was started, if it was refused. */
  asked?: Start | undefined;
  waitingFor: string[];
  /** The run in the Temporal UI. */
  link?: string | undefined;
}

/** The run that takes this one back, if one can. */
export function undoOf(run: RunState): Start | undefined {
  const { cluster, operation, state, steps } = run;
  if (!operation) return undefined;
  const canGoBack = state === 'succeeded' ? steps.some(does('resets')) : undoCommand(run);
  if (canGoBack && isReversible(run)) return { runbook: 'undo', cluster, inputs: { operation } };
  // A step that takes objects back also ends its run, and has no undo.
  const wroteObjects = steps.some((step) => step.startedAt && does('changes-objects')(step) && !does('ends-run')(step));
  return wroteObjects && hasEnded(state) ? { runbook: 'undo-objects', cluster, inputs: { operation } } : undefined;
}

/** An approval names this, so that one from a page which has fallen behind does not answer a later question. */
export const approvalsOf = ({ messages }: RunState) =>
  String(messages.filter(({ command }) => command === 'approve').length);

function approveForm(run: RunState): Html {
  const { id, cluster } = run;
  const pattern = [...cluster].map((char) => `\\u{${char.codePointAt(0)?.toString(16)}}`).join('');
  return postForm(
    '/approve',
    { run: id, approvals: approvalsOf(run) },
    markup`<label>To go ahead, type the cluster's name, <b>${cluster}</b> <input type="text" name="confirm" required pattern="${pattern}" title="The cluster's name" autocomplete="off" autocapitalize="off" spellcheck="false"></label>${REASON}<button class="harsh">Approve</button>`,
  );
}

function wayOn({ record: { run }, asked }: RunView): Html | false | undefined {
  const { id, state, cluster, unfinished, advice } = run;
  if (state === 'awaiting-approval') return approveForm(run);
  if (unfinished || !hasEnded(state)) return advice && !goesOnAsItIs(run) && repairForm(advice, cluster, id);
  const boxes = asked && choices(run.findings);
  if (boxes) return startForm(asked, markup`${boxes}${REASON}<button>Start again</button>`);
  // The advice of a run that is over may be days old.
  return advice && markup`<p><a href="${clusterAddress(cluster)}">See what ${cluster} needs now</a></p>`;
}

/** Also beside another repair: a person may bring back the server that the adviser would leave out. */
function resumeForm({ id, state, unfinished }: RunState): Html | undefined {
  if (state !== 'blocked' && state !== 'paused' && !unfinished) return undefined;
  const lead =
    state === 'paused' ? 'It goes on with its next step.' : 'Once the cause is fixed, it can go on as it was planned.';
  return postForm('/resume', { run: id }, markup`<p>${lead}</p>${REASON}<button>Resume</button>`);
}

function undoForm(run: RunState): Html | undefined {
  const undo = undoOf(run);
  const what =
    undo?.runbook === 'undo'
      ? 'Return the cluster to what it was before this operation.'
      : 'Take back the objects that this run wrote.';
  const content = markup`<p>${what} That is a run of its own, which shows its plan and waits for your approval.</p>${REASON}<button>Start ${undo?.runbook}</button>`;
  return undo && markup`<details><summary>Undo</summary>${startForm(undo, content)}</details>`;
}

const abortForm = ({ id }: RunState) =>
  markup`<details><summary>Abort</summary>${postForm(
    '/abort',
    { run: id },
    markup`<p>Any server that it has stopped stays stopped until you resume or undo.</p>${REASON}<button class="harsh">Abort the run</button>`,
  )}</details>`;

function standing({ state, unfinished, disrupted, steps, messages }: RunState, ofReport: string): string {
  if (hasEnded(state))
    return `${ofReport.replace(/\.?$/, '.')}${unfinished && disrupted ? ' The cluster may be down.' : ''}`;
  if (messages.some(({ command }) => command === 'abort')) return 'Aborting, once the work that has begun has ended.';
  const current = steps.find((step) => step.state !== 'done' && step.state !== 'skipped');
  if (state === 'running' && current) return `Running step ${current.id}.`;
  return state === 'awaiting-approval' ? 'Waiting for your approval.' : ofReport;
}

export function runPage(view: RunView, now: string): Page {
  const { record, earlier, plan, waitingFor, link } = view;
  const { run } = record;
  const isOpen = !hasEnded(run.state);
  const document = documentOf(reportOf(record, earlier), now);
  const sections = (...headings: string[]) =>
    markup`${document.sections.flatMap(({ heading, block }) => (headings.includes(heading) ? section(heading, block) : []))}`;
  const { own, afterwards } = findingsToShow(run);
  const hasBegun = !plan && run.steps.length > 0;
  // No part that changes with every step has a control, since a part that is replaced loses its focus.
  const parts: Record<string, Html | false | undefined> = {
    state: verdict(run.state, standing(run, document.verdict)),
    origin:
      plan &&
      markup`<p class="quiet">Started by ${run.by ?? 'someone who gave no name'}${run.reason && `: ${run.reason}`}</p>${show({ facts: Object.entries(asTyped(plan.inputs)) })}`,
    lost: plan && losses(plan.costs, plan.operation.objects),
    findings: markup`${findingList(own)}${afterwards.length > 0 && markup`<p>${FOUND_AFTERWARDS}</p>${findingList(afterwards)}`}`,
    next: wayOn(view),
    resume: resumeForm(run),
    undo: undoForm(run),
    abort: isOpen && abortForm(run),
    waiting: markup`${waitingFor.map((line) => markup`<p class="quiet">${line}</p>`)}`,
    objects: objectTable(run.objectGroups ?? plan?.operation.objects),
    plan: plan && planTables(plan),
    picture: hasBegun && sections('Timeline'),
    steps: hasBegun && sections('Steps, and the evidence for each'),
    record: markup`${!plan && sections('Summary')}${sections('What people did')}`,
    afterwards: hasBegun && !isOpen && sections('What was not checked', 'What was kept'),
    links: markup`<p class="ways"><a href="${address('/report', { run: run.id })}">Save the report</a> ${link && markup`<a href="${link}" rel="noreferrer">Open in the Temporal UI</a>`}</p>`,
  };
  return {
    title: document.title,
    cluster: run.cluster,
    isLive: isOpen,
    parts: Object.entries(parts).map(
      ([id, content]) => markup`<div id="${id}"${id === 'state' && markup` role="status"`}>${content}</div>\n`,
    ),
  };
}
