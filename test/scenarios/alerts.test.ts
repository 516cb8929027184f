import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { GAUGES } from '../../worker/metrics.js';
import { lacksPromtool, promtool } from '../support/metrics.js';
import { folderWith } from '../unit/support/files.js';

const pathOf = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));
const read = (path: string) => readFileSync(pathOf(path), 'utf8');
const RULES = pathOf('examples/alerts.yaml');
const rules: { alert: string; expr: string }[] = parse(readFileSync(RULES, 'utf8')).groups[0].rules;
const served = Object.keys(GAUGES).map((name) => `requorum_${name}`);

const DAY = 86_400;
/** The test's clock starts at 0, and the alerts are read two hours later. */
const HEALTHY = {
  temporal_up: '1x120',
  // A worker that has just started knows nothing for a moment.
  health: '1x110 0x9',
  restorable: '1x110 0x9',
  restorable_unknown: '0x110 1x9',
  data_stale: '0x120',
  recording_up: '1x120',
  recording_last_gap_timestamp_seconds: '0x120',
  runs_blocked: '0x120',
  // An approval that comes in time is no news.
  runs_awaiting_approval: '0x110 1x9',
  drill_failing: '0x120',
  drill_last_success_timestamp_seconds: `${-7 * DAY}x120`,
  snapshot_age_seconds: `${8 * DAY}x120`,
  recovery_time_seconds: '840x120',
  notifications_failed: '0x120',
};
type Values = Partial<typeof HEALTHY>;

const MORE_LABELS = { recovery_time_seconds: ',runbook="rehearse"', health: ',state="serving"' };

/** Two workers report the same, of a cluster "prod" with these values and of a healthy one. */
const seriesOf = (values: Values, [prod, well]: string[]) =>
  ['a', 'b'].flatMap((instance) =>
    Object.entries({ ...HEALTHY, ...values }).flatMap(([name, own]) => {
      if (name === 'temporal_up') return { series: `requorum_${name}{instance="${instance}"}`, values: own };
      const labels = `instance="${instance}"${MORE_LABELS[name] ?? ''}`;
      return [
        { series: `requorum_${name}{${prod},${labels}}`, values: own },
        { series: `requorum_${name}{${well},${labels}}`, values: HEALTHY[name as keyof Values] },
      ];
    }),
  );

const CASES: [what: string, values: Values, fires?: string][] = [
  ['all is well', {}],
  ['Temporal is away for a moment', { temporal_up: '1x117 0x2' }],
  ['Temporal is away', { temporal_up: '0x120' }, 'RequorumNoWorker'],
  ['the workers are gone', { temporal_up: '1x60 stale' }, 'RequorumNoWorker'],
  ['a copy is corrupt', { restorable: '1x118 0x1', restorable_unknown: '0x120' }, 'RequorumNotRestorable'],
  ['a bucket stays silent', { restorable: '1x80 0x39', restorable_unknown: '0x80 1x39' }, 'RequorumRestorableUnknown'],
  ['uploads have stopped', { data_stale: '0x118 1x1' }, 'RequorumDataStale'],
  ['the recorder has died', { recording_up: '1x118 0x1' }, 'RequorumRecordingDown'],
  ['the recording has a new gap', { recording_last_gap_timestamp_seconds: '7000x120' }, 'RequorumRecordingGap'],
  ['a server stays down', { health: '1x80 0x39' }, 'RequorumNotServing'],
  ['a run is blocked', { runs_blocked: '0x118 1x1' }, 'RequorumRunBlocked'],
  ['nobody approves', { runs_awaiting_approval: '0x100 1x19' }, 'RequorumApprovalWaiting'],
  ['a drill fails', { drill_failing: '0x118 1x1' }, 'RequorumDrillFailing'],
  ['drills have stopped', { drill_last_success_timestamp_seconds: `${-8 * DAY}x120` }, 'RequorumDrillOverdue'],
  ['no snapshot is taken', { snapshot_age_seconds: `${10 * DAY}x120` }, 'RequorumSnapshotOld'],
  ['a rehearsal is slow', { recovery_time_seconds: '960x120' }, 'RequorumRehearsalSlow'],
  ['a notification is lost', { notifications_failed: '0x118 1x1' }, 'RequorumNotificationFailed'],
];

/** The labels of the two clusters' series, as Prometheus stores them. */
const SCRAPES = {
  'as served': ['cluster="prod"', 'cluster="well"'],
  'from a target with a label "cluster"': ['prod', 'well'].map((name) => `cluster="ops",exported_cluster="${name}"`),
  "beside another team's cluster of that name": ['cluster="prod",job="ours"', 'cluster="prod",job="theirs"'],
};

test.skipIf(lacksPromtool)('promtool accepts the rules, and each has a case that fires it', () => {
  expect(promtool(['check', 'rules', RULES])).toContain(`SUCCESS: ${rules.length} rules found`);
  expect(new Set(CASES.flatMap(([, , fires]) => fires ?? []))).toEqual(new Set(rules.map(({ alert }) => alert)));
});

describe.skipIf(lacksPromtool).each(Object.entries(SCRAPES))('%s', (_how, labels) => {
  test.each(CASES)('when %s, just the fitting alert fires, and once', (_what, values, fires) => {
    const cluster = fires === 'RequorumNoWorker' ? '' : ',cluster="prod"';
    const check = {
      expr: 'count by (alertname, cluster) (ALERTS{alertstate="firing"})',
      eval_time: '2h',
      exp_samples: fires ? [{ labels: `{alertname="${fires}"${cluster}}`, value: 1 }] : [],
    };
    const tests = [{ interval: '1m', input_series: seriesOf(values, labels), promql_expr_test: [check] }];
    const folder = folderWith({ 'test.yaml': stringify({ rule_files: [RULES], tests }) });
    expect(promtool(['test', 'rules', `${folder}/test.yaml`])).toContain('SUCCESS');
  });
});

test('the rules name only metrics that the worker serves, and the manual has them all', () => {
  expect(served).toEqual(expect.arrayContaining(rules.flatMap(({ expr }) => expr.match(/requorum_\w+/g)!)));
  expect(read('docs/operating.md').match(/(?<=^- `)requorum_\w+/gm)).toEqual(served);
});
