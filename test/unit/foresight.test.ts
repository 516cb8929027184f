// Faults of other people's restores that can be seen before anything stops.
import { createHash } from 'node:crypto';
import { copyFileSync, readFileSync, truncateSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';
import { resetCommand } from '../../core/host/commands.js';
import { milderRepair } from '../../core/actions/cluster-reset.js';
import { hostHazards } from '../../core/preflight/hazards.js';
import { planLiveChange } from '../../core/etcd/live-change.js';
import { contentProblems, expiredAuthorities, strandedAgents } from '../../core/preflight/snapshot-fit.js';
import { surveyed as fromRecords } from '../../core/host/surveyed-server.js';
import { chooseSurvivor } from '../../core/etcd/survivors.js';
import { tidyAfterRestore } from '../../core/actions/tidy-nodes.js';
import { isError } from '../../core/finding.js';
import { validateOrder } from '../../core/runbook/order.js';
import { inspectSnapshot } from '../../snapshot/inspect.js';
import { seal } from '../../snapshot/seal.js';
import { folderWith, refusal } from './support/files.js';
import { discover, nodeOf, rke2, RKE2_CONFIG } from './support/hosts.js';
import { brief, DOWN, member, server, surveyed } from './support/nodes.js';
import { parse } from './support/plans.js';

const SNAPSHOT = fileURLToPath(new URL('../fixtures/snapshots/etcd-snapshot-server-1-1767607200', import.meta.url));
const host = (config: string, records: Record<string, string>, n = 1) => ({
  ...fromRecords(server(n), discover(rke2({ [RKE2_CONFIG]: config })), new Map(Object.entries(records)), 0),
  liveMembers: undefined,
  isDisabled: false,
});

test.each([
  ['a plain host', '', { hardening: 'Permissive' }, []],
  ['a CIS profile', 'profile: cis', { hardening: '998' }, ['hardened-host']],
  ['SELinux', '', { hardening: 'Enforcing' }, ['hardened-host']],
])('%s', (_, config, records, codes) => {
  expect(hostHazards([host(config, records)], []).map(({ code }) => code)).toEqual(codes);
});

test('a server that joins is refused if its clock disagrees with those that stay', () => {
  const joins = (clock: string) => {
    const [staying, joining] = [host('', { clock: '0' }), host('', { clock }, 2)];
    return brief(hostHazards([joining], [staying, joining]));
  };
  expect([joins('90'), joins('5')]).toEqual([['error clock-skew null'], []]);
});

test.each([
  ['v1.28.15', 8, ['error slow-defragment cp-1']],
  ['v1.30.6', 8, ['error slow-defragment cp-1']],
  ['v1.30.6', 0.5, []],
  ['v1.30.7', 8, []],
  ['v1.32.0', 8, []],
])('whether %s may give up defragmenting %d GiB', (version, size, expected) => {
  expect(brief(hostHazards([host('', { version })], [], size * 2 ** 30))).toEqual(expected);
});

test("a host's quota, its process's age and its first certificate to expire are read", () => {
  const { quota, uptimeMs, certificate } = host('etcd-arg: [quota-backend-bytes=1, quota-backend-bytes=8589934592]', {
    process: `1000.50 12.00\n77 (rke2 (server)) S${' 1'.repeat(18)} 99000 5`,
    certificates: `==> /a.crt <==\n${rootCertificates[0]}\n`,
  });
  expect([quota, uptimeMs, certificate?.path]).toEqual([2 ** 33, 10_500, '/a.crt']);
  const files = { ServerCA: rootCertificates[0]!, ServerCAKey: 'a key' };
  expect(brief(expiredAuthorities('s', files, certificate!.expiresAt + 1))).toEqual(['error certificate-expired null']);
  expect(expiredAuthorities('s', files, certificate!.expiresAt - 1)).toEqual([]);
});

test('a restore is told of a milder repair only if a member is down and quorum holds', () => {
  const [first, second] = [surveyed(1), surveyed(2)];
  expect(milderRepair([first, second, surveyed(3, DOWN)], true)[0]).toMatchObject({
    code: 'quorum-intact',
    evidence: ['cp-3 does not serve'],
  });
  expect(milderRepair([first, second, surveyed(3)], true)).toEqual([]);
});

test.each([
  [{ encryptsSecrets: true }, ['error encryption-off cp-1']],
  [{ liveBytes: 3 * 2 ** 30 }, ['error snapshot-over-quota cp-1']],
  [{ alarms: ['NOSPACE'] }, ['warning snapshot-nospace null']],
  [{ alarms: ['CORRUPT'] }, ['error snapshot-alarm null']],
  [{}, []],
])('a snapshot with %j', (traits, expected) => {
  const plain = { liveBytes: 1, alarms: [], encryptsSecrets: false };
  const servers = [surveyed(1, { critical: { 'secrets-encryption': 'false' } })];
  expect(brief(contentProblems('s', { ...plain, ...traits }, servers))).toEqual(expected);
});

test('agents whose token or authority is newer than the snapshot are named', () => {
  const ServerCA = '-----BEGIN CERTIFICATE-----\nold';
  const agent = (name: string, password: string, caHash: string) => ({ name, token: { password, caHash } });
  const agents = [
    agent('same', 'old-password', createHash('sha256').update(ServerCA).digest('hex')),
    agent('short', 'old-password', ''),
    agent('token', 'new-password', ''),
    agent('authority', 'old-password', 'f'.repeat(64)),
  ];
  expect(strandedAgents(agents, { ServerCA, PasswdFile: 'old-password,node,node' })).toEqual(['token', 'authority']);
});

test('a reset of a full database gets more room, and keeps the other etcd arguments', () => {
  const install = discover(rke2({ [RKE2_CONFIG]: 'etcd-arg: ["cipher-suites=A,B", quota-backend-bytes=1000]' }));
  const argsFor = (bytes: number) =>
    resetCommand(install, { password: 'p', caHash: '' }, '/s', bytes).argv.filter((arg) => arg.includes('etcd-arg'));
  expect(argsFor(500)).toEqual([]);
  expect(argsFor(1100)).toEqual(
    ['cipher-suites=A,B', 'quota-backend-bytes=1000', 'quota-backend-bytes=2200'].map((arg) => `--etcd-arg=${arg}`),
  );
});

test('sealing a database that has no alarm gives the very file that etcd made of it', async () => {
  const copy = `${folderWith()}/db`;
  copyFileSync(SNAPSHOT, copy);
  truncateSync(copy, readFileSync(copy).length - 32);
  await seal(copy);
  const { sha256, storedNodes } = await inspectSnapshot(copy, 'db', '');
  expect(sha256).toBe(createHash('sha256').update(readFileSync(SNAPSHOT)).digest('hex'));
  expect(storedNodes.map(({ createdAt }) => new Date(createdAt).getFullYear() >= 2025)).toEqual([
    true,
    true,
    true,
    true,
  ]);
});

describe("the snapshot's Nodes", () => {
  const stored = (name: string, change = {}) => ({
    name,
    version: '',
    createdAt: 100,
    isEtcd: true,
    asksRemoval: false,
    ...change,
  });
  const nodes = [
    { ...server(1), passwordAt: 99 },
    { ...server(2), passwordAt: 101 },
  ];
  const all = [stored('cp-1'), stored('cp-2'), stored('old'), stored('worker', { isEtcd: false })];

  test('only etcd servers that cannot exist are deleted, and only a rebuilt host loses its password', () => {
    const { tidy, findings } = tidyAfterRestore(all, nodes, 'cp-1', []);
    expect([tidy, findings[0]!.evidence]).toEqual([
      { nodes: ['old'], passwords: ['cp-2'], removals: false },
      ['worker'],
    ]);
  });

  test.each(['old', 'an-alias'])('none is deleted that may be the fenced server %s', (name) => {
    expect(tidyAfterRestore(all, nodes, 'cp-1', [{ name, role: 'server' }]).tidy.nodes).toEqual([]);
  });

  test("a server whose Node has a cloud's name for it keeps that Node", () => {
    const named = [{ ...server(1), member: 'i-0abc-0a1b2c3d' }, server(2)];
    expect(tidyAfterRestore([stored('i-0abc'), stored('cp-2.ec2.internal')], named, 'cp-1', []).tidy.nodes).toEqual([]);
  });

  test('a request for removal refuses a seed that could not withdraw it', () => {
    const etcdOnly = [{ ...nodes[0]!, runsApi: false }, nodes[1]!];
    const asking = [stored('cp-1', { asksRemoval: true })];
    expect(brief(tidyAfterRestore(asking, etcdOnly, 'cp-1', []).findings)).toEqual(['error no-early-api null']);
    expect(tidyAfterRestore(asking, etcdOnly, 'cp-2', [])).toMatchObject({ tidy: { removals: true }, findings: [] });
  });

  test('so does a node password that would keep a server from joining, and the refusal names a seed that can', () => {
    const etcdOnly = [{ ...nodes[0]!, runsApi: false }, nodes[1]!];
    expect(tidyAfterRestore([stored('cp-1'), stored('cp-2')], etcdOnly, 'cp-1', []).findings).toMatchObject([
      { code: 'no-early-api', severity: 'error', inputs: { seed: 'cp-2' } },
    ]);
  });
});

test('a survivor is never a learner, nor chosen while a database is unread or of another cluster', () => {
  const members = [1, 2, 3].map(member);
  const servers = [1, 2, 3].map((n) => server(n, { serving: false, isLearner: n === 3 }));
  const databases = {
    'cp-1': { revision: 5, members },
    'cp-2': { revision: 6, members },
    'cp-3': { revision: 7, members },
  };
  const choice = (change: object, given?: string) => {
    const { seed, findings } = chooseSurvivor(servers, { ...databases, ...change }, given);
    return [seed, findings[0]!.code];
  };
  expect(choice({})).toEqual(['cp-2', 'seed-chosen']);
  expect(choice({ 'cp-1': { problem: 'cut off', damaged: false } })[1]).toBe('no-survivor');
  expect(choice({ 'cp-2': { revision: 6, members: [member(2)] } })[1]).toBe('databases-differ');
});

describe('a change while the cluster serves', () => {
  const five = [1, 2, 3, 4, 5].map(member);
  const up = [1, 2, 3].map((n) => surveyed(n, { etcd: server(n, { members: five }).etcd }));
  const off = [4, 5].map((n) => nodeOf({ name: `cp-${n}`, host: `192.0.2.1${n}` }));
  const plan = (leaving: string, joining: string[] = []) => planLiveChange(up, off, undefined, { leaving, joining });

  test('of five with two off, one that is off can go, and one that serves cannot', () => {
    expect(plan('cp-4')).toMatchObject({
      findings: [],
      absent: 1,
      seed: 'cp-1',
      leaving: { addresses: ['192.0.2.14'] },
    });
    expect(plan('cp-4').costs.join()).toContain('you must make sure that it stays off');
    expect(plan('cp-1')).toMatchObject({ seed: 'cp-2', findings: [{ code: 'quorum-risk' }] });
  });

  test('a server is not removed by its member id, which would leave it free to start', () => {
    expect(refusal(() => plan('id2'))[0]!.remedy).toBe('Write --set server=cp-2.');
  });

  test("a server that has been given another's old address takes only its own member along", () => {
    const moved = surveyed(2, { peerEndpoint: { host: '192.0.2.13', port: 2380 } });
    const other = surveyed(3, { peerEndpoint: { host: '192.0.2.99', port: 2380 } });
    const { costs } = planLiveChange([surveyed(1), moved, other], [], undefined, { leaving: 'cp-2', joining: [] });
    expect(costs.filter((cost) => cost.includes('is removed'))).toEqual([expect.stringContaining('cp-2-0a1b2c3d')]);
  });

  test('the last member cannot go', () => {
    const alone = surveyed(1, { etcd: server(1, { members: [member(1)] }).etcd });
    expect(brief(refusal(() => planLiveChange([alone], [], undefined, { leaving: 'cp-1', joining: [] })))).toEqual([
      'error quorum-risk null',
    ]);
  });

  test('a learner blocks a join', () => {
    const members = [member(1), { ...member(2), isLearner: true }];
    const servers = [surveyed(1, { etcd: server(1, { members }).etcd }), surveyed(3, DOWN)];
    const { findings } = planLiveChange(servers, [], undefined, { leaving: undefined, joining: ['cp-3'] });
    expect(brief(findings)).toEqual(['error stuck-learner null']);
  });
});

test.each([
  ['remove-server', /^.*uses: stand-down.*\n/m, /could then rejoin or start a second cluster/],
  ['replace-server', /^.*uses: remove-member.*\n/m, /member: absent/],
  ['recover-quorum', /^.*from: current.*\n/m, /could miss the last writes/],
])('%s is refused without its step %s', (name, line, reason) => {
  const text = readFileSync(new URL(`../../runbooks/${name}.yaml`, import.meta.url), 'utf8');
  expect(validateOrder(parse(text.replace(line, ''))).filter(isError)[0]!.message).toMatch(reason);
});
