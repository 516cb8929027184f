// The cases that the lab's faults do not reach: several faults at once, and those with no safe answer.
import { describe, expect, test } from 'vitest';
import { diagnose } from '../../core/doctor/diagnose.js';
import type { ClusterFacts, ExaminedServer } from '../../core/doctor/facts.js';
import { verdictOn } from '../../core/doctor/verdict.js';
import { error, isError } from '../../core/finding.js';
import { leftPaused } from '../../core/rancher/provisioned.js';
import { runCommand } from '../../core/run/command.js';
import { snapshotCopy } from '../../core/snapshots/copies.js';
import { nodeOf } from './support/hosts.js';
import { brief, DOWN, member, server, surveyed } from './support/nodes.js';

const [HOUR, NOW] = [3_600_000, Date.parse('2026-03-01T12:00Z')];
const THREE = [1, 2, 3].map(member);

const examined = (n: number, change: Partial<ExaminedServer> = {}): ExaminedServer => ({
  ...{
    ...surveyed(n),
    looping: false,
    symptoms: [],
    lastWords: [],
    cannotJoin: undefined,
    overrides: [],
    nextStart: [],
  },
  ...change,
});
const seeing = (n: number, view: object, change = {}) => examined(n, { etcd: server(n, view).etcd, ...change });
const leaderless = (n: number, change = {}) => seeing(n, { leader: null, serving: false }, change);
const silent = (n: number, code = 'unreachable') => ({
  node: nodeOf({ name: `cp-${n}`, host: `192.0.2.1${n}` }),
  problem: error(code, 'no answer', 'Mend it.', { node: `cp-${n}` }),
});
const hashes = (...values: string[]) =>
  Object.fromEntries(values.map((hash, index) => [`cp-${index + 1}`, { hash, revision: 300, compacted: 0 }]));
const held = (...revisions: number[]) =>
  Object.fromEntries(revisions.map((revision, index) => [`cp-${index + 1}`, { revision, members: THREE }]));
const saved = (kind: 's3' | 'server', hoursAgo: number) => {
  const name = `etcd-snapshot-cp-1-${(NOW - hoursAgo * HOUR) / 1000}`;
  return snapshotCopy(
    kind === 's3' ? { kind, bucket: 'b', key: name } : { kind, node: 'cp-1', path: name },
    32,
    new Date(0),
  );
};
const LOOPING = { looping: true, service: { state: 'activating', detail: 'auto-restart', restarts: 9, pid: 0 } };
const DAMAGED = { problem: 'it has no valid bbolt header', damaged: true };
const NOSPACE = { errors: ['memberID:161 alarm:NOSPACE'] };

const factsOf = (facts: Partial<ClusterFacts>): ClusterFacts => ({
  operations: [],
  ...{ cluster: 'prod', at: NOW, agents: [], silent: [], obstacles: [], hashes: {}, databases: {}, answers: {} },
  ...{ servers: [1, 2, 3].map((n) => examined(n)), snapshots: [saved('s3', 1)], unlisted: [], folder: [] },
  ...facts,
});

function verdict(facts: Partial<ClusterFacts>) {
  const { findings, repair, isBlocked } = diagnose(factsOf(facts));
  return {
    findings,
    recommended: repair && !isBlocked ? { command: runCommand(repair.runbook, 'prod', repair.inputs) } : null,
  };
}

test.each<[string, Partial<ClusterFacts>, string[], string | undefined]>([
  ['all is well', { hashes: hashes('a', 'a', 'a') }, [], undefined],
  [
    'the leader differs',
    { hashes: hashes('b', 'a', 'a') },
    ['data-differs cp-1'],
    'replace-server -c prod --set server=cp-1',
  ],
  ['all three differ', { hashes: hashes('a', 'b', 'c') }, ['data-differs null'], undefined],
  [
    'one of three is off, and the other two differ',
    { servers: [examined(1), examined(2)], silent: [silent(3)], hashes: hashes('a', 'b') },
    ['member-down cp-3', 'data-differs null'],
    undefined,
  ],
  [
    'CORRUPT names the leader, but another differs',
    { servers: [1, 2, 3].map((n) => seeing(n, { errors: ['alarm:CORRUPT'] })), hashes: hashes('a', 'a', 'b') },
    ['data-differs cp-3', 'corrupt-alarm cp-3'],
    'replace-server -c prod --set server=cp-3',
  ],
  [
    'NOSPACE comes before a stopped member',
    { servers: [seeing(1, NOSPACE), seeing(2, NOSPACE), examined(3, DOWN)] },
    ['member-down cp-3', 'nospace null'],
    'reclaim-space -c prod',
  ],
  [
    'SSH fails, but the member answers its peers',
    { servers: [examined(1), examined(2)], silent: [silent(3)], answers: { '192.0.2.13': true } },
    ['unreachable cp-3'],
    undefined,
  ],
  [
    'a wrong host key does not mean that a server is off',
    { servers: [leaderless(1)], silent: [silent(2), silent(3, 'host-key-mismatch')], databases: held(300) },
    ['quorum-lost null', 'unreachable cp-2', 'host-key-mismatch cp-3'],
    undefined,
  ],
  [
    'a member is cut off from the others',
    { servers: [examined(1), examined(2), leaderless(3)], answers: { '192.0.2.13': false } },
    ['peer-unreachable cp-3'],
    undefined,
  ],
  [
    'all run, and a firewall keeps them apart',
    { servers: [1, 2, 3].map((n) => leaderless(n)), databases: held(1, 1, 1), answers: { '192.0.2.11': false } },
    ['quorum-lost null', 'peer-unreachable cp-1'],
    undefined,
  ],
  [
    'a stopped server has a damaged database',
    { servers: [examined(1), examined(2), examined(3, DOWN)], databases: { 'cp-3': DAMAGED } },
    ['database-damaged cp-3'],
    'replace-server -c prod --set server=cp-3',
  ],
  [
    'a full disk keeps a member down, which a new copy would not cure',
    {
      servers: [
        examined(1),
        examined(2),
        examined(3, { etcd: DOWN.etcd, symptoms: [error('disk-full', 'full', 'Free it.')] }),
      ],
    },
    ['disk-full cp-3'],
    undefined,
  ],
  [
    'every server crash-loops',
    { servers: [1, 2, 3].map((n) => examined(n, { ...DOWN, ...LOOPING })), databases: held(1, 1, 1) },
    ['quorum-lost null', 'crash-loop cp-1', 'crash-loop cp-2', 'crash-loop cp-3'],
    undefined,
  ],
  [
    'two are damaged, and the third is stopped',
    {
      servers: [1, 2, 3].map((n) => examined(n, DOWN)),
      databases: { ...held(1, 2), 'cp-1': DAMAGED, 'cp-3': DAMAGED },
    },
    ['quorum-lost null', 'database-damaged cp-1', 'database-damaged cp-3'],
    'recover-quorum -c prod --set seed=cp-2',
  ],
  [
    'the only database is damaged',
    { servers: [examined(1, DOWN)], silent: [silent(2)], databases: { 'cp-1': DAMAGED } },
    ['quorum-lost null', 'unreachable cp-2', 'database-damaged cp-1'],
    `restore-snapshot -c prod --set snapshot=${saved('s3', 1).name} --set fenced=cp-2`,
  ],
  ...[
    ['after', 0.1, 'revision:900@2'],
    ['before', 2, saved('s3', 1).name],
  ].map(([when, hoursAgo, snapshot]) => [
    `the only database is damaged, and the recording ends ${when} the newest snapshot`,
    {
      ...{ servers: [examined(1, DOWN)], databases: { 'cp-1': DAMAGED } },
      recording: {
        findings: [],
        spans: [{ timeline: 2, toRevision: 900, to: new Date(NOW - hoursAgo * HOUR).toISOString() }],
      },
    },
    ['quorum-lost null', 'database-damaged cp-1'],
    `restore-snapshot -c prod --set snapshot=${snapshot}`,
  ]),
  [
    'the only database is damaged, and the snapshots are of several clusters',
    {
      ...{ servers: [examined(1, DOWN)], databases: { 'cp-1': DAMAGED } },
      noLatest: error('snapshot-ambiguous', 'several', 'Name one.'),
    },
    ['quorum-lost null', 'database-damaged cp-1', 'snapshot-ambiguous null'],
    undefined,
  ],
  [
    'the only server has another address',
    {
      servers: [examined(1, { ...DOWN, peerEndpoint: { host: '192.0.2.99', port: 2380 } })],
      databases: { 'cp-1': { revision: 5, members: [member(1)] } },
    },
    ['quorum-lost null', 'address-changed cp-1'],
    'recover-quorum -c prod --set seed=cp-1',
  ],
  ...Object.entries({
    'etcd 3.4, which keeps the old members': [{ ...member(1), name: 'cp-1-ffffffff' }, member(2), member(3)],
    'etcd 3.5, which keeps its former name': [member(1)],
  }).map(([etcd, members]) => [
    `all are stopped after a restore by hand on one, with ${etcd}`,
    {
      servers: [examined(1, { ...DOWN, member: 'cp-1-ffffffff' }), examined(2, DOWN), examined(3, DOWN)],
      databases: { ...held(1, 9, 9), 'cp-1': { revision: 1, members } },
    },
    ['databases-differ null'],
    undefined,
  ]),
  [
    'the first server has founded an empty cluster, and the real one is stopped',
    {
      servers: [seeing(1, { members: [member(1)], revision: 9, marker: null }), examined(2, DOWN), examined(3, DOWN)],
      databases: held(0, 900, 900),
    },
    ['databases-differ cp-2', 'databases-differ cp-3'],
    undefined,
  ],
  [
    "one member's revisions have drifted, so that it has compacted elsewhere",
    { hashes: { ...hashes('a', 'b'), 'cp-3': { hash: 'c', revision: 280, compacted: 200 } } },
    ['data-differs cp-3'],
    'replace-server -c prod --set server=cp-3',
  ],
  [
    'databases that could not be fetched are not taken for lost',
    {
      servers: [1, 2].map((n) => examined(n, DOWN)),
      databases: { ...held(1), 'cp-2': { problem: 'ENOSPC', damaged: false } },
    },
    ['quorum-lost null'],
    undefined,
  ],
  [
    'sshd forwards nothing, so etcd cannot be asked',
    { servers: [examined(1, { etcd: DOWN.etcd })], obstacles: [error('no-forwarding', '', '', { node: 'cp-1' })] },
    ['no-forwarding cp-1'],
    undefined,
  ],
  [
    'the only server serves under another address',
    { servers: [seeing(1, { members: [member(1)] }, { peerEndpoint: { host: '192.0.2.99', port: 2380 } })] },
    ['address-changed cp-1'],
    'recover-quorum -c prod --set seed=cp-1',
  ],
  [
    'a server is booting',
    {
      servers: [
        examined(1),
        examined(2),
        examined(3, { ...DOWN, uptimeMs: 20_000, service: { ...DOWN.service, state: 'activating' } }),
      ],
    },
    ['not-ready cp-3'],
    undefined,
  ],
  [
    'two of five are damaged, so one has to go first',
    {
      servers: [
        ...[1, 2, 3].map((n) => seeing(n, { members: [1, 2, 3, 4, 5].map(member) })),
        examined(4, DOWN),
        examined(5, DOWN),
      ],
      databases: { 'cp-4': DAMAGED, 'cp-5': DAMAGED },
    },
    ['database-damaged cp-4', 'database-damaged cp-5'],
    'remove-server -c prod --set server=cp-4',
  ],
  [
    'the only API server is off',
    { servers: [1, 2, 3].map((n) => examined(n, { runsApi: false })), silent: [silent(4)] },
    ['api-unavailable null'],
    undefined,
  ],
  ['nothing answers', { servers: [], silent: [silent(1)] }, ['unreachable cp-1', 'servers-gone null'], undefined],
])('%s', (_, facts, errors, command) => {
  const { findings, recommended } = verdict(facts);
  expect(brief(findings.filter(isError))).toEqual(errors.map((text) => `error ${text}`));
  expect(recommended?.command).toBe(command && `requorum run ${command}`);
});

describe('a first server with the same ids in a cluster of its own', () => {
  const alone = ({ wasRestored = false, ...view }) =>
    seeing(
      1,
      { members: [{ ...member(1), name: 'cp-1-ffffffff' }], ...view },
      { member: 'cp-1-ffffffff', wasRestored },
    );
  const rest = [2, 3].map((n) => seeing(n, { leader: 'id2' }));

  test.each([
    ['wiped, it is replaced', { revision: 5, marker: null }, 'replace-server -c prod --set server=cp-1'],
    [
      'restored since, the others join it',
      { revision: 5, marker: 'op2/reset' },
      'add-server -c prod --set server=cp-2',
    ],
    ['restored by hand, it may be the one that is wanted', { revision: 5, wasRestored: true }, undefined],
    ['with more data and fewer members, nothing is guessed', { revision: 900 }, undefined],
  ])('%s', (_, view, command) => {
    const { findings, recommended } = verdict({ servers: [alone(view), ...rest] });
    expect([findings[0]!.code, recommended?.command]).toEqual(['two-clusters', command && `requorum run ${command}`]);
  });
});

test.each<[Partial<ClusterFacts>, string[]]>([
  [{ snapshots: [] }, ['no-recent-snapshot null', 'no-offsite-snapshot null']],
  [{ snapshots: [saved('server', 1), saved('s3', 26)] }, ['no-offsite-snapshot null']],
  [
    { snapshots: [saved('server', 48), ...[1, 1, 1, 13, 13].map((hours) => saved('s3', hours))] },
    ['short-history null'],
  ],
  [
    { servers: [examined(1, { cannotJoin: 'it has no join address' }), examined(2), examined(3)] },
    ['nothing-to-join cp-1'],
  ],
  [
    {
      servers: [29, 31, -1].map((days, n) =>
        examined(n + 1, { certificate: { path: 'a.crt', expiresAt: NOW + days * 24 * HOUR } }),
      ),
    },
    ['certificate-expiring cp-1', 'certificate-expired cp-3'],
  ],
  [
    { servers: [examined(1, { freeBytes: 2 ** 27 }), seeing(2, { bytes: 2 ** 31 - 1 }), examined(3)] },
    ['disk-space cp-1', 'near-quota cp-2'],
  ],
])('a healthy cluster is only warned of what would spoil a restore (%#)', (facts, warnings) => {
  const { findings, recommended } = verdict(facts);
  expect([brief(findings), recommended]).toEqual([warnings.map((text) => `warning ${text}`), null]);
});

describe('the verdict', () => {
  const said = (facts: Partial<ClusterFacts>) => verdictOn(factsOf(facts), verdict(facts).findings);
  const alone = { servers: [seeing(1, { members: [member(1)] })], silent: [silent(2), silent(3)] };
  const deadAgent = { node: nodeOf({ name: 'worker-1', role: 'agent' }), problem: silent(9).problem };

  test('"healthy" says how many servers may still fail', () => {
    expect(said({})).toEqual({
      healthy: true,
      mayFail: 1,
      unseen: [],
      summary: 'The cluster is healthy. etcd has 3 voters, and keeps quorum if 1 of them fails.',
    });
  });

  test('the last of three servers is not called healthy, and is saved if there is no snapshot', () => {
    expect(said(alone)).toMatchObject({ healthy: null, mayFail: 0, unseen: ['cp-2', 'cp-3'] });
    expect(brief(verdict(alone).findings)).toContain('warning no-redundancy cp-1');
    expect(verdict({ ...alone, snapshots: [] }).recommended?.command).toBe(
      'requorum run save-snapshot -c prod --set fenced=cp-2,cp-3',
    );
  });

  test('nor is a cluster whose only agent is down, or one of whose agents was not seen', () => {
    expect(said({ silent: [deadAgent] })).toMatchObject({
      healthy: false,
      summary: expect.stringContaining('only agent'),
    });
    expect(said({ silent: [deadAgent], agents: [server(4)] })).toMatchObject({ healthy: null, unseen: ['worker-1'] });
  });

  test('with no server to examine it is unknown, and gives the first cause', () => {
    expect(said({ servers: [], silent: [silent(1, 'ssh-login')] })).toMatchObject({
      healthy: null,
      summary: 'No server could be examined. cp-1: no answer.',
    });
  });

  test('a server that would not start again is an error while it still runs', () => {
    const nextStart = [error('token-mismatch', 'wrong token', 'Mend it.', { node: 'cp-2' })];
    expect(said({ servers: [examined(1), examined(2, { nextStart }), examined(3)] }).healthy).toBe(false);
  });
});

test.each([
  [undefined, 'no longer needed', 'Delete those files'],
  ['it has no join address', 'needed: it has no join address', 'Do not delete'],
])('an override says whether deleting it is safe (%s)', (withoutOverrides, message, remedy) => {
  const servers = [examined(1, { overrides: ['zz.yaml'], withoutOverrides }), examined(2), examined(3)];
  expect(verdict({ servers }).findings).toMatchObject([
    { message: expect.stringContaining(message), remedy: expect.stringContaining(remedy) },
  ]);
});

describe('nodes that Rancher provisioned', () => {
  const rancher = { file: '50-rancher.yaml', isInit: false, paused: undefined };

  test('get the same repair, whose planning then asks for the waiver', () => {
    const servers = [1, 2, 3].map((n) => examined(n, { rancher }));
    const { recommended } = verdict({ servers, hashes: hashes('a', 'a', 'b') });
    expect(recommended?.command).toContain('replace-server -c prod --set server=cp-3');
  });

  test('are not called healthy while an agent is left paused', () => {
    const servers = [examined(1, { rancher: { ...rancher, paused: 'yes' } }), examined(2), examined(3)];
    const paused = [leftPaused(nodeOf({ name: 'cp-1' }), servers[0])];
    const facts = factsOf({ servers, paused, hashes: hashes('a', 'a', 'a') });
    const { findings } = diagnose(facts);
    expect(verdictOn(facts, findings)).toMatchObject({ healthy: false, summary: expect.stringContaining('paused') });
    expect(paused[0].remedy).toMatch(/rm -f \/etc\/requorum\/rancher-paused .* systemctl start rancher-system-agent$/);
  });
});

describe('an external datastore', () => {
  const endpoint = { kind: 'PostgreSQL', source: 'the unit' };
  const { service: stopped, ...noEtcd } = DOWN;
  const external = (n: number, change = {}) =>
    examined(n, { ...noEtcd, database: 'external', member: null, endpoint, ...change });

  test.each([
    ['whose servers are up', [external(1), external(2)], null, ['external-datastore cp-1', 'external-datastore cp-2']],
    [
      'whose server is stopped',
      [external(1, { service: stopped })],
      false,
      ['service-stopped cp-1', 'external-datastore cp-1'],
    ],
    [
      'beside a server that has started on an old etcd',
      [external(1), seeing(2, { members: [member(2)], leader: 'id2' }, { endpoint })],
      false,
      ['external-datastore cp-2', 'external-datastore cp-1'],
    ],
  ])('%s is named, and gets no runbook', (_, servers, healthy, errors) => {
    const facts = factsOf({ servers });
    const { findings, repair } = diagnose(facts);
    expect(brief(findings)).toEqual(errors.map((one) => `error ${one}`));
    expect([verdictOn(facts, findings).healthy, repair]).toEqual([healthy, undefined]);
    expect(findings.at(-1)?.remedy).toMatch(/pg_dump.*every server.*sequence/);
  });
});
