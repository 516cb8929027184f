// Whose data and whose word count when the cluster is down. No answer may depend on the order of the cluster file.
import { describe, expect, test } from 'vitest';
import { accountFor, unaccountedMembers, unlistedMember } from '../../core/etcd/membership.js';
import type { SurveyedServer } from '../../core/host/surveyed-server.js';
import { belongTogether, chooseSurvivor, survivorsOf, type Databases } from '../../core/etcd/survivors.js';
import { diagnose } from '../../core/doctor/diagnose.js';
import type { ClusterFacts } from '../../core/doctor/facts.js';
import { error, isError } from '../../core/finding.js';
import { nodeOf } from './support/hosts.js';
import { brief, DOWN, member, surveyed } from './support/nodes.js';

/** As etcd 3.5 stores them: those that joined as learners have no name. */
const stored = (...numbers: number[]) => numbers.map((n) => ({ ...member(n), name: n === 1 ? member(1).name : '' }));
const stopped = (n: number, change: Partial<SurveyedServer> = {}) => surveyed(n, { ...DOWN, ...change });
const held = (revision: number, keys: Record<string, [number, string]>, change = {}) => ({
  ...{ revision, members: stored(1, 2, 3), ...change },
  keys: new Map(Object.entries(keys).map(([key, [at, hash]]) => [key, { revision: at, hash, bytes: 1 }])),
});
const [RIGHT, WRONG] = [{ a: [5, 'right'] }, { a: [5, 'wrong'] }] as Record<string, [number, string]>[];
const serversOf = (databases: Databases) => Object.keys(databases).map((name) => stopped(Number(name.at(-1))));
const off = (n: number) => ({
  node: nodeOf({ name: `cp-${n}`, host: `192.0.2.1${n}` }),
  problem: error('unreachable', 'no answer', '', { node: `cp-${n}` }),
});

function doctor(servers: SurveyedServer[], facts: Partial<ClusterFacts>) {
  const { findings, repair } = diagnose({
    ...{ cluster: 'prod', at: 0, agents: [], silent: [], obstacles: [], hashes: {}, databases: {}, answers: {} },
    ...{ snapshots: [], unlisted: [], folder: [], operations: [] },
    servers: servers.map((one) => ({
      ...one,
      looping: false,
      symptoms: [],
      lastWords: [],
      overrides: [],
      nextStart: [],
    })),
    ...facts,
  });
  return [findings.filter(isError).map(({ code }) => code), repair?.runbook];
}

describe('members that the cluster file lacks', () => {
  const refusals = (servers: SurveyedServer[], fenced: number[] = []) => {
    const absent = fenced.map((n) => off(n).node);
    return brief(accountFor(unaccountedMembers(servers), absent).unlisted.map((one) => unlistedMember(one, false)));
  };
  const alone = stopped(3, { etcdVersion: '3.6', storedMembers: stored(1, 2, 3), formerMembers: stored(1, 2, 3) });

  test('those in a stopped database refuse the run though they are off, until they are fenced', () => {
    expect(refusals([alone])).toEqual(['error unlisted-member null', 'error unlisted-member null']);
    expect(refusals([alone], [1, 2])).toEqual([]);
  });

  test('one that was removed, and has only left a trace, does not', () => {
    expect(refusals([stopped(1, { storedMembers: stored(1), formerMembers: stored(1, 2) })])).toEqual([]);
  });

  test.each([
    ['only a damaged database has a trace of it', [stopped(1, { formerMembers: stored(1, 4) })]],
    ['its etcd may keep members that have left', [stopped(1, { etcdVersion: '3.5', storedMembers: stored(1, 4) })]],
    [
      'the databases disagree',
      [stopped(1, { storedMembers: stored(1, 2, 4) }), stopped(2, { storedMembers: stored(1, 2) })],
    ],
    [
      'what serves is another cluster',
      [surveyed(1, { liveMembers: [member(1)] }), stopped(2, { storedMembers: stored(1, 2, 4) })],
    ],
  ])('a person has to say that it has left, if %s', (_, servers) => {
    expect(refusals(servers)).toEqual(['error former-member null']);
  });

  test("a running cluster's list beats that of its stopped member", () => {
    expect(refusals([surveyed(1), surveyed(2), stopped(3, { storedMembers: stored(1, 2, 3, 4) })])).toEqual([]);
  });

  test('the doctor names them, and recommends no reset', () => {
    expect(doctor([alone], { databases: { 'cp-3': held(9, RIGHT) } })).toEqual([
      ['quorum-lost', 'unlisted-member', 'unlisted-member'],
      undefined,
    ]);
  });
});

describe('the seed of a quorum recovery', () => {
  function choice(databases: Databases, given?: string) {
    const servers = serversOf(databases);
    const [forwards, backwards] = [servers, servers.toReversed()].map((some) =>
      chooseSurvivor(some, databases, given).findings.map(({ severity, code }) => `${severity} ${code}`),
    );
    expect(backwards).toEqual(forwards);
    return forwards;
  }
  const CORRUPT = { alarms: ['CORRUPT'] };

  test.each<[string, Databases, string]>([
    ['a value differs', { 'cp-1': held(9, WRONG), 'cp-2': held(9, RIGHT) }, 'data-differs'],
    ['it does under an alarm', { 'cp-1': held(9, WRONG, CORRUPT), 'cp-2': held(9, RIGHT, CORRUPT) }, 'data-differs'],
    ['the older lacks a write of its own time', { 'cp-1': held(7, {}), 'cp-2': held(9, RIGHT) }, 'data-differs'],
    ['the only survivor has an alarm', { 'cp-2': held(9, WRONG, CORRUPT) }, 'corrupt-alarm'],
    ['only another has the alarm', { 'cp-1': held(8, RIGHT, CORRUPT), 'cp-2': held(9, RIGHT) }, 'corrupt-alarm'],
  ])('has to be named if %s', (_, databases, code) => {
    expect(choice(databases)).toEqual([`error ${code}`]);
    expect(choice(databases, 'cp-2')).toEqual(['info seed-chosen']);
  });

  test('the refusal offers one that most agree with, and none in a tie', () => {
    const offered = (databases: Databases) =>
      chooseSurvivor(serversOf(databases), databases, undefined).findings[0].inputs;
    const two = { 'cp-1': held(9, WRONG), 'cp-2': held(9, RIGHT) };
    expect([offered(two), offered({ ...two, 'cp-3': held(9, RIGHT) })]).toEqual([undefined, { seed: 'cp-2' }]);
  });

  test('one that is behind, or may be, is refused, unless it was named to get past wrong data', () => {
    const behind = { 'cp-1': held(7, RIGHT), 'cp-2': held(9, RIGHT) };
    expect(choice(behind, 'cp-1')).toEqual(['error seed-behind']);
    expect(choice({ ...behind, 'cp-2': { problem: 'cut off', damaged: false } }, 'cp-1')).toEqual([
      'error seed-behind',
    ]);
    expect(choice({ ...behind, 'cp-2': held(9, WRONG) }, 'cp-1')).toEqual(['info seed-chosen']);
  });

  test.each([
    ['has a write that its database file lacks', { term: 2, index: 41 }],
    ['is shorter, but of a later term', { term: 3, index: 39 }],
  ])('is the one whose log %s', (_, lastEntry) => {
    const databases = {
      'cp-1': held(9, RIGHT, { lastEntry: { term: 2, index: 40 } }),
      'cp-2': held(8, RIGHT, { lastEntry }),
    };
    expect(chooseSurvivor(serversOf(databases), databases, undefined).seed).toBe('cp-2');
    expect(choice(databases, 'cp-1')).toEqual(['error seed-behind']);
  });

  test('one that serves is not behind for having been asked first', () => {
    const databases = { 'cp-1': held(7, RIGHT), 'cp-2': held(9, RIGHT) };
    expect(brief(chooseSurvivor([surveyed(1), surveyed(2)], databases, 'cp-1').findings)).toEqual([
      'info seed-chosen null',
    ]);
    // Otherwise the check after the approval would find another seed, and refuse the run.
    expect(chooseSurvivor([surveyed(1), surveyed(2)], databases, undefined).seed).toBe('cp-1');
  });

  test('whether databases of one revision belong together does not depend on which comes first', () => {
    const databases = { 'cp-1': held(9, RIGHT, { members: [member(1)] }), 'cp-2': held(9, RIGHT) };
    for (const servers of [serversOf(databases), serversOf(databases).toReversed()])
      expect(belongTogether(survivorsOf(servers, databases))).toBe(false);
  });
});

describe('the doctor, with etcd 3.5 stopped everywhere', () => {
  const three = (first: object) => ({ 'cp-1': first, 'cp-2': held(9, RIGHT), 'cp-3': held(8, RIGHT) }) as Databases;
  const five = { members: stored(1, 2, 3, 4, 5) };
  const told = (databases: Databases, gone: number[] = []) =>
    doctor(serversOf(databases), { databases, silent: gone.map(off) });

  test.each([8, 9])('knows the first server as removed, at revision %i, though it has no name for the others', (at) => {
    const rest = held(9, RIGHT, { members: stored(2, 3) });
    const databases = { 'cp-1': held(at, RIGHT), 'cp-2': rest, 'cp-3': rest };
    expect(told(databases)).toEqual([['quorum-lost'], 'start-servers']);

    const strangers = held(9, RIGHT, { members: stored(2, 3).map((one) => ({ ...one, id: `other-${one.id}` })) });
    expect(told({ ...databases, 'cp-2': strangers, 'cp-3': strangers })).toEqual([['databases-differ'], undefined]);
  });

  test('has sound servers started, also if a later patch release has put the names into one database', () => {
    expect(told(three(held(9, RIGHT)))).toEqual([['quorum-lost'], 'start-servers']);
    const named = held(8, RIGHT, { members: [1, 2, 3].map(member) });
    expect(told({ ...three(held(9, RIGHT)), 'cp-3': named })).toEqual([['quorum-lost'], 'start-servers']);
  });

  test('does not have servers started whose data differs', () => {
    expect(told(three(held(9, WRONG)))).toEqual([['quorum-lost', 'data-differs'], undefined]);
  });

  test('names no seed for the operator, who alone may get past a difference or an alarm', () => {
    const [codes, runbook] = told({ 'cp-1': held(9, WRONG, five), 'cp-2': held(9, RIGHT, five) }, [3, 4, 5]);
    expect([codes, runbook]).toEqual([expect.arrayContaining(['data-differs']), undefined]);
    expect(told({ 'cp-1': held(9, WRONG, { alarms: ['CORRUPT'] }) }, [2, 3])).toEqual([
      expect.arrayContaining(['corrupt-alarm']),
      undefined,
    ]);
  });
});

test('the first server, once removed, is of the same cluster as those that joined it, but not of one that was reset', () => {
  const together = (members: object[]) => {
    const databases = { 'cp-1': held(5, RIGHT), 'cp-3': held(9, RIGHT, { members }) };
    return belongTogether(survivorsOf(serversOf(databases), databases));
  };
  expect([together(stored(2, 3)), together(stored(3))]).toEqual([true, false]);
});
