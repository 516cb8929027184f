import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { parsers } from 'prettier/plugins/markdown';
import { describe, expect, test } from 'vitest';
import { error } from '../../core/finding.js';
import { documentOf } from '../../core/report/document.js';
import { toHtml } from '../../core/report/html.js';
import { toMarkdown } from '../../core/report/markdown.js';
import { recordOf } from '../../core/report/record.js';
import { reportOf } from '../../core/report/report.js';
import { summaryOf } from '../../core/run/figures.js';
import { notificationOf } from '../../core/run/notification.js';
import { initialState, reduce, type CheckReport, type RunEvent, type RunState } from '../../core/run/state.js';
import type { Plan } from '../../core/plan/plan.js';
import { plain } from '../../core/text.js';
import { planOf, seeded } from './support/plans.js';

const PLAN = planOf(readFileSync(new URL('../../runbooks/restore-snapshot.yaml', import.meta.url), 'utf8'));
const at = (seconds: number) => new Date(Date.UTC(2026, 2, 1) + seconds * 1000).toISOString();
const indexOf = (step: string) => PLAN.batches.findIndex((batch) => batch.step === step);
const SNAPSHOT = { name: 'snap', location: 'cp-1:/snap', createdAt: at(-3600), sha256: 'abc', revision: 7, keys: 3 };

/** A run with a clock of its own. Each batch takes ten seconds. */
class Played {
  run: RunState;

  constructor(
    id: string,
    private seconds: number,
    private readonly plan: Plan = PLAN,
  ) {
    this.run = initialState(id, 'mine', 'prod', at(seconds));
    this.apply({ type: 'planned', plan }, { type: 'result', batch: 0, result: { snapshot: SNAPSHOT } });
  }

  apply(...events: RunEvent[]) {
    for (const event of events) this.run = reduce(this.run, event, at(this.seconds));
    return this;
  }

  /** Those before `known` were done by an earlier run, and take no time. */
  walk(until = PLAN.batches.length, known = 0) {
    for (const [batch, { skip, checks }] of this.plan.batches.slice(0, until).entries()) {
      if (skip) continue;
      const check: CheckReport = {
        state: 'passed',
        results: checks.map(({ condition }) => ({ condition, node: 'cp-1', state: 'holds', detail: 'seen' })),
        members: [
          { node: 'cp-1', state: batch < indexOf('killall') || batch >= indexOf('restart') ? 'leader' : 'down' },
        ],
      };
      this.apply({ type: 'step', batch, state: 'running' });
      if (batch >= known) this.seconds += 10;
      const note = batch < known ? 'checked before' : undefined;
      this.apply({ type: 'checked', batch, check }, { type: 'step', batch, state: 'done', note });
    }
    return this;
  }

  end(state: 'succeeded' | 'failed') {
    return this.apply({ type: 'ended', state, unfinished: state === 'failed' }).run;
  }
}

const reportFor = (run: RunState, ...earlier: RunState[]) => reportOf(recordOf(run, PLAN), earlier);
const markdownOf = (run: RunState, ...earlier: RunState[]) =>
  toMarkdown(documentOf(reportFor(run, ...earlier), at(9999)));

describe('RPO and RTO', () => {
  // stage and approve, then from 20 s: stop, killall, reset, restart, tidy, wipe-db, two rejoins, and verify until 110 s.
  test('of a plain restore run from the snapshot to the first stop, and from there to the proof', () => {
    const run = new Played('one', 0).walk().end('succeeded');
    expect(reportFor(run)).toMatchObject({
      ...{ state: 'succeeded', dataAgeSeconds: 3620, recoverySeconds: 90 },
      outage: { from: at(20), etcdBack: at(60), until: at(110) },
    });
    expect(markdownOf(run)).toMatch(/\(RPO\) \| 1h, when the cluster was stopped.*\n.*\(RTO\) \| at most 1m 30s,/);
    expect(notificationOf(run, at(120)).text).toContain('Data age 1h, recovery time 1m 30s.');
  });

  const first = new Played('one', 0).walk(indexOf('restart')).end('failed');
  const second = new Played('two', 1000).walk(undefined, indexOf('restart')).end('succeeded');

  test('of a resumed restore count from the stop in the first run, with the wait between', () => {
    expect(reportFor(second, first)).toMatchObject({
      ...{ state: 'succeeded', continues: ['one'], dataAgeSeconds: 3620, recoverySeconds: 1040 },
      outage: { from: at(20), etcdBack: at(1010), until: at(1060) },
    });
    const stops = reportFor(second, first).steps.filter(({ id }) => id === 'stop');
    expect(stops.map(({ startedAt }) => startedAt)).toEqual([at(20), at(20), at(20)]);
  });

  test('are known to a resumed run by itself, once the servers have told it of the stop', () => {
    const told = new Played('two', 1000).apply({ type: 'disrupted', stoppedAt: at(19) });
    const run = told.walk(undefined, indexOf('restart')).end('succeeded');
    expect(summaryOf(run)).toMatchObject({ dataAgeSeconds: 3619, recoverySeconds: 1041 });
    expect(notificationOf(run, at(1070)).text).toContain('Data age 1h, recovery time 17m 21s.');
    expect(reportFor(run, first).recoverySeconds).toBe(1040);
  });

  test("a drill's time is not called a recovery time, and one that failed has none", () => {
    const plan = planOf('{ version: 1, name: drill, summary: Drills., steps: [{ id: drill, uses: drill }] }');
    const parts = ['fetch', 'restore'].map((name) => ({ name, state: 'done', startedAt: at(0), endedAt: at(2) }));
    const drill = () => new Played('one', 0, plan).apply({ type: 'result', batch: 0, result: { parts } } as RunEvent);
    const passed = drill().walk().end('succeeded');
    expect(summaryOf(passed)).toMatchObject({ isDrill: true, recoverySeconds: 4 });
    expect(notificationOf(passed, at(20)).text).toContain('Data age 1h, fetched and served in 4s.');
    expect(summaryOf(drill().end('failed')).recoverySeconds).toBeNull();
  });

  test('are not guessed by a run that saw only one end of the outage', () => {
    expect(reportFor(first)).toMatchObject({ dataAgeSeconds: 3620, recoverySeconds: null });
    expect(markdownOf(first)).toContain('this run did not verify that it has ended');
    expect(reportFor(second)).toMatchObject({ dataAgeSeconds: null, recoverySeconds: null });
    expect(markdownOf(second)).toContain('it began in a run of which there is no record here');
    expect(notificationOf(second, at(1070))).toMatchObject({ dataAgeSeconds: null, recoverySeconds: null });
  });
});

describe('who approved', () => {
  const approvedBy = (run: RunState) => /Approved by \| (.*) \|/.exec(markdownOf(run))?.[1];

  test('is not known where the run that was approved has no record', () => {
    const resumed = new Played('two', 1000).walk(undefined, indexOf('restart')).end('succeeded');
    expect(approvedBy(resumed)).toMatch(/^not known/);
    expect(approvedBy(initialState('three', 'resume', 'prod', at(0)))).toMatch(/^not known/);
  });

  test('is nobody for a run that ended before its approval', () => {
    expect(approvedBy(new Played('one', 0).walk(indexOf('approve')).end('failed'))).toBe('nobody');
  });
});

interface Texts {
  node: string;
  reason: string;
  message: string;
  line: string;
}

/** A restore that blocked and failed, with these texts wherever a host or a person can put one. */
function failedWith({ node, reason, message, line }: Texts): RunState {
  const plan = JSON.parse(JSON.stringify(PLAN), (_key, value) => (value === 'cp-2' ? node : value));
  return new Played('one', 0, plan)
    .apply(
      { type: 'started', by: reason, reason },
      { type: 'message', command: 'approve', message: { by: reason, reason } },
    )
    .walk(indexOf('verify'))
    .apply(
      { type: 'kept', folders: [{ node, path: line }] },
      { type: 'found', findings: [{ ...error('not-checked', message, line), severity: 'warning' }] },
      {
        type: 'waiting',
        state: 'blocked',
        findings: [error('crash-loop', message, message, { node, evidence: [line] })],
      },
    )
    .end('failed');
}

interface MarkdownNode {
  type: string;
  value?: string;
  children?: MarkdownNode[];
}

/** All that is not text, as a real parser sees it. Prettier's also knows Liquid's braces, which are text to others. */
const shapeOf = ({ type, value, children = [] }: MarkdownNode): unknown[] =>
  ['text', 'liquidNode'].includes(type) ? [] : [[type === 'html' ? value : type, ...children.flatMap(shapeOf)]];

async function rendered(texts: Texts) {
  const run = failedWith(texts);
  const html = toHtml(documentOf(reportFor(run), at(9999)));
  const { text: slack } = notificationOf(run, at(9999));
  return {
    words: html.replace(/&#(\d+);/g, (_all, code) => String.fromCharCode(code)),
    slack,
    shape: {
      // A class says only whether a cell is short.
      html: html.match(/<[^>]*>?|>|&(?!#\d+;)/g)!.map((tag) => tag.replace(/^<td class="(word )?"/, '<td')),
      markdown: shapeOf(await parsers.markdown.parse(markdownOf(run), {} as never)),
      slack: slack.match(/[<>\n]|&(?!amp;|lt;|gt;)/g),
    },
  };
}

const all = (text: string): Texts => ({ node: text, reason: text, message: text, line: text });
const harmless = await rendered(all('harmless'));

async function staysText(texts: Texts) {
  const { shape, words, slack } = await rendered(texts);
  expect(shape).toEqual(harmless.shape);
  for (const text of Object.values(texts)) expect(words).toContain(plain(text));
  const unescaped = slack.replaceAll('&lt;', '<').replaceAll('&gt;', '>').replaceAll('&amp;', '&');
  expect(unescaped).toContain(`${texts.node}: ${texts.message}`.replace(/\s+/g, ' ').trim());
}

const HOSTILE = [
  '<script>alert(1)</script>',
  '"><img src=x onerror=alert(1)>',
  "' onmouseover='alert(1)",
  '</title></text></svg><!-- x',
  '&lt;b&gt; &#60;',
  'a | b \\| c \\\\| d\\',
  'one\n\n# two\r\n| x | y |\n```',
  '[click](javascript:alert(1)) ![x](//example.com/x.png) [^1]',
  '**bold** _slanted_ `code` ~~gone~~ $x$',
  'https://example.com www.example.com',
  '# heading',
  '1. item',
  '> quote',
  '<!channel> <https://example.com|your bank> <@U123>',
  'a\u202eb\u2028c\u001b[31m',
];

describe('hostile text stays text in HTML, Markdown and Slack', () => {
  test.each(HOSTILE)('%j', (text) => staysText(all(text)));

  test.each(['\u001b# heading', 'bold no more\u001b'])('with a control character at its edge: %j', (text) =>
    staysText(all(text)),
  );

  test('in any mixture', async () => {
    const piece = fc.oneof(
      fc.constantFrom(...HOSTILE, ...'<>&"\'|\\`*_[]()#-+=~!\n\t '),
      fc.string({ unit: 'binary', maxLength: 3 }),
    );
    const side = fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join(''));
    // Never blank, since a report leaves out what is empty.
    const text = fc.tuple(side, side).map((sides) => sides.join('x'));
    const texts = fc.record({ node: text, reason: text, message: text, line: text });
    await fc.assert(fc.asyncProperty(texts, staysText), seeded(40));
  });
});
