import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { readStoredMembers } from '../../activities/observe/stored-members.js';
import { etcdNeeded } from '../../core/host/versions.js';
import { failedInOlderEtcd, servedByOlderEtcd } from '../../core/actions/drill/findings.js';
import { contentProblems } from '../../core/preflight/snapshot-fit.js';
import { surveyed as fromRecords } from '../../core/host/surveyed-server.js';
import { leftoverMembers } from '../../core/doctor/leftover-members.js';
import { error } from '../../core/finding.js';
import { canServe } from '../../worker/etcd-programs.js';
import { BboltWriter } from './support/bbolt.js';
import { discover, rke2, RKE2_CONFIG } from './support/hosts.js';
import { SHELLS, testsUnder } from './support/local-host.js';
import { brief, server } from './support/nodes.js';

const host = (version: string, n = 1, config = '') =>
  fromRecords(
    server(n),
    discover(rke2({ [RKE2_CONFIG]: config })),
    new Map([['version', `rke2 version ${version}`]]),
    0,
  );

test.each([
  ['3.5.16', '3.6.0', true],
  ['3.5.16', '3.7.0', true],
  ['3.4.16', '3.6.0', true],
  ['3.8.1', '3.8.0', true],
  ['3.5.16', '3.8.0', false],
  ['3.5.0', '3.6.0', false],
  ['3.4.31', '3.6.0', false],
  ['3.6.12', '3.7.0', false],
  ['3.3.25', '3.4.0', false],
])('etcd %s serves a snapshot of %s: %s', (version, needed, expected) => {
  expect(canServe(version, needed)).toBe(expected);
});

test.each([
  ['3.5.0', undefined, '3.5.0'],
  [undefined, '3.6.0', '3.6.0'],
  ['3.7.0', '3.6.0', '3.7.0'],
  ['3.6.0', '3.7.0', '3.7.0'],
  ['3.5.0', '3.6.0', '3.5.0'],
])('a cluster at %s with storage at %s needs etcd %s', (cluster, storage, expected) => {
  expect(etcdNeeded(cluster, storage)).toBe(expected);
});

test("only an older etcd leaves something open, or casts doubt on a drill's failure", () => {
  const failure = error('scratch-etcd', 'it failed', 'A real restore would most likely fail too.');
  expect(brief(servedByOlderEtcd('3.5.16', '3.6.0'))).toEqual(['warning not-checked null']);
  expect(failedInOlderEtcd(failure, '3.5.16', '3.6.0').remedy).toMatch(/install etcd and etcdutl 3\.6/);
  for (const needed of ['3.5.0', '3.4.0', undefined])
    expect([servedByOlderEtcd('3.5.16', needed), failedInOlderEtcd(failure, '3.5.16', needed)]).toEqual([[], failure]);
});

test.each([
  ['3.6.0', 'v1.33.11', 'v1.33.10+rke2r1', '', ['error snapshot-too-new cp-1']],
  ['3.6.0', 'v1.33.12', 'v1.33.11+rke2r1', '', []],
  ['3.5.0', 'v1.33.10', 'v1.33.2+rke2r1', '', []],
  ['3.5.0', 'v1.33.10', 'v1.34.1+rke2r1', '', []],
  ['3.6.0', 'v1.32.5', 'v1.32.5+rke2r1', 'etcd-image: example.com:5000/etcd:v3.6.4-k3s1', []],
  ['3.6.0', 'v1.33.1', 'v1.33.11+rke2r1', 'etcd-image: etcd:v3.5.21', ['error snapshot-too-new cp-1']],
  ['3.6.0', 'v1.33.1', 'v1.33.11+rke2r1', 'etcd-image: etcd@sha256:0a1b', ['warning not-checked cp-1']],
  ['3.6.0', 'v1.34.1', 'v1.34.1+rke2r1', 'etcd-image: etcd:v3.5.21', ['error snapshot-too-new cp-1']],
  ['3.7.0', 'v1.36.20', 'v1.36.2+rke2r1', '', ['error snapshot-too-new cp-1']],
  ['3.8.0', 'v1.39.0', 'v1.39.0+rke2r1', '', ['warning not-checked cp-1']],
])('a snapshot of etcd %s and %s, on %s %s', (etcdVersion, release, version, config, expected) => {
  const content = { etcdVersion, kubernetesVersions: [release], liveBytes: 1, alarms: [] };
  const withoutEtcd = { ...host('v1.22.4', 2), runsEtcd: false };
  expect(brief(contentProblems('s', content, [host(version, 1, config), withoutEtcd]))).toEqual(expected);
});

test('a database that could not be read is not taken for a clean one', () => {
  const stored = { members: ['id1', 'id2', 'id3'].map((id) => ({ id, label: id })) };
  const servers = [
    { ...server(1), stored },
    { ...server(2), stored: { problem: 'no such file' } },
  ];
  expect(brief(leftoverMembers(servers))).toEqual(['warning not-checked cp-2']);
});

describe.each(SHELLS)('the members in a database, under %s', (shell) => {
  const hostPath = testsUnder(shell);
  const DATABASE = 'data/server/db/etcd/member/snap/db';

  hostPath('that etcd wrote', async ({ host }) => {
    const bytes = readFileSync(new URL('../fixtures/snapshots/etcd-snapshot-server-1-1767607200', import.meta.url));
    host.write({ [DATABASE]: bytes });
    const [, decimal, name] = [...bytes.toString('latin1').matchAll(/\{"id":(\d+),[^{}]*"name":"([^"]+)"/g)][0];
    const id = BigInt(decimal).toString(16);
    expect(await readStoredMembers(host, host.path('data'), id)).toEqual({ members: [{ id, label: name }] });
  });

  hostPath.for([4096, 65_536])('on many pages of %i bytes', async (pageSize, { host }) => {
    const members = [...'0123456789abcdef'].map((id) => ({ id, label: `cp-${id}` }));
    const writer = new BboltWriter(pageSize);
    const pairs = members.map(({ id, label }) => [Buffer.from(id), Buffer.from(JSON.stringify({ name: label }))]);
    host.write({ [DATABASE]: writer.finish({ key: writer.leaf([]), members: writer.tree(pairs) }) });
    expect(await readStoredMembers(host, host.path('data'), 'a')).toEqual({ members });
  });

  hostPath('whose pages form a loop, or that is missing', async ({ host }) => {
    expect(await readStoredMembers(host, host.path('data'), 'a')).toHaveProperty('problem');
    const writer = new BboltWriter(4096);
    host.write({ [DATABASE]: writer.finish({ members: writer.branch([[Buffer.from('a'), 2]]) }) });
    expect(await readStoredMembers(host, host.path('data'), 'a', 1)).toEqual({
      problem: expect.stringContaining('too many pages'),
    });
  });
});
