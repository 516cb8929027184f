import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { describe } from 'vitest';
import { SHELLS, testsUnder } from './support/local-host.js';
import { DB, OLD, stopped } from './support/stopped-sqlite.js';

describe.concurrent.each(SHELLS)('under %s', (shell) => {
  const test = testsUnder(shell);

  test('a restore keeps the database with its log, and removes only the generated credentials', async ({
    host,
    expect,
  }) => {
    const server = stopped(host);
    await server.reset();
    host.write({ [`${DB}/state.db-wal`]: 'new log' });
    await server.reset();

    expect([DB, 'kept/reset/db', 'kept/reset/db/unfinished'].map(server.in)).toEqual([
      ['new', undefined],
      OLD,
      ['new', 'new log'],
    ]);
    expect(
      ['token', 'tls/server-ca.crt', 'tls/mine.crt', 'db/state.db-shm'].filter((name) =>
        host.has(`data/server/${name}`),
      ),
    ).toEqual(['tls/mine.crt']);
    expect(['token', 'tls/server-ca.crt'].map((name) => host.read(`kept/reset/credentials/${name}`))).toEqual([
      'token',
      'ca',
    ]);
  });

  test.for([
    ['takes the copy that staging made', 'new'],
    ['makes another if that copy has changed', 'old'],
  ])('a restore %s', async ([, text], { host, expect }) => {
    const server = stopped(host);
    const [staged, sha256] = [host.path('staged'), createHash('sha256').update('new').digest('hex')];
    await host.run('stage', {
      ...{ sha256, source: staged, staged, part: `${staged}.part`, spare_for: host.path(DB) },
      ...{ head: '', end: 3, tail: '', step_dir: host.path('stage'), facts: '{}' },
    });
    host.write({ 'reset/log': '' });
    if (text === 'old') host.write({ 'staged.spare': text });
    // While it is open, no other file can get its number.
    const spare = await open(`${staged}.spare`);
    await server.reset();
    expect([server.in(DB), host.has('staged.spare')]).toEqual([['new', undefined], false]);
    expect((await spare.stat()).ino === statSync(host.path(`${DB}/state.db`)).ino).toBe(text === 'new');
    await spare.close();
  });

  test('an undo of a server that had none takes the restored database away', async ({ host, expect }) => {
    const server = stopped(host);
    host.remove(`${DB}/state.db`);
    await server.reset();
    expect(server.in(DB)).toEqual(['new', undefined]);
    await server.undo('none');
    expect([DB, 'kept/undo/db'].map(server.in)).toEqual([
      [undefined, undefined],
      ['new', undefined],
    ]);
  });

  test('killall ends what holds the database open', async ({ host, expect }) => {
    stopped(host);
    const { ended } = await host.impersonate('k3s', 'server', `exec 3<~/${DB}/state.db`);
    await host.run('killall', {
      unit: 'k3s',
      fence_file: host.path('fenced'),
      data_dir: host.path('data'),
      killall: '',
      manifests: [],
    });
    expect(await ended).toEqual([null, 'SIGKILL']);
  });
});
