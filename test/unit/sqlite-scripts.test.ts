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
