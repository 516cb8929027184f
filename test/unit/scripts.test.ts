import { createHash } from 'node:crypto';
import { chmodSync, chownSync, statSync, utimesSync } from 'node:fs';
import { hostname } from 'node:os';
import { describe } from 'vitest';
import { RESET_MESSAGE } from '../../core/host/commands.js';
import { parseRecords } from '../../core/host/records.js';
import { parseChecksums } from '../../core/host/state-files.js';
import { lines } from '../../core/text.js';
import { checksumOn } from '../../remote/checksum.js';
import { runJob } from '../../remote/wrapper.js';
import { SHELLS, testsUnder, type LocalHost } from './support/local-host.js';

const WAL = 'data/server/db/etcd/member/wal/0.wal';
const KEPT_WAL = 'kept/db/etcd/member/wal/0.wal';
const SNAPSHOT = 'data/server/db/snapshots/nightly';

/** Lays out a fenced, stopped server, and returns the scripts' variables for it. */
function stoppedServer(host: LocalHost) {
  host.write({
    ...{ [WAL]: 'original', [SNAPSHOT]: 'snapshot', 'data/server/token': 'token', 'data/server/tls/ca.crt': 'ca' },
    ...{ 'etc/fenced': 'op', 'etc/fence.conf': '', 'data/etcd.yaml': '', 'step/log': '' },
  });
  const paths = {
    ...{ fence_file: 'etc/fenced', note: 'etc/fenced.txt', drop_in: 'etc/fence.conf', killall: 'killall.sh' },
    ...{ data_dir: 'data', kept_database: 'kept/db', kept_credentials: 'kept/credentials', step_dir: 'step' },
  };
  return {
    ...Object.fromEntries(Object.entries(paths).map(([name, path]) => [name, host.path(path)])),
    ...{ unit: 'rke2-server', operation: 'op', data_dir_variable: 'RKE2_DATA_DIR' },
    manifests: [host.path('data/etcd.yaml')],
  };
}

/** Like the real reset, it overwrites the token and the database before it can fail. */
const BINARY = `#!/bin/sh
cd ~/data/server
printf %s "$RKE2_TOKEN" >token
mkdir -p db/etcd/member/wal
printf %s "$1" >db/etcd/member/wal/0.wal
echo "$2"
exit "$3"
`;

/** Through the wrapper, since the script looks for the message in the job's log. */
function resetter(host: LocalHost, from: string) {
  const server = stoppedServer(host);
  host.write({ rke2: BINARY }, 0o755);
  const ticket = { state_dir: host.path('state'), operation: 'op', owner: 'ana', claimed: false };
  return (writes: string, says = RESET_MESSAGE, status = '0', holds_snapshot_data = false) => {
    const command = { argv: [host.path('rke2'), writes, says, status], env: ['RKE2_TOKEN=new token'] };
    const vars = {
      ...server,
      ...command,
      from,
      holds_snapshot_data,
      member: 'cp-1-old',
      success_phrase: RESET_MESSAGE,
    };
    const job = {
      step: 'reset',
      action: 'cluster-reset',
      order: 1,
      timeoutMs: 15_000,
      repeat: 'unfinished',
      resumedAt: 0,
    } as const;
    return runJob(host, ticket, { ...job, script: 'reset', vars }, () => undefined);
  };
}

describe.concurrent.each(SHELLS)('under %s', (shell) => {
  const test = testsUnder(shell);

  test('a reset needs exit 0 and the message, and no retry overwrites the kept data', async ({ host, expect }) => {
    const reset = resetter(host, 'staged');
    expect(await reset('first', 'Shutdown request received')).toMatchObject({
      answer: 'failed',
      log: expect.stringContaining('without saying that it had finished'),
    });
    expect(await reset('second', RESET_MESSAGE, '7')).toMatchObject({ answer: 'failed', status: 7 });
    expect(await reset('third')).toMatchObject({ answer: 'done' });
    expect([WAL, 'data/server/token', SNAPSHOT].map(host.read)).toEqual(['third', 'new token', 'snapshot']);
    expect([KEPT_WAL, 'kept/credentials/token'].map(host.read)).toEqual(['original', 'token']);
  });

  test('a reset by hand is adopted, and what our own failed try left is not', async ({ host, expect }) => {
    const reset = resetter(host, 'staged');
    await reset('ours', 'wrong token', '1');
    host.write({ 'data/server/db/reset-flag': '' });
    expect(await reset('ours again', 'wrong token', '1', true)).toMatchObject({ answer: 'failed' });

    host.write({ [WAL]: 'by hand', 'data/server/db/etcd/name': 'cp-1-new' });
    expect(await reset('ours at last', RESET_MESSAGE, '0', true)).toMatchObject({ answer: 'done' });
    expect([WAL, KEPT_WAL].map(host.read)).toEqual(['by hand', 'original']);
  });

  test('a reset by hand before our first try is adopted too, and the traces of an earlier restore are not', async ({
    host,
    expect,
  }) => {
    const reset = resetter(host, 'staged');
    host.write({ 'data/server/db/reset-flag': '', 'data/server/db/etcd/name': 'cp-1-new' });
    expect(await reset('ours', RESET_MESSAGE, '0', true)).toMatchObject({
      answer: 'done',
      log: expect.stringContaining('by hand'),
    });

    host.remove('state');
    host.write({ 'data/server/db/etcd/name': 'cp-1-old' });
    await reset('ours', RESET_MESSAGE, '0', true);
    expect([WAL, KEPT_WAL].map(host.read)).toEqual(['ours', 'original']);
  });

  test('a put-back finds the first database and credentials, keeps what it displaces, and can run twice', async ({
    host,
    expect,
  }) => {
    const vars = {
      ...stoppedServer(host),
      ...{ database: 'move', member: 'cp-1-old', overrides: [host.path('config.d/zz-requorum-join.yaml')] },
      databases: ['one', 'two'].map((step) => host.path(`op/db/${step}`)),
      credentials: ['one', 'two'].map((step) => host.path(`op/credentials/${step}`)),
      ...{ former_overrides: host.path('op/overrides'), kept_overrides: host.path('kept/overrides') },
      former_settings: host.path('op/settings'),
      ...{ config_drop_ins: host.path('config.d'), unit_drop_ins: host.path('unit.d') },
    };
    host.write({ [WAL]: 'restored', 'data/server/db/etcd/name': 'cp-1-new', 'data/server/db/reset-flag': '' });
    host.write({ 'op/db/two/etcd/member/wal/0.wal': 'halfway', 'op/db/two/etcd/name': 'cp-1-halfway' });
    await expect(host.run('put-back', vars)).rejects.toThrow('cp-1-old is no longer kept');
    expect(host.read(WAL)).toBe('restored');

    host.write({ 'op/db/one/etcd/member/wal/0.wal': 'original', 'op/db/one/etcd/name': 'cp-1-old' });
    host.write({ 'op/credentials/one/token': 'first', 'op/credentials/two/token': 'second' });
    host.write({ 'config.d/zz-requorum-join.yaml': 'new', 'op/overrides/zz-requorum-join.conf': 'old' });
    for (let round = 0; round < 2; round++) {
      await host.run('put-back', vars);
      const now = [WAL, 'data/server/token', 'data/server/tls/ca.crt', 'unit.d/zz-requorum-join.conf'];
      expect(now.map(host.read)).toEqual(['original', 'first', 'ca', 'old']);
      expect([KEPT_WAL, 'kept/credentials/token', 'kept/overrides/zz-requorum-join.yaml'].map(host.read)).toEqual([
        'restored',
        'token',
        'new',
      ]);
      expect(['data/server/db/reset-flag', 'config.d/zz-requorum-join.yaml'].filter(host.has)).toEqual([]);
    }
  });

  test('a reset from current data keeps a copy, with its owner, mode and time', async ({ host, expect }) => {
    const reset = resetter(host, 'current');
    host.write({ 'data/server/db/etcd/name': 'cp-1', 'data/server/db/reset-flag': '' });
    // Only root can give a file away.
    const uid = process.getuid!() || 1234;
    chownSync(host.path(WAL), uid, -1);
    chmodSync(host.path(WAL), 0o640);
    utimesSync(host.path(WAL), 1e9, 1e9);

    expect(await reset('edited')).toMatchObject({ answer: 'done' });
    expect([WAL, KEPT_WAL, 'data/server/db/etcd/name'].map(host.read)).toEqual(['edited', 'original', 'cp-1']);
    expect(statSync(host.path(KEPT_WAL))).toMatchObject({ uid, mode: 0o100640, mtimeMs: 1e12 });
    expect(host.has('data/server/db/reset-flag')).toBe(false);
  });

  test('a reset from current data refuses to found an empty cluster', async ({ host, expect }) => {
    const reset = resetter(host, 'current');
    host.remove('data/server/db/etcd');
    expect(await reset('empty')).toMatchObject({ answer: 'failed', log: expect.stringContaining('no database') });
    expect(host.has(WAL)).toBe(false);
  });

  test('a wipe moves the database and credentials aside, and leaves the snapshots', async ({ host, expect }) => {
    const vars = stoppedServer(host);
    host.write({ 'data/server/db/state.db': 'sqlite' });
    await host.run('wipe', vars);
    expect(['data/server/db/etcd', 'data/server/db/state.db', 'data/server/token'].filter(host.has)).toEqual([]);

    host.write({ [WAL]: 'later' });
    await host.run('wipe', vars);
    const files = [KEPT_WAL, KEPT_WAL.replace('etcd', 'etcd.2'), 'kept/credentials/tls/ca.crt', SNAPSHOT];
    expect(files.map(host.read)).toEqual(['original', 'later', 'ca', 'snapshot']);
  });

  test('a wipe refuses while etcd or the unit runs, or without the fence', async ({ host, expect }) => {
    const vars = stoppedServer(host);
    await host.impersonate('etcd', `--config-file=${host.path('data/server/db/etcd/config')}`);
    await expect(host.run('wipe', vars)).rejects.toThrow('etcd is still running');
    host.write({ active: '' });
    await expect(host.run('wipe', vars)).rejects.toThrow('rke2-server is running');
    host.remove('etc/fenced');
    await expect(host.run('wipe', vars)).rejects.toThrow('no longer locked against starting');
    expect(host.read(WAL)).toBe('original');
  });

  test('a stop sets the fence, and a start lifts it only over the expected database', async ({ host, expect }) => {
    const vars = stoppedServer(host);
    const start = (expected: string) => host.run('start', { ...vars, expect_database: expected });
    const fence = ['etc/fenced', 'etc/fence.conf', 'etc/fenced.txt'];
    host.remove('etc');
    await host.run('stop', vars);
    expect(host.read('etc/fence.conf')).toContain(`AssertPathExists=!${host.path('etc/fenced')}\n`);

    await expect(start('absent')).rejects.toThrow('its database is present');
    host.remove('data/server/db/etcd');
    await expect(start('present')).rejects.toThrow('its database is absent');
    expect(fence.filter(host.has)).toEqual(fence);
    expect(host.read('systemctl.log')).toMatch(/daemon-reload\nstop rke2-server.service\n/);
    expect(host.read('systemctl.log')).not.toMatch(/^start/m);

    await start('absent');
    await expect(start('present'), 'even with no fence').rejects.toThrow('its database is absent');
    expect(fence.filter(host.has)).toEqual([]);
    expect(host.read('systemctl.log')).toMatch(/^start --no-block rke2-server.service$/m);
  });

  test("killall ends what the distribution's script misses, and spares another node's etcd", async ({
    host,
    expect,
  }) => {
    const vars = stoppedServer(host);
    host.write({ 'killall.sh': '#!/bin/sh\nprintf %s "$RKE2_DATA_DIR" >~/told\nexit 1\n' }, 0o755);
    const own = await Promise.all([
      host.impersonate('own/etcd', `--config-file=${host.path('data/server/db/etcd/config')}`),
      host.impersonate('own/kube-apiserver', `--tls-cert-file=${host.path('data/server/tls/api.crt')}`),
      host.impersonate('own/k3s', 'server', `exec 3<~/${WAL}`),
      host.impersonate('data/data/v1/bin/containerd-shim-runc-v2', '', 'sleep 60 &'),
    ]);
    const others = await Promise.all([
      host.impersonate('other/etcd', `--config-file=${host.path('data-2/server/db/etcd/config')}`),
      host.impersonate('nested/etcd', `--config-file=/mnt${host.path('data/server/db/etcd/config')}`),
      host.impersonate('other/less', host.path('data/server/db/etcd/config')),
    ]);

    await host.run('killall', vars);
    expect(await Promise.all(own.map(({ ended }) => ended))).toEqual(own.map(() => [null, 'SIGKILL']));
    for (const { child } of others) child.stdin.end('go on\n');
    expect(await Promise.all(others.map(({ ended }) => ended))).toEqual(others.map(() => [0, null]));
    expect([host.read('told'), host.has('data/etcd.yaml')]).toEqual([host.path('data'), false]);
  });

  test('files, folders and processes are observed as they are, whatever their names', async ({ host, expect }) => {
    const dataDir = 'a [b].*+?(c){1}|^$\\ é';
    const files = { empty: '', 'no end': 'one', lines: '\n@two\n\n', utf16: Buffer.from('\ufeffa\n', 'utf16le') };
    host.write({ ...files, 'd/.hidden': '', 'd/a b': '', 'd/deeper/c': '', [`${dataDir}/server/db/state.db`]: '' });
    const found = await Promise.all([
      host.impersonate('etcd', `--config-file=${host.path(dataDir)}/server/db/etcd/config`),
      host.impersonate('k3s', '', `exec 3<'${host.path(dataDir)}/server/db/state.db'`),
    ]);
    await host.impersonate('other/etcd', `--config-file=/other${host.path(dataDir)}/server/db/etcd/config`);
    const vars = {
      ...{
        files: [...Object.keys(files), 'absent'].map(host.path),
        folders: [host.path('d')],
        programs: [],
        marks: [],
      },
      ...{ data_dir: host.path(dataDir), units: 'k3s.service', list_sudo: false, state_dir: host.root, operation: '' },
    };
    const records = parseRecords(await host.run('observe', vars));

    expect(vars.files.map((path) => records.get(`typed file ${path}`))).toEqual([
      '',
      'one',
      files.lines,
      'a\n',
      undefined,
    ]);
    expect(records.get(`folder ${host.path('d')}`)).toBe(`${host.path('d/a b')}\0${host.path('d/.hidden')}\0`);
    expect(lines(records.get('etcd'))).toEqual(found.map(({ child }) => String(child.pid)).sort());
    expect(records.get('hostname')).toBe(`${hostname()}\n`);

    host.write({ 'bin/systemctl': '#!/bin/sh\nexit 1\n' }, 0o755);
    await expect(host.run('observe', vars)).rejects.toThrow('observe exited with 1');
  });

  test("a staged file's checksum is known until it is written to", async ({ host, expect }) => {
    const sha256Of = (text: string) => createHash('sha256').update(text).digest('hex');
    const [staged, state_dir] = [host.path('s/op'), host.path('state')];
    host.write({ source: 'one', 'state/operations/op/stage/log': '' });
    await host.run('stage', {
      ...{ sha256: sha256Of('one'), source: host.path('source'), staged, part: `${staged}.part` },
      ...{ head: '', end: 3, tail: '', step_dir: `${state_dir}/operations/op/stage`, facts: '{}' },
    });
    const nothing = {
      programs: [],
      files: [],
      folders: [],
      marks: [],
      data_dir: '',
      units: 'k3s.service',
      list_sudo: false,
    };
    const known = async () =>
      parseChecksums(
        parseRecords(await host.run('observe', { ...nothing, state_dir, operation: 'op' })).get('checksums'),
      );
    expect(await known()).toEqual({ [staged]: sha256Of('one') });

    const { mtime } = statSync(staged);
    host.write({ 's/op': 'two' });
    utimesSync(staged, mtime, mtime);
    expect([await known(), await checksumOn(host, staged)]).toEqual([{}, sha256Of('two')]);
  });

  test.for([
    ['--s3-retention value', true, '--etcd-s3-retention=0'],
    ['--s3-retention value', false, ''],
    ['--s3-bucket value', true, ''],
  ] as const)('a save prunes no bucket, where help says %s', async ([help, spare_bucket, flag], { host, expect }) => {
    host.write({ rke2: `#!/bin/sh\n[ "$3" != --help ] || exec echo '${help}'\necho "$3"` }, 0o755);
    const vars = { argv: [host.path('rke2'), 'etcd-snapshot', 'save'], env: [], seconds: 5, spare_bucket };
    expect(await host.run('save-snapshot', vars)).toBe(`${flag}\n`);
  });

  test('only the file that preflight verified is staged', async ({ host, expect }) => {
    const sha256 = createHash('sha256').update('SNapsh, bumped').digest('hex');
    const vars = {
      ...{ sha256, source: host.path('source'), staged: host.path('s/op'), part: host.path('s/op.part') },
      ...{ head: btoa('SN'), end: 6, tail: btoa(', bumped'), step_dir: host.path('op/stage'), facts: '{}' },
    };
    host.write({ source: 'swapped' });
    await expect(host.run('stage', vars)).rejects.toThrow('not the one that preflight verified');
    expect(['s/op', 's/op.part'].filter(host.has)).toEqual([]);
    host.write({ source: 'snapshot' });
    await host.run('stage', vars);
    expect(['s/op', 'source', 'op/snapshot.json'].map(host.read)).toEqual(['SNapsh, bumped', 'snapshot', '{}']);
  });
});
