import { expect, test } from 'vitest';
import type { NodeObservation, Observation, SeenNode, Wanted } from '../../core/host/observation.js';
import { passes } from '../../core/conditions/condition.js';
import { CONDITION_NAMES, evaluate, type ConditionName } from '../../core/conditions/index.js';
import { error } from '../../core/finding.js';
import { member, server } from './support/nodes.js';

interface Incident {
  /** These take the place of healthy servers. */
  nodes?: NodeObservation[];
  probes?: Observation['probes'];
  wanted?: Partial<Wanted>;
}

const snapshot = { sha256: 'file', digest: 'content', revision: 241, hasLeases: true };

/** Judges cp-2, in a cluster whose seed is cp-1. */
function judge(condition: ConditionName, { nodes = [], probes = {}, wanted }: Incident) {
  const all = [1, 2, 3].map((n) => nodes.find(({ name }) => name === `cp-${n}`) ?? server(n));
  const observation = {
    nodes: all,
    probes,
    wanted: { seed: 'cp-1', members: all.map(({ name }) => name), marker: 'op/reset', snapshot, ...wanted },
  };
  return evaluate(observation, [{ condition, nodes: ['cp-2'] }])[0]!;
}

const view = (...change: Parameters<typeof server>): Incident => ({ nodes: [server(...change)] });
const host = (change: Partial<SeenNode>): Incident => ({ nodes: [{ ...server(2), ...change }] });
const everyone = (change: Parameters<typeof server>[1]) => ({ nodes: [1, 2, 3].map((n) => server(n, change)) });
const hash = { hash: '111', revision: 300, compacted: 200 };
const hashes = (third: typeof hash | { problem: string }) => ({
  probes: { hashes: { 'cp-1': hash, 'cp-2': hash, 'cp-3': third } },
});
const lease = (revision: number | null, inUse = true) => ({ probes: { leases: { 'cp-2': { revision, inUse } } } });
const silent = { etcd: { silent: 'no answer' } };
const alone = { ...view(2, { members: [member(2)], leader: 'id2' }), wanted: { seed: 'cp-2', members: ['cp-2'] } };
const afterReset = { wanted: { reset: { step: 'reset', from: 'staged' as const, wipes: ['wipe'] } } };
const leaving = (address: string) => ({
  wanted: { leaving: { name: 'old', nodeName: null, addresses: [address], forGood: true } },
});
const undoing = (had: string | null) => ({ wanted: { undo: { members: { 'cp-2': had } } } });

test.each<[string, ConditionName, Incident, RegExp]>([
  ['three voters agree', 'etcd: healthy', {}, /^holds: 3 voters/],
  // Two restores on one address give equal ids, so ids alone cannot tell the clusters apart.
  ['a wiped server leads a cluster of its own', 'etcd: voter', { nodes: alone.nodes }, /^fails: .*but cp-1 lists/],
  [
    'old peers with the same ids elect their own leader',
    'etcd: voter',
    view(2, { leader: 'id3' }),
    /^fails: .*leaders/,
  ],
  ['a third server follows another leader', 'etcd: healthy', view(3, { leader: 'id3' }), /^fails: it and cp-3/],
  ['the leader is not a member', 'etcd: healthy', everyone({ leader: 'id9' }), /^fails: its leader id9/],
  ['quorum is lost', 'etcd: voter', view(2, { leader: null }), /^fails: it has no leader/],
  ['reads hang', 'etcd: voter', view(2, { serving: false }), /^fails: .*needs quorum/],
  ['it is a learner', 'etcd: voter', view(2, { isLearner: true, members: null }), /^fails: .*learner/],
  [
    'another is a learner',
    'etcd: healthy',
    everyone({ members: [member(1), member(2), { ...member(3), isLearner: true }] }),
    /^fails: a member is still a learner/,
  ],
  ['an old member lingers', 'etcd: healthy', everyone({ members: [1, 2, 3, 4].map(member) }), /^fails: .*cp-4/],
  ['the disk is full', 'etcd: healthy', view(2, { errors: ['alarm:NOSPACE'] }), /^fails: .*NOSPACE/],
  ['the reset left members behind', 'etcd: sole-voter', {}, /^fails: it lists cp-1/],
  ['the reset worked', 'etcd: sole-voter', alone, /^holds/],
  ['the seed still lists it', 'member: absent', {}, /^fails: the seed still lists cp-2/],
  ['the seed has it as a voter, though it is silent', 'member: promoted', host(silent), /^holds/],
  [
    'the seed lists an older member of that node',
    'member: promoted',
    host({ member: 'cp-2-new' }),
    /^fails: .*not list/,
  ],
  [
    'it is a learner',
    'member: promoted',
    view(1, { members: [member(1), { ...member(2), isLearner: true }] }),
    /^fails: .*learner/,
  ],
  ['it has taken the quorum down', 'member: promoted', view(1, { serving: false }), /^fails: .*no quorum/],
  ['the seed is alone', 'member: absent', view(1, { members: [member(1)] }), /^holds/],

  ['it is silent', 'etcd: voter', host(silent), /^unknown: no answer/],
  ['another is silent', 'etcd: healthy', { nodes: [{ ...server(3), ...silent }] }, /^unknown: cp-3/],
  ['it is silent, but runs', 'etcd: down', host({ ...silent, etcdListeners: [] }), /^fails: .*process 200/],
  ['it is silent, but listens', 'etcd: down', host({ ...silent, etcdProcesses: [] }), /^fails: .*127.0.0.1:2379/],
  ['nothing runs or listens', 'etcd: down', host({ etcdProcesses: [], etcdListeners: [] }), /^holds/],

  ['all hashes agree', 'data: identical', hashes(hash), /^holds/],
  ['a member has diverged', 'data: identical', hashes({ ...hash, hash: '222' }), /^fails: .*111, and cp-3's is 222/],
  ['a compaction came between', 'data: identical', hashes({ ...hash, compacted: 250 }), /^unknown/],
  ['a hash is missing', 'data: identical', hashes({ problem: 'timed out' }), /^unknown: timed out/],
  ['there is one server', 'data: identical', alone, /^not-applicable/],
  ['it has the marker', 'data: marked', {}, /^holds/],
  ['it has no marker', 'data: marked', view(2, { marker: null }), /^fails/],
  ["it has an earlier restore's marker", 'data: marked', view(2, { marker: 'old/reset' }), /^fails/],
  ['its marker cannot be read', 'data: marked', view(2, { marker: undefined }), /^unknown/],
  ['the reset restored nothing', 'data: snapshot', { probes: { content: { 'cp-2': { digest: 'x' } } } }, /^fails/],
  ['the staged file was restored', 'data: snapshot', { probes: { content: { 'cp-2': { compacted: 241 } } } }, /^holds/],
  ['an earlier file was restored', 'data: snapshot', { probes: { content: { 'cp-2': { compacted: 240 } } } }, /^fails/],
  ['a later file was restored', 'data: snapshot', { probes: { content: { 'cp-2': { compacted: 242 } } } }, /^fails/],
  ['the staged file was swapped', 'snapshot: staged', { probes: { staged: { 'cp-2': { sha256: 'x' } } } }, /^fails/],
  ['its API server was not asked', 'api: serving', {}, /^unknown/],

  ['its kubelet is back', 'lease: renewed', lease(242), /^holds/],
  ['it is Ready only in the snapshot', 'lease: renewed', lease(241), /^fails: .*still the snapshot's/],
  ['it has no lease', 'lease: renewed', lease(null), /^fails/],
  [
    'no node has ever had a lease',
    'lease: renewed',
    { ...lease(null, false), wanted: { snapshot: { ...snapshot, hasLeases: false } } },
    /^not-checked/,
  ],

  ['it was not wiped', 'database: current', { ...afterReset, ...host(silent) }, /^fails: .*from before the reset/],
  [
    'its wipe only began',
    'database: current',
    { ...afterReset, ...host({ ...silent, receipts: { wipe: ['begun'] } }) },
    /^fails/,
  ],
  [
    'it has rejoined',
    'database: current',
    { ...afterReset, ...host({ ...silent, receipts: { wipe: ['done'] } }) },
    /^holds/,
  ],
  ['a person has wiped and joined it', 'database: current', afterReset, /^holds: it serves the restored data/],
  ['its old database is back', 'data: original', undoing(member(2).name), /^holds/],
  ['its put-back was skipped', 'database: current', undoing('cp-2-before'), /^fails: .*but had .*cp-2-before/],
  ['it had no database', 'data: original', undoing(null), /^fails: .*but had no database/],
  [
    'an undo leaves out a member that is off',
    'etcd: healthy',
    { wanted: { members: ['cp-1', 'cp-2'], absent: 1 } },
    /^holds/,
  ],
  [
    'it has only just become active',
    'service: active',
    host({ service: { ...server(2).service, settling: true } }),
    /^unknown/,
  ],
  ['the member has not gone', 'member: removed', leaving('192.0.2.13'), /^fails: it still lists cp-3/],
  ['the member has gone', 'member: removed', leaving('192.0.2.14'), /^holds/],
  ['it is empty', 'database: current', host({ database: 'none' }), /^fails: .*second cluster/],
  ['it has fallen back on SQLite', 'database: absent', host({ database: 'sqlite' }), /^fails/],
])('%s (%s)', (_, condition, incident, expected) => {
  const { state, detail } = judge(condition, incident);
  expect(`${state}: ${detail}`).toMatch(expected);
});

test.each(CONDITION_NAMES)('"%s" is unknown, and does not pass, on a node that SSH cannot reach', (condition) => {
  const result = judge(condition, { nodes: [{ name: 'cp-2', problem: error('unreachable', 'no route', '') }] });
  expect(result).toMatchObject({ state: 'unknown', detail: 'no route' });
  expect(passes(result)).toBe(false);
});
