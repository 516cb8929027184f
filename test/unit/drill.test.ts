import { expect, test } from 'vitest';
import {
  ageProblems,
  bucketProblems,
  onServersAlone,
  tokenProblems,
  whatHeld,
} from '../../core/actions/drill/findings.js';
import { applyWaivers } from '../../core/preflight/waivers.js';
import { error, isError } from '../../core/finding.js';
import { notificationOf } from '../../core/run/notification.js';
import { initialState } from '../../core/run/state.js';
import type { SnapshotCopy } from '../../core/snapshots/copies.js';
import { brief } from './support/nodes.js';

const [HOUR, SAVED] = [3_600_000, Date.parse('2026-03-01T00:00:00Z')];
const inBucket: SnapshotCopy = {
  ...{ name: 'nightly', size: 1, createdAt: new Date(SAVED).toISOString() },
  place: { kind: 's3', bucket: 'backups', key: 'prod/nightly' },
};
const onServer: SnapshotCopy = { ...inBucket, place: { kind: 'server', node: 'cp-1', path: '/snapshots/nightly' } };
const aged = (hours: number, values = {}) => ageProblems(inBucket, values, SAVED + hours * HOUR);

test('a snapshot older than 25 hours fails, unless maxAge allows it', () => {
  expect(aged(25)).toEqual([]);
  expect(brief(aged(25.1))).toEqual(['error snapshot-stale null']);
  expect(aged(31 * 24)[0]).toMatchObject({ message: 'nightly is 31d old, and the limit is 25h' });
  expect(aged(31 * 24, { maxAge: '32d' })).toEqual([]);
  expect(brief(aged(2, { maxAge: '1h' }))).toEqual(['error snapshot-stale null']);
});

test.each(['nightly', 'before:2026-03-02'])('%s, chosen on purpose, is offered a limit that passes', (snapshot) => {
  const [{ remedy }] = aged(31 * 24 + 5, { snapshot });
  expect(remedy).not.toContain('stopped');
  expect(aged(31 * 24 + 23, { snapshot, maxAge: /--set maxAge=(\w+)/.exec(remedy)![1] })).toEqual([]);
});

const BUCKET = { endpoint: 'https://s3.example.com', through: undefined, onlyOnServers: [] };
const NODES = [{ name: 'cp-1', host: 'CP-1.example.com' }];

test.each([
  ['no-offsite-snapshot', onServersAlone(onServer)],
  ['no-offsite-snapshot', bucketProblems({ ...BUCKET, endpoint: 'http://cp-1.example.com:9000' }, NODES)],
  ['no-offsite-route', bucketProblems({ ...BUCKET, through: 'cp-1' }, NODES)],
  ['no-offsite-credentials', bucketProblems({ ...BUCKET, onlyOnServers: ['keys'] }, NODES)],
  ['no-offsite-credentials', bucketProblems({ ...BUCKET, failure: 'the region is wrong' }, NODES)],
  ['no-offsite-token', tokenProblems(undefined)],
  ['snapshot-stale', aged(26)],
])('%s fails a drill, and only its own waiver passes it', (code, found) => {
  expect(found.filter(isError).map((one) => one.code)).toEqual([code]);
  expect(applyWaivers(found, ['disk-space']).some(isError)).toBe(true);
  expect(applyWaivers(found, [code]).some(isError)).toBe(false);
});

test('a bucket and a token in the cluster file need no waiver', () => {
  expect([...onServersAlone(inBucket), ...bucketProblems(BUCKET, NODES), ...tokenProblems({ file: '/t' })]).toEqual([]);
});

test('whoever is paged for a failed drill also learns what held', () => {
  const findings = [
    error('no-offsite-token', 'no token', 'Keep one.'),
    ...whatHeld(['it is 2h old', 'etcd serves it']),
  ];
  const { text } = notificationOf({ ...initialState('id', 'drill', 'prod', ''), state: 'failed', findings }, '');
  expect(text).toMatch(/FAILED.*\nerror \[no-offsite-token].*\n.*it is 2h old; etcd serves it/);
  expect(whatHeld([])).toEqual([]);
});
