// Fixed data for the pages of `requorum ui`. `text` goes wherever a host, a file or a person has the word.
import { error, info, warning } from '../../../core/finding.js';
import { unknownCluster } from '../../../core/fleet/row.js';
import { MEMBER_HEAD } from '../../../core/doctor/describe.js';
import { recordOf } from '../../../core/report/record.js';
import { initialState, reduce, type RunEvent, type RunState } from '../../../core/run/state.js';
import { packageFile } from '../../../remote/package-files.js';
import { readFileSync } from 'node:fs';
import { planOf } from './plans.js';

/** Read once, since the copies of a snapshot must agree on its time. */
const NOW = Date.now();
const ago = (minutes: number) => new Date(NOW - minutes * 60_000).toISOString();

export function restorePlan(text = '') {
  const plan = planOf(readFileSync(packageFile('runbooks/restore-snapshot.yaml'), 'utf8'));
  plan.operation.cluster.name += text;
  return {
    ...plan,
    runbook: `restore-snapshot${text}`,
    inputs: { snapshot: `latest${text}` },
    costs: [
      `The snapshot is 2h old: every change to the cluster since ${ago(120)} is lost.${text}`,
      'RKE2 stops on cp-1, cp-2, cp-3. The Kubernetes API is down while no server runs.',
    ],
  };
}

/** A restore that has done the steps before `until`, or all, and then has had these events. */
export function restoreRun(until: string | undefined, events: RunEvent[], text = '', plan = restorePlan(text)) {
  let minutes = 10;
  let run = initialState(`run-1${text}`, plan.runbook, 'prod', ago(minutes));
  const apply = (event: RunEvent) => (run = reduce(run, event, ago((minutes -= 0.05))));
  apply({ type: 'started', by: `ana${text}`, reason: `bad deploy${text}` });
  apply({ type: 'planned', plan });
  for (const [batch, { step, skip, checks }] of plan.batches.entries()) {
    if (skip) continue;
    if (step === 'stop') apply({ type: 'disrupted' });
    apply({ type: 'step', batch, state: 'running' });
    if (step === until) break;
    const results = checks.map(({ condition }) => ({ condition, node: 'cp-1', state: 'holds', detail: `seen${text}` }));
    apply({
      type: 'checked',
      batch,
      check: { state: 'passed', results, members: [{ node: 'cp-1', state: 'leader' }] },
    });
    apply({ type: 'step', batch, state: 'done' });
  }
  events.forEach(apply);
  return run;
}

export const unreachable = (node: string) =>
  error('unreachable', `SSH cannot reach ${node}`, 'Bring it back, or make sure that it is off and stays off.', {
    node,
    evidence: [`connect to ${node}: timed out`],
    inputs: { fenced: node },
  });

export const viewOf = (run: RunState, text = '') => ({
  record: recordOf(run, restorePlan(text)),
  earlier: [],
  plan: run.state === 'awaiting-approval' ? restorePlan(text) : undefined,
  waitingFor: run.state === 'running' ? [`waiting for cp-2 to become a voter${text}`] : [],
});

/** A backend that reaches nothing. `changes` lists what it was told to do. */
export function fixedBackend(text = '') {
  const changes: unknown[][] = [];
  const change =
    (name: string) =>
    async (...given: unknown[]) => (changes.push([name, ...given]), 'run-2');
  const refusal = [unreachable(`cp-3${text}`)];
  const ended = (state, unfinished = false): RunEvent => ({ type: 'ended', state, unfinished });
  const runs = {
    awaiting: restoreRun('approve', [{ type: 'waiting', state: 'awaiting-approval' }], text),
    running: restoreRun('rejoin', [], text),
    blocked: restoreRun('rejoin', [{ type: 'waiting', state: 'blocked', findings: refusal }], text),
    aborted: restoreRun('rejoin', [ended('aborted', true)], text),
    succeeded: restoreRun(undefined, [ended('succeeded')], text),
    refused: { ...initialState('run-1', 'undo', 'prod', ago(1)), state: 'refused', findings: refusal } as RunState,
  };
  const asked = { runbook: 'undo', cluster: 'prod', inputs: { operation: `op${text}` } };
  const copy = (minutes: number, place: object) => {
    const name = `etcd-snapshot-cp-1${text}-${Math.round(Date.parse(ago(minutes)) / 1000)}`;
    return { name, size: 48e6, createdAt: ago(minutes), place: { path: `/s/${name}`, key: name, ...place } };
  };
  const row = (name: string, more: object) => ({
    ...unknownCluster(name, 'no server answers', [], Date.now()),
    ...{ lastDrill: null, runsKnown: true, ...more },
  });
  const fine = { health: { state: 'serving', summary: '' }, restorable: true, dataAgeSeconds: 7200 };
  const summary = (runbook: string, state: string, minutes: number, cause = null) => ({
    ...{ id: `run-1${text}`, runbook: runbook + text, state, startedAt: ago(minutes), cause },
  });
  const recommended = {
    ...{ runbook: 'remove-server', inputs: { server: `cp-3${text}`, fenced: [`cp-3${text}`] }, takeOver: false },
    ...{ command: `requorum run remove-server -c prod --set server=cp-3${text} --set fenced=cp-3`, loses: 'Nothing.' },
  };
  return {
    changes,
    states: runs,
    isShared: false,
    names: () => ['edge', `prod${text}`, 'staging'],
    fleet: async () => [
      row('edge', { findings: refusal }),
      row(`prod${text}`, { ...fine, lastDrill: { state: 'succeeded', endedAt: ago(400) } }),
      row('staging', { ...fine, openRuns: [{ id: 'a', runbook: `restore-objects${text}`, state: 'running' }] }),
    ],
    examine: async () => ({
      head: MEMBER_HEAD,
      rows: [
        [`cp-1${text}`, 'active', 'leader', 'cp-1', '48211', '46.0 MiB', '3f2a91c0', 'cp-1, cp-2, cp-3'],
        ['cp-2', 'active', 'follower', 'cp-1', '48211', '46.0 MiB', '3f2a91c0', 'cp-1, cp-2, cp-3'],
        ['cp-3', 'unreachable'],
      ],
      advice: {
        verdict: { healthy: false, summary: `etcd has quorum, and would lose it with one more server.${text}` },
        findings: [...refusal, warning('not-checked', `no copy is off the servers${text}`, 'Set a bucket.')],
        recommended,
      },
    }),
    snapshots: async () => ({
      copies: [120, 840, 1560].flatMap((minutes) => [
        copy(minutes, { kind: 'server', node: `cp-1${text}` }),
        copy(minutes, { kind: 's3', bucket: 'backups' }),
      ]),
      ...{ clusterIds: [], tokens: [], nodes: [], knowsAllNodes: false, bases: [], unlisted: [] },
    }),
    recorded: async () => ({
      ...{ state: 'recording', from: ago(900), to: ago(0), lagSeconds: 1.5, spans: [], findings: [] },
      gaps: [{ from: ago(500), to: ago(480), reason: 'compacted' }],
      changes: [
        {
          time: ago(20),
          type: 'deleted',
          kind: 'Namespace',
          namespace: '',
          name: `shop${text}`,
          before: 'revision:81233',
        },
      ],
    }),
    runs: async () => ({
      runs: [summary('restore-snapshot', 'awaiting-approval', 2), summary('drill', 'succeeded', 400)],
      isAsleep: false,
    }),
    namespaces: async () => ({
      namespaces: [
        { name: `shop${text}`, objects: 14, gone: 14 },
        { name: 'default', objects: 3, gone: 0 },
      ],
      findings: [],
    }),
    plan: async ({ runbook }) => {
      const plan = restorePlan(text);
      const group = {
        kind: `Secret${text}`,
        namespace: `shop${text}`,
        outcome: 'created',
        reason: `it is gone${text}`,
      };
      if (runbook === 'restore-objects') plan.operation.objects = [{ ...group, names: [`db${text}`, 'tls'] }];
      return { ...plan, findings: [info('snapshot-history', `it has 5 minutes of history${text}`, 'Nothing.')] };
    },
    run: async (state: string) => ({ ...viewOf(runs[state], text), asked: state === 'refused' ? asked : undefined }),
    ...Object.fromEntries(['start', 'approve', 'resume', 'abort', 'wake'].map((name) => [name, change(name)])),
  };
}

/** The address of each view. */
export const VIEWS = {
  fleet: '/',
  cluster: '/cluster?cluster=prod',
  namespaces: '/namespaces?cluster=prod&snapshot=latest',
  rollback: '/plan?runbook=restore-snapshot&cluster=prod&set.snapshot=latest',
  objects: '/plan?runbook=restore-objects&cluster=prod&set.snapshot=latest&set.namespaces=shop',
  ...Object.fromEntries(
    ['awaiting', 'running', 'blocked', 'aborted', 'succeeded', 'refused'].map((run) => [run, `/run?run=${run}`]),
  ),
};
