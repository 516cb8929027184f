import { describe } from 'vitest';
import { migrationTests } from '../support/migration.js';
import { useLab } from '../support/suite.js';

describe('migrate-to-etcd', { timeout: 600_000 }, () => {
  migrationTests(useLab({ distro: 'k3s', datastore: 'sqlite', agents: 1, flags: ['--secrets-encryption'] }));
});
