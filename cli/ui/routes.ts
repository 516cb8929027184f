// What each address shows or does. Nothing that changes anything is a GET.
import { findingsOf, UsageFault, type Finding } from '../../core/finding.js';
import { fleetDocument } from '../../core/fleet/document.js';
import { documentOf } from '../../core/report/document.js';
import { markup, toHtml, type Html } from '../../core/report/html.js';
import { inWords } from '../../core/text.js';
import { members, openRuns, timeline } from '../../core/ui/cluster-page.js';
import { startIn, wakeForm } from '../../core/ui/forms.js';
import { clusterAddress, runAddress, type Later, type Page } from '../../core/ui/frame.js';
import { findingList, section, verdict } from '../../core/ui/parts.js';
import { waysFrom } from '../../core/ui/recording-points.js';
import { namespaceForm, planned, refused } from '../../core/ui/restore-page.js';
import { runPage } from '../../core/ui/run-page.js';
import type { Backend } from './backend.js';

export type Answer = (Page & { status?: number }) | { goTo: string } | { download: string };

export interface Asked {
  backend: Backend;
  /** The query of a GET, or the body of a POST. */
  form: URLSearchParams;
  /** Aborts when the browser has gone. */
  signal: AbortSignal;
  /** Turns what was thrown into findings. */
  explain: typeof findingsOf;
}

type Routes = Map<string, (asked: Asked) => Answer | Promise<Answer>>;

function field(form: URLSearchParams, name: string): string {
  const value = form.get(name);
  if (value) return value;
  throw UsageFault.of('invalid-input', `the request has no "${name}"`, 'Go back, and reload that page.');
}

const reasonIn = (form: URLSearchParams) => form.get('reason')?.trim() || undefined;

const later = (
  { explain }: Asked,
  waiting: Html,
  work: Promise<Html>,
  orElse: (findings: Finding[]) => Html = findingList,
): Later => ({ waiting, ready: work.catch((thrown: unknown) => orElse(explain(thrown))) });

function fleet(asked: Asked): Page {
  const names = asked.backend.names();
  if (!names.length) {
    const help = markup`<p>No cluster is known. Start this page with <code>requorum ui -c FILE</code> or <code>requorum ui --clusters DIR</code>.</p>`;
    return { title: 'Fleet', parts: [help] };
  }
  const shown = asked.backend.fleet(asked.signal).then((rows) => {
    const document = fleetDocument(rows, Date.now(), clusterAddress);
    const sections = document.sections.map(({ heading, block }) => section(heading, block));
    return markup`${verdict(document.state, document.verdict)}${sections}<p class="quiet">${document.title}. Reload to look again.</p>`;
  });
  // In an incident nobody should have to wait for all the other clusters.
  const links = names.map((name) => markup`<a href="${clusterAddress(name)}">${name}</a> `);
  return { title: 'Fleet', parts: [later(asked, markup`Looking at ${links}`, shown)] };
}

function cluster(asked: Asked): Page {
  const { backend, form, signal, explain } = asked;
  const name = field(form, 'cluster');
  const known = backend.runs(name);
  const open = known.then(({ runs, isAsleep }) => (isAsleep ? wakeForm({ cluster: name }) : openRuns(runs)));
  const examining = backend.examine(name, signal);
  const examined = examining.then((found) => members(name, found));
  // PAM locks an account after a few wrong passwords, so one page tries a password once.
  const listing = examining
    .then(({ advice }) => advice.findings.filter(({ code }) => code === 'sudo-password'))
    .catch(() => [])
    .then(async (refusals) => (refusals.length ? refusals : backend.snapshots(name, signal)));
  const points = Promise.all([
    listing.catch((thrown: unknown) => explain(thrown)),
    // The part above says why.
    known.then(({ runs }) => runs).catch(() => []),
    backend.recorded(name, signal).catch(() => undefined),
  ]).then(([storage, runs, recorded]) => timeline(name, storage, runs, Date.now(), recorded));
  return {
    title: name,
    parts: [
      later(asked, markup`Asking for its runs…`, open),
      later(asked, markup`Asking its servers…`, examined),
      later(asked, markup`Listing its snapshots…`, points),
    ],
  };
}

function point({ form }: Asked): Answer {
  const ways = waysFrom(field(form, 'cluster'), `at:${field(form, 'at').trim()}`);
  return { goTo: form.get('way') === 'all' ? ways.all : ways.namespaces };
}

function namespaces(asked: Asked): Page {
  const [name, snapshot] = [field(asked.form, 'cluster'), field(asked.form, 'snapshot')];
  const shown = asked.backend
    .namespaces(name, snapshot, asked.signal)
    .then((found) => namespaceForm(name, snapshot, found));
  return { title: 'Bring back namespaces', cluster: name, parts: [later(asked, markup`Reading ${snapshot}…`, shown)] };
}

const PLANNED = ['restore-snapshot', 'restore-objects'];

function plan(asked: Asked): Page {
  const { backend, form, signal } = asked;
  const start = startIn(form);
  const { runbook, inputs } = start;
  const reject = (message: string, remedy: string) => UsageFault.of('invalid-input', message, remedy);
  if (!PLANNED.includes(runbook)) throw reject(`this page plans only ${inWords(PLANNED)}`, 'Use "requorum plan".');
  if (inputs.snapshot === 'now')
    throw reject('a plan with the snapshot "now" would save one', "Start it from the cluster's page.");
  if (runbook === 'restore-objects' && !inputs.namespaces)
    throw reject('no namespace is chosen', 'Go back, and tick at least one.');
  const shown = backend.plan(start, signal).then((frozen) => planned(start, frozen));
  const orElse = (findings: Finding[]) => refused(start, findings, backend.isShared);
  return {
    title: `Plan of ${runbook} on ${start.cluster}`,
    cluster: start.cluster,
    parts: [later(asked, markup`Verifying the snapshot, and comparing it with the cluster…`, shown, orElse)],
  };
}

async function run({ backend, form }: Asked): Promise<Answer> {
  const id = field(form, 'run');
  const view = await backend.run(id);
  return view ? runPage(view, new Date().toISOString()) : { status: 503, title: id, parts: [wakeForm({ run: id })] };
}

const report = async ({ backend, form }: Asked) => ({
  download: toHtml(documentOf(await backend.report(field(form, 'run')), new Date().toISOString())),
});

export const GET: Routes = new Map(
  Object.entries({
    '/': fleet,
    '/cluster': cluster,
    '/point': point,
    '/namespaces': namespaces,
    '/plan': plan,
    '/run': run,
    '/report': report,
  }),
);

export const POST: Routes = new Map(
  Object.entries({
    '/start': async ({ backend, form }: Asked) => {
      const start = { ...startIn(form), runbook: field(form, 'runbook') };
      return { goTo: runAddress(await backend.start(start, reasonIn(form))) };
    },
    '/approve': async ({ backend, form }: Asked) => {
      const id = field(form, 'run');
      await backend.approve(id, form.get('confirm') ?? '', field(form, 'approvals'), reasonIn(form));
      return { goTo: runAddress(id) };
    },
    '/resume': async ({ backend, form }: Asked) => ({
      goTo: runAddress(await backend.resume(field(form, 'run'), { reason: reasonIn(form) })),
    }),
    '/abort': async ({ backend, form }: Asked) => {
      const id = field(form, 'run');
      await backend.abort(id, reasonIn(form));
      return { goTo: runAddress(id) };
    },
    '/wake': async ({ backend, form }: Asked) => {
      const goTo = form.has('run') ? runAddress(field(form, 'run')) : clusterAddress(field(form, 'cluster'));
      await backend.wake();
      return { goTo };
    },
  }),
);
