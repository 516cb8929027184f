import { describe, expect, test } from 'vitest';
import { decisiveLine } from '../../core/logs/log-line.js';
import { lastWords } from '../../core/logs/blocked.js';
import { accountFor, fencedMajority, unaccountedMembers, unlistedMember } from '../../core/etcd/membership.js';
import { claimedByOthers, tooLittleDisk, unfitServers } from '../../core/preflight/servers.js';
import { newerThanServers } from '../../core/preflight/snapshot-fit.js';
import { criticalSettings, mountsUnder } from '../../core/host/surveyed-server.js';
import { applyWaivers } from '../../core/preflight/waivers.js';
import { error } from '../../core/finding.js';
import { discover, nodeOf, rke2, RKE2_CONFIG } from './support/hosts.js';
import { brief, member, surveyed } from './support/nodes.js';

const MIB = 2 ** 20;

describe('membership, when only cp-1 of three members answers', () => {
  test.each([
    ['both others are fenced by name', ['cp-2', 'CP-3.example.com'], [], [['192.0.2.12'], ['192.0.2.13']]],
    ['one is fenced by address', ['192.0.2.13'], ['cp-2-0a1b2c3d'], [['192.0.2.13']]],
    ['one is fenced under an alias', ['cp-2', 'alias'], [], [['192.0.2.12'], ['192.0.2.13']]],
    ['one alias cannot stand for two', ['alias'], ['cp-2-0a1b2c3d', 'cp-3-0a1b2c3d'], [['alias']]],
    ['the cluster file lacks both', [], ['cp-2-0a1b2c3d', 'cp-3-0a1b2c3d'], []],
  ])('%s', (_, fenced, unlisted, probed) => {
    const nodes = fenced.map((host) => nodeOf({ name: host, host }));
    const account = accountFor(unaccountedMembers([surveyed(1)]), nodes);
    expect(account.unlisted.map(({ name }) => name)).toEqual(unlisted);
    expect(account.absent.map(({ peerEndpoints }) => peerEndpoints.map(({ host }) => host))).toEqual(probed);
  });

  test('a member known only from an old start-up file is certain once it answers', () => {
    const [former] = unaccountedMembers([surveyed(1, { liveMembers: undefined, formerMembers: [1, 2].map(member) })]);
    const [live] = unaccountedMembers([surveyed(1)]);
    expect(
      brief([unlistedMember(former!, false), unlistedMember(former!, true), unlistedMember(live!, false)]),
    ).toEqual(['error former-member null', 'error unlisted-member null', 'error unlisted-member null']);
  });

  test('the plan says what it means to fence a majority', () => {
    expect(fencedMajority(['cp-2', 'cp-3'], 1)).toEqual([expect.stringMatching(/cp-2.*cp-3 stay off/)]);
    expect(fencedMajority(['cp-3', 'cp-4'], 2)).toEqual([]);
  });
});

test.each([
  ['cluster-cidr: 10.42.0.0/16\nembedded-registry: no', '', []],
  ['cluster-cidr: [10.0.0.0/16, "fd00::/56"]', 'cluster-cidr: 10.0.0.0/16,fd00::/56', []],
  ['cluster-cidr: 10.96.0.0/12', '', [['cp-1: 10.96.0.0/12', 'cp-2: 10.42.0.0/16']]],
  ['service-cidr: 10.96.0.0/12', 'service-cidr: 10.96.0.0/12\ncluster-dns: 10.96.0.10', []],
  ['cluster-dns: 10.43.0.53', '', [['cp-1: 10.43.0.53', 'cp-2: 10.43.0.10']]],
  ['agent-token: secret', '', [['cp-1: #2bb80d537b1d', 'cp-2: unset']]],
])('drift between %j and %j', (first, second, expected) => {
  const servers = [first, second].map((text, index) =>
    surveyed(index + 1, { critical: criticalSettings(discover(rke2({ [RKE2_CONFIG]: text }))) }),
  );
  expect(unfitServers(servers).map(({ evidence }) => evidence)).toEqual(expected);
});

test('every unfit server is reported at once', () => {
  const table = '/dev/a /my\\040data ext4 rw\n/dev/b /my\\040data/server/db/etcd xfs rw\n/dev/c /my\\040data2 xfs rw';
  const mounts = mountsUnder('/my data', table);
  expect(mounts).toEqual(['.', 'server/db/etcd']);
  const servers = [
    surveyed(1, { database: 'sqlite' }),
    surveyed(2, { database: 'external', endpoint: { kind: 'PostgreSQL', source: 'the unit' } }),
    surveyed(3, { mounts }),
    surveyed(4, { mounts: ['server/tls'], runsEtcd: false }),
  ];
  expect(brief(unfitServers(servers))).toEqual([
    'error sqlite-datastore cp-1',
    'error external-datastore cp-2',
    'error data-is-mount cp-3',
    'error data-is-mount cp-4',
  ]);
});

test('the seed needs more disk than a peer, and a server without etcd none', () => {
  const servers = [
    surveyed(1, { freeBytes: 3000 * MIB }),
    surveyed(2, { freeBytes: 3000 * MIB }),
    surveyed(3, { freeBytes: undefined }),
    surveyed(4, { freeBytes: 0, runsEtcd: false }),
  ];
  expect(brief(tooLittleDisk(servers, 'cp-1', 1000 * MIB))).toEqual([
    'error disk-space cp-1',
    'warning not-checked cp-3',
  ]);
});

test.each([
  [['v1.31.9+rke2r1'], 'v1.31.4+rke2r1', []],
  [['v1.9.0'], 'v1.31.4+rke2r1', []],
  [['v1.31.4+rke2r1', 'v1.32.0+rke2r1'], 'v1.31.4+rke2r1', ['error snapshot-too-new cp-1']],
  [[], 'v1.31.4+rke2r1', ['error version-unknown null']],
  [['v1.31.4+rke2r1'], undefined, ['error version-unknown cp-1']],
])('a snapshot of %j on a server at %s', (versions, version, expected) => {
  expect(brief(newerThanServers(versions, [surveyed(1, { version })]))).toEqual(expected);
});

test("another operation's claim refuses a run, and its own does not", () => {
  const claims = [{ operation: 'first', owner: 'run', holder: 'ana', node: 'cp-2' }];
  expect(brief(claimedByOthers(claims, 'second'))).toEqual(['error cluster-claimed cp-2']);
  expect(claimedByOthers(claims, 'first')).toEqual([]);
});

test('an estimate can be waived, and a token or a checksum cannot', () => {
  const found = ['disk-space', 'token-mismatch', 'snapshot-corrupt'].map((code) => error(code, '', ''));
  expect(applyWaivers(found, [])[0]).toMatchObject({ remedy: expect.stringContaining('--set accept=disk-space') });
  expect(brief(applyWaivers(found, ['disk-space', 'token-mismatch']))).toEqual([
    'warning disk-space null',
    'error token-mismatch null',
    'error snapshot-corrupt null',
    'error not-waivable null',
  ]);
});

test.each([
  [['level=fatal msg="different token"', 'level=error msg="shutting down"', 'Main process exited'], 0],
  [['FATA[0004] first try', 'FATA[0009] second try', 'Stopped.'], 1],
  [['level=warn msg="cluster ID mismatch"', 'level=error msg="/v1-rke2/readyz: 500"'], 0],
  [['one', '{"level":"warn","msg":"rejected connection","error":"EOF"}'], 0],
  [['one', 'two'], 1],
])('the decisive line of %j', (log, index) => {
  expect(decisiveLine(`${log.join('\n')}\n\n`)).toBe(log[index]);
});

test('the last words of a unit are those of its last crash, however much it has logged since', () => {
  const crash = (why: string) => [`level=fatal msg="${why}"`, "k3s.service: Failed with result 'exit-code'."];
  const journal = [...crash('long ago'), ...crash('just now'), ...Array(500).fill('E0301 10:00:00 stale data')].join(
    '\n',
  );
  expect(lastWords({ journal })).toEqual(['journal: level=fatal msg="just now"']);
});
