// What could not be seen is reported by its cause, and never as "none".
import { describe, expect, test } from 'vitest';
import { Catalog } from '../../activities/catalog.js';
import { absentAmong } from '../../activities/observe/kept.js';
import { readOperation } from '../../activities/observe/past-operations.js';
import { Session } from '../../activities/session.js';
import { findSnapshot } from '../../activities/snapshots/find-snapshot.js';
import { identify, identitiesOf, ownSnapshots, readStorage } from '../../activities/snapshots/storage.js';
import { error, Fault, findingsOf, type Finding } from '../../core/finding.js';
import { summarise } from '../../core/host/observation.js';
import { initialState, reduce } from '../../core/run/state.js';
import { parseSnapshotQuery, snapshotCopy } from '../../core/snapshots/copies.js';
import { describeStorage } from '../../core/snapshots/storage.js';
import { missingSecrets } from '../../worker/missing-secrets.js';
import { discover, nodeOf, rke2 } from './support/hosts.js';
import { testsUnder } from './support/local-host.js';

const install = discover(rke2());
const summarised = (name: string) => ({ ...summarise(name, install), etcd: { silent: 'it was not asked' } });
const reached = (name: string) => ({ node: nodeOf({ name }), install, seen: summarised(name) }) as never;
const refusedKey = error('ssh-login', 'the key is refused', 'Give another.', { node: 'cp-1' });
const sessionWith = (host: object) => Object.assign(new Session(), { host: () => host });
const context = {
  session: sessionWith({ run: () => Promise.resolve('') }),
  progress: () => undefined,
  signal: new AbortController().signal,
} as never;

describe('a search that finds no snapshot', () => {
  const search = (reference: string, source: object) =>
    findSnapshot(
      context,
      { cluster: {}, servers: [reached('cp-2')], silent: [], ...source },
      parseSnapshotQuery(reference, ['cp-1', 'cp-2'], 0),
    ).then((): Finding[] => [], findingsOf);

  test.for(['latest', 'nightly', '/backups/nightly', 'cp-1:/backups/nightly'])(
    'fails for the refused key, when asked for %s',
    async (reference) => {
      for (const servers of [[], [reached('cp-2')]])
        expect(await search(reference, { servers, silent: [refusedKey] })).toMatchObject([
          { code: 'ssh-login', remedy: expect.stringContaining('it is not known whether there is') },
        ]);
    },
  );

  test("fails for the bucket's secret, if the worker lacks that", async () => {
    const s3 = { endpoint: 'http://127.0.0.1:1', bucket: 'b', accessKey: { env: 'REQUORUM_TEST_UNSET' } };
    expect(await search('latest', { cluster: { s3 } })).toMatchObject([{ code: 'secret-missing' }]);
  });

  test('says where it has looked, if every place answered', async () => {
    expect(await search('latest', {})).toMatchObject([
      { code: 'snapshot-missing', message: 'there is no snapshot at all on cp-2 or in a bucket' },
    ]);
  });
});

test('an empty listing says that there are no snapshots only if every place was listed', async () => {
  const listing = async (silent: Finding[]) =>
    describeStorage(await readStorage(context, { cluster: {} as never, servers: [reached('cp-2')], silent }), 0);
  expect(await listing([])).toEqual(['There are no snapshots.']);
  expect(await listing([refusedKey])).toEqual([expect.stringContaining('not known')]);
});

describe('a server that fails while its files are asked whose they are', () => {
  const lost = error('ssh-lost', 'the connection broke', 'Try again.', { node: 'cp-2' });
  const path = `${install.snapshotDir}/etcd-snapshot-cp-2-1772334000`;
  const copy = snapshotCopy({ kind: 'server', node: 'cp-2', path }, 32, new Date(0));
  const run = (script: string) => (script === 'origins' ? Promise.reject(new Fault(lost)) : Promise.resolve(''));
  const failing = { ...(context as object), session: sessionWith({ run }) } as never;
  const source = { cluster: {} as never, servers: [reached('cp-2')], silent: [] };

  test('is named once in a listing, and stops what has to know its cluster', async () => {
    expect((await readStorage(failing, source)).unlisted).toEqual([lost]);
    expect(await identify(failing, source, [{ ...copy }], false)).toEqual([lost]);
    expect(await identitiesOf(sessionWith({ run }), source.servers).catch(findingsOf)).toEqual([lost]);
  });

  test('is the cause where no snapshot is shown to be its own', async () => {
    const withAuthority = {
      ...source,
      servers: [{ ...(reached('cp-2') as object), install: { ...install, serverCa: 'ours' } }],
    };
    const elsewhere = {
      ...copy,
      place: { ...copy.place, node: 'cp-3' },
      origin: { cluster: 'uid', authority: 'earlier', tokens: [] },
    };
    expect(await ownSnapshots(failing, withAuthority as never, [elsewhere])).toMatchObject({
      refusal: { code: 'ssh-lost', remedy: expect.stringContaining('none is shown to be of the cluster') },
      unidentified: [{ code: 'not-checked', node: 'cp-2', message: expect.stringContaining('the connection broke') }],
    });
  });
});

test.for([
  ['ssh-lost', 'ssh-lost'],
  ['script-failed', 'plan-lost'],
] as const)('a plan that cannot be read for %s gives %s', async ([failure, code]) => {
  const session = sessionWith({ run: () => Promise.reject(Fault.of(failure, 'it failed', 'Try again.')) });
  const entries = [{ id: 'op', runs: [], format: 1, server: reached('cp-2') }] as never;
  expect(await readOperation(session, entries, 'op').catch(findingsOf)).toMatchObject([{ code }]);
});

testsUnder('dash')('a worker names the secrets that it lacks', async ({ host, expect }) => {
  const cluster = (name: string, secret: string) =>
    `version: 1\nname: ${name}\nservers: [{ name: cp-1, host: 192.0.2.1 }]\ns3: { bucket: b, accessKey: ${secret}, secretKey: ${secret} }\n`;
  host.write({
    key: 'hunter2',
    'clusters/prod.yaml': cluster('prod', '{ env: REQUORUM_TEST_UNSET }'),
    'clusters/test.yaml': cluster('test', '{ file: ../key }'),
  });
  expect(await missingSecrets(new Catalog({ cluster: [host.path('clusters')], runbook: [] }))).toEqual([
    expect.stringMatching(/^Note: prod: cannot read .*REQUORUM_TEST_UNSET/),
  ]);
});

testsUnder('dash')('a run keeps only the folders that exist, or that cannot be seen', async ({ host, expect }) => {
  host.write({ 'kept/db/file': '' });
  const [there, never] = ['kept/db', 'kept/credentials'].map((path) => ({ node: 'cp-2', path: host.path(path) }));
  const unseen = { ...never, node: 'cp-1' };
  const run = { ...initialState('one', 'undo', 'prod', ''), kept: [there, never, unseen] };
  const folders = await absentAmong(sessionWith(host), [reached('cp-2')], run.kept);
  expect(reduce(run, { type: 'not-kept', folders }, '').kept).toEqual([there, unseen]);
});
