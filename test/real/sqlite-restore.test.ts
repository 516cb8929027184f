// A restore and an undo on the real kine.
import { describe, test } from 'vitest';
import { lacksRealK3s, realLab } from '../support/real-k3s.js';
import { restoreAndUndo, tarOfDb } from '../support/sqlite-restore.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksRealK3s('a restore of SQLite on a real K3s'))(
  'a real K3s on SQLite',
  { timeout: 20 * 60_000 },
  () => {
    const world = useLab(realLab({ datastore: 'sqlite' }));

    test('is restored from a tar of server/db, and that is undone', () => restoreAndUndo(world, tarOfDb));
  },
);
