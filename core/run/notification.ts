import { headline, isError, type Finding } from '../finding.js';
import { formatDuration } from '../text.js';
import { commandOf } from './advice.js';
import { quoted } from './command.js';
import { goesOnAsItIs, nextCommand } from './describe.js';
import { figuresOf } from './figures.js';
import { DRILL_HELD } from './result.js';
import { hasEnded, type Phase, type RunState } from './state.js';

export type Notification = ReturnType<typeof notificationOf | typeof noticeOf>;

export const isNews = (state: Phase) => hasEnded(state) || state === 'awaiting-approval' || state === 'blocked';

const HEADLINES: Partial<Record<Phase, string>> = {
  'awaiting-approval': 'awaits approval',
  blocked: 'is BLOCKED',
  refused: 'was refused',
  aborted: 'was aborted',
  failed: 'FAILED',
};

const [MAX_FINDINGS, MAX_TOLD] = [20, 3];

/** In Slack, `<!channel>` would call everyone, and `<URL|words>` would hide a link. */
const forSlack = (text: string) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');

/** Google Chat refuses a body with fields that it does not know, and has `<users/all>` and `<URL|words>` too. */
export function bodyFor(hostname: string, news: Notification): object {
  if (hostname !== 'chat.googleapis.com') return news;
  return { text: news.text.replaceAll('&lt;', '‹').replaceAll('&gt;', '›').replaceAll('&amp;', '&') };
}

export function notificationOf(run: RunState, at: string) {
  const { id, runbook, cluster, state } = run;
  const errors = run.findings.filter(isError);
  const warnings = run.findings.filter(({ severity }) => severity === 'warning');
  // A command that fences a server or waives an error must be read with its reasons, for which a message has no room.
  const needsReading = run.advice && commandOf(run.advice) && !goesOnAsItIs(run);
  const [figures, next] = [figuresOf(run), needsReading ? `requorum status ${quoted(id)}` : (nextCommand(run) ?? null)];
  const { dataAgeSeconds: age, recoverySeconds: recovery } = figures;
  const costs = state === 'awaiting-approval' ? (run.costs ?? null) : null;
  const lines = [
    `${runbook} on ${cluster} ${HEADLINES[state] ?? state} (run ${id})`,
    state === 'succeeded' &&
      age !== null &&
      recovery !== null &&
      `Data age ${formatDuration(age * 1000)}, ${figures.isDrill ? 'fetched and served in' : 'recovery time'} ${formatDuration(recovery * 1000)}.`,
    ...(errors.length ? errors : warnings)
      .slice(0, MAX_TOLD)
      .map(
        (found) => `${found.severity} [${found.code}] ${headline({ ...found, message: found.message.slice(0, 500) })}`,
      ),
    run.findings.find(({ code }) => code === DRILL_HELD)?.message,
    ...(costs ?? []).map((cost) => `What is lost: ${cost.length > 500 ? `${cost.slice(0, 500)}...` : cost}`),
    costs?.length === 0 && 'Its plan names no loss.',
    next && `Next: ${next}`,
  ];
  return {
    version: 1,
    /** All that Slack shows. */
    text: lines
      .filter((line): line is string => !!line)
      .map((line) => forSlack(line.replace(/\s+/g, ' ')))
      .join('\n'),
    event: state,
    at,
    id,
    runbook,
    cluster,
    schedule: run.schedule ?? null,
    snapshot: run.snapshot?.name ?? null,
    ...figures,
    costs,
    findings: [...errors, ...warnings].slice(0, MAX_FINDINGS),
    next,
  };
}

/** The same fields, for news that is not of a run. */
export function noticeOf(
  about: { event: string; id: string; cluster: string; at: string },
  found: Finding,
  next: string,
) {
  const text = [`${about.cluster}: ${found.message.slice(0, 500)}`, `Next: ${next}`];
  return {
    version: 1,
    text: text.map((line) => forSlack(line.replace(/\s+/g, ' '))).join('\n'),
    ...about,
    ...{ runbook: null, schedule: null, snapshot: null, costs: null },
    ...{ isDrill: false, dataAgeSeconds: null, recoverySeconds: null },
    findings: [found],
    next,
  };
}
