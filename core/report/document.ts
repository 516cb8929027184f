// What a report says, apart from how Markdown or HTML show it. Every string here is plain text, and none is trusted.
import { does } from '../effects.js';
import { headline, isError, type Finding } from '../finding.js';
import { byOutcome } from '../object-list.js';
import { describeMembers, resultName, stepLabel } from '../run/describe.js';
import { secondsBetween } from '../run/figures.js';
import type { StepState } from '../run/state.js';
import { capitalised, formatDuration, groupBy, inWords, took, unique } from '../text.js';
import type { Report } from './report.js';
import { timelineOf, type Timeline } from './timeline.js';

/** A cell with several lines is a list. */
export type Cell = string | string[] | { text: string; href: string };

export type Block =
  { facts: [string, Cell][] } | { head: string[]; rows: Cell[][] } | { items: string[] } | { timeline: Timeline };

export type Document = ReturnType<typeof documentOf>;

const time = (at: string) => `${at.slice(0, 19).replace('T', ' ')} UTC`;
const span = (seconds: number) => took(seconds * 1000);

export function documentOf(report: Report, now: string) {
  const { runbook, cluster, state, findings, steps, blocks, messages, costs, kept, notChecked } = report;
  const timeline = timelineOf(report, now);
  const order = ['error', 'warning', 'info'];
  const sorted = findings.toSorted((a, b) => order.indexOf(a.severity) - order.indexOf(b.severity));
  const sections: Record<string, Block | undefined | 0> = {
    Summary: { facts: summary(report) },
    Findings: sorted.length && {
      head: ['Severity', 'Finding', 'Next'],
      rows: sorted.map((found) => [found.severity, findingLines(found), found.remedy]),
    },
    Objects: report.objects?.length && {
      head: ['Outcome', 'Kind', 'Namespace', 'Name', 'Why'],
      rows: byOutcome(report.objects).map((one) => [one.outcome, one.kind, one.namespace ?? '', one.name, one.reason]),
    },
    Timeline: timeline && { timeline },
    'Steps, and the evidence for each': steps.length && {
      head: ['Step', 'Nodes', 'Result', 'Took', 'Evidence'],
      rows: stepRows(steps),
    },
    'What was not checked': {
      items: notChecked.length ? notChecked : ['Nothing that the runbook checks was left out.'],
    },
    'What blocked it': blocks.length && {
      head: ['When', 'Finding'],
      rows: blocks.flatMap(({ at, findings: some }) => some.map((found) => [time(at), findingLines(found)])),
    },
    'What people did': messages.length && {
      head: ['When', 'What', 'Who', 'Why'],
      rows: messages.map(({ at, command, by, reason }) => [time(at), command, by, String(reason ?? '')]),
    },
    'What the plan said would be lost': costs.length && { items: costs },
    'What was kept': kept.length
      ? { head: ['Node', 'Folder'], rows: kept.map(({ node, path }) => [node, path]) }
      : { items: ['Nothing was moved aside.'] },
  };
  const cause = findings.find(isError);
  return {
    title: `${runbook} on ${cluster}`,
    state,
    verdict: `${capitalised(state.replace('-', ' '))}${cause ? `: ${headline(cause)}` : '.'}`,
    sections: Object.entries(sections).flatMap(([heading, block]) => (block ? { heading, block } : [])),
  };
}

const findingLines = (found: Finding) => [`${headline(found)} (${found.code})`, ...found.evidence];

function summary(report: Report): [string, Cell][] {
  const { snapshot, dataAgeSeconds: age, approvals, startedAt, endedAt } = report;
  const inputs = Object.entries(report.inputs).map(([name, value]) => `${name} = ${String(value)}`);
  const because = (reason: string | null) => (reason ? `: ${reason}` : '');
  const approvers = approvals.map(({ by, at, reason }) => `${by} at ${time(at)}${because(reason)}`);
  const facts: Record<string, Cell | null | undefined | false> = {
    Run: [report.id, ...report.continues.map((id) => `continues ${id}`)],
    Purpose: report.summary,
    Inputs: inputs.length > 0 && inputs,
    Started: `${time(startedAt)} by ${report.startedBy ?? 'someone who gave no name'}${because(report.reason)}`,
    Ended: endedAt ? `${time(endedAt)}, after ${span(secondsBetween(startedAt, endedAt))}` : 'not yet',
    'Approved by': approvers.length ? [...approvers, 'Names are as the sender gave them.'] : noApprover(report),
    Snapshot: snapshot && [
      snapshot.location,
      `taken ${time(snapshot.createdAt)}${snapshot.sha256 ? `; ${snapshot.keys} keys at revision ${snapshot.revision}` : '; not verified'}`,
      ...(snapshot.sha256 ? [`SHA-256 ${snapshot.sha256}`] : []),
    ],
    'Data age (RPO)':
      age !== null &&
      `${formatDuration(age * 1000)}, when the ${report.outage ? 'cluster was stopped' : 'drill began'}`,
    'Outage (RTO)': outageOf(report),
  };
  return Object.entries(facts).filter((row): row is [string, Cell] => !!row[1]);
}

function noApprover({ steps, beganElsewhere }: Report): string {
  const approvals = steps.filter(does('asks-approval'));
  if (steps.length && !approvals.length) return 'nobody: it needs no approval';
  return beganElsewhere || approvals.some(({ state }) => state === 'done')
    ? 'not known: the operation began in a run of which there is no record here'
    : 'nobody';
}

function outageOf({ outage, recoverySeconds, isDrill }: Report): Cell {
  if (!outage)
    return isDrill && recoverySeconds !== null
      ? `none; fetching the snapshot and restoring it into a temporary database took ${span(recoverySeconds)}`
      : 'none: the servers were not all stopped';
  const { from, etcdBack, until } = outage;
  if (!until) return `began ${time(from)}, and this run did not verify that it has ended`;
  if (recoverySeconds === null) return `ended ${time(until)}; it began in a run of which there is no record here`;
  return [
    `at most ${span(recoverySeconds)}, from the first stop until every API server was seen to serve`,
    ...(etcdBack ? [`etcd had a leader again after ${span(secondsBetween(from, etcdBack))}`] : []),
  ];
}

/** The nodes of one batch share a row, so that a thousand agents stay short. */
function stepRows(steps: StepState[]): Cell[][] {
  const lasted = ({ startedAt, endedAt }: Pick<StepState, 'startedAt' | 'endedAt'>) =>
    startedAt && endedAt ? span(secondsBetween(startedAt, endedAt)) : '';
  const batches = groupBy(steps, ({ batch, state, startedAt }) => `${batch} ${state} ${startedAt}`);
  return [...batches.values()].flatMap((group) => {
    const [step] = group;
    if (step.parts)
      return step.parts.map((part) => [`${step.id}: ${part.name}`, 'worker', part.state, lasted(part), part.detail]);
    const results = group
      .flatMap(({ check }) => check?.results ?? [])
      .filter(({ state }) => state !== 'not-applicable');
    const alike = [...groupBy(results, ({ condition, state, detail }) => `${condition} ${state} ${detail}`).values()];
    const evidence = [
      ...unique(group.flatMap(({ note }) => note ?? [])),
      ...alike.map(
        (same) =>
          `"${resultName(same[0], step.check)}" ${same[0].state} on ${inWords(unique(nodesOf(same)), 6)}: ${same[0].detail}`,
      ),
      ...(step.check?.members.length ? [describeMembers(step.check)] : []),
    ];
    return [[stepLabel({ ...step, node: null }), inWords(nodesOf(group), 6), step.state, lasted(step), evidence]];
  });
}

const nodesOf = (some: Pick<StepState, 'node'>[]) => some.flatMap(({ node }) => node ?? []);
