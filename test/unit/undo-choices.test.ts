// What an undo leaves to its operator's choice, and what a look after an approval has to repeat.
import { readFileSync } from 'node:fs';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { putBack } from '../../activities/actions/put-back.js';
import { COMMON_OBSERVERS } from '../../activities/observe/observers.js';
import { inRounds } from '../../activities/observe/rounds.js';
import { recheck } from '../../activities/runs/preflight.js';
import { findUndo } from '../../core/actions/put-back/find-undo.js';
import { surveyCluster } from '../../core/preflight/survey-cluster.js';
import { error, isError } from '../../core/finding.js';
import { packageFile } from '../../remote/package-files.js';
import { planOf } from './support/plans.js';
import { clusterOf, contextOf, errorsOf, hosts, observe } from './support/stored.js';

const temporal = { state: 'ended' as string | undefined };
vi.mock('../../activities/observe/observe.js', () => import('./support/stored.js'));
vi.mock('../../core/preflight/survey-cluster.js', () => ({ surveyCluster: vi.fn() }));

const shipped = (name: string) =>
  planOf(readFileSync(packageFile(`runbooks/${name}.yaml`), 'utf8'), ['seed', 'peer', 'peer']);

async function surveyed() {
  const { reached, silent } = await observe(undefined, clusterOf(3).nodes);
  const fenced = silent.map(({ node }) => ({ name: node.name, peerEndpoints: [] }));
  return { reached, servers: reached.map(({ seen }) => seen), seed: 'cp-1', fenced, findings: [], fingerprints: {} };
}

describe('an undo', () => {
  const plan = shipped('restore-snapshot');
  const claim = { operation: 'op', owner: 'ana', holder: 'ana at her desk', run: 'run' };
  beforeEach(() => {
    temporal.state = 'ended';
    const host = () => ({ plans: { op: plan }, journal: ['op stop stop-service'], seen: { claim } });
    hosts.splice(0, Infinity, host(), host(), host());
  });
  const errors = async (request = {}, localFiles = true) => {
    const [survey, observers] = [await surveyed(), [...COMMON_OBSERVERS, ...(putBack.observers ?? [])]];
    const context = { ...contextOf(localFiles), stateOfRun: temporal.state && (async () => temporal.state) };
    const { findings } = await inRounds(context, observers, () => findUndo(survey as never, request));
    return findings.filter(isError).map(({ code }) => code);
  };

  test.each([
    ['unknown', 'embedded', ['takes-claim']],
    ['unknown', 'shared', ['takes-claim']],
    ['open', 'shared', ['takes-claim']],
    ['waiting', 'shared', []],
    ['open', 'embedded', []],
    ['ended', 'shared', []],
    [undefined, 'absent', []],
  ])('of a run that is %s to a Temporal that is %s is refused for %j', async (state, kind, expected) => {
    temporal.state = state;
    expect(await errors({}, kind !== 'shared')).toEqual(expected);
    expect(await errors({ onlyFree: true }, kind !== 'shared')).toEqual(expected);
  });

  test('does not go by a plan that one server has changed, or made up', async () => {
    const other = structuredClone(plan);
    other.operation.nodes[1]!.member = null;
    hosts[0]!.plans = { op: other };
    expect(await errorsOf(errors())).toMatchObject([{ code: 'plan-differs' }]);
    hosts.splice(1, 2, {}, {});
    expect(await errors()).toContain('plan-unconfirmed');
  });

  test('is refused for what it cannot take back, unless it is only to free the cluster', async () => {
    hosts[0]!.journal!.push('op mine shell');
    expect(await errors()).toEqual(['not-undone']);
    expect(await errors({ onlyFree: true })).toEqual([]);
  });

  test.each([
    [[3], []],
    [[1], ['fenced-not-undone']],
    [
      [2, 3],
      ['fenced-not-undone', 'fenced-not-undone'],
    ],
  ])('without the servers %j, is refused if they could serve by themselves', async (off, expected) => {
    for (const n of off) hosts[n - 1] = undefined;
    expect(await errors()).toEqual(expected);
  });
});

describe('after an approval, a quorum recovery', () => {
  const plan = shipped('recover-quorum');
  let survey: object;
  /** The survey only compares databases when it is asked to, and takes a seed that is named on trust. */
  function databases(newest: string, findings: unknown[] = []) {
    hosts.splice(0, Infinity, {}, {}, {});
    vi.mocked(surveyCluster).mockImplementation(function* ({ trustsSeed, seed }) {
      const chosen = trustsSeed && !seed ? { seed: newest, findings } : { seed };
      yield [];
      return { ...survey, ...chosen } as never;
    });
  }
  async function codes(inputs = {}) {
    survey = await surveyed();
    return (await errorsOf(recheck(contextOf(), { ...plan, inputs }))).map(({ code }) => code);
  }

  test('goes on while its seed has the newest data', async () => {
    databases('cp-1');
    expect(await codes()).toEqual([]);
  });

  test('is refused once another has, unless the operator chose the seed', async () => {
    databases('cp-2');
    expect(await codes()).toEqual(['plan-outdated']);
    expect(await codes({ seed: 'cp-1' })).toEqual([]);
  });

  test('is refused once a clock has jumped', async () => {
    databases('cp-1');
    for (const [at, host] of hosts.entries()) host!.seen = { clockOffsetMs: at * 3_600_000 };
    expect(await codes()).toEqual(['clock-skew']);
  });

  test('is refused once the survivors differ', async () => {
    databases('cp-1', [error('data-differs', '', '')]);
    expect(await codes()).toEqual(['data-differs']);
  });
});
