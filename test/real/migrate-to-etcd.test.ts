import { describe } from 'vitest';
import { migrationTests } from '../support/migration.js';
import { lacksRealK3s, realLab } from '../support/real-k3s.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksRealK3s('migrate-to-etcd on a real K3s'))('a real K3s', { timeout: 20 * 60_000 }, () => {
  migrationTests(useLab(realLab({ datastore: 'sqlite' })));
});
