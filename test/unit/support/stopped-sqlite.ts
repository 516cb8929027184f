// A stopped server on SQLite, with the scripts that move its database.
import type { LocalHost } from './local-host.js';

export const DB = 'data/server/db';
export const OLD = ['old', 'old log'];

/** Ends the script that calls it, once it has been called as often as the file `cut` says. */
const SYNC = `#!/bin/sh
read -r left <~/cut
echo $((left - 1)) >~/cut
[ "$left" != 1 ] || kill -KILL 0
`;

export function stopped(host: LocalHost) {
  for (const folder of ['data', 'kept', 'reset', 'undo'].filter(host.has)) host.remove(folder);
  host.write({ 'bin/sync': SYNC }, 0o755);
  host.write({
    ...{ [`${DB}/state.db`]: 'old', [`${DB}/state.db-wal`]: 'old log', [`${DB}/state.db-shm`]: '', staged: 'new' },
    ...{ 'data/server/token': 'token', 'data/server/tls/server-ca.crt': 'ca', 'data/server/tls/mine.crt': 'mine' },
    ...{ fenced: '', cut: '0' },
  });
  const paths = (step: string) => ({
    ...{ unit: 'k3s', fence_file: host.path('fenced'), data_dir: host.path('data'), step_dir: host.path(step) },
    ...{ kept_database: host.path(`kept/${step}/db`), kept_credentials: host.path(`kept/${step}/credentials`) },
  });
  const run = async (script: string, vars: object, cut: number) => {
    host.write({ cut: `${cut}\n` });
    return host.run(script, vars).then(
      () => true,
      (thrown) => (/exited with null/.test(thrown.message) ? false : Promise.reject(thrown)),
    );
  };
  return {
    reset: (cut = 0) =>
      run('reset-sqlite', { ...paths('reset'), staged: host.path('staged'), restored_by: 'op/reset' }, cut),
    undo: (sqlite: string, cut = 0) =>
      run(
        'put-back',
        {
          ...{ ...paths('undo'), database: 'none', sqlite, former_settings: '/none', former_overrides: '/none' },
          ...{ databases: [host.path('kept/reset/db')], credentials: [host.path('kept/reset/credentials')] },
        },
        cut,
      ),
    in: (folder: string) => ['state.db', 'state.db-wal'].map((name) => host.read(`${folder}/${name}`)),
  };
}
