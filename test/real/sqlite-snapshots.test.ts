// These tests build on each other.
import { describe, test } from 'vitest';
import { lacksRealK3s, realLab } from '../support/real-k3s.js';
import * as copies from '../support/sqlite-copies.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksRealK3s('snapshots of SQLite on a real K3s'))('snapshots of a real kine', () => {
  const world = useLab(realLab({ datastore: 'sqlite', s3: true }));

  test('a copy is saved, and every command reads it', () => copies.expectSavedAndRead(world));
  test('it passes a drill', () => copies.expectDrilled(world));
  test('an encrypted Secret that was just deleted comes back', () => copies.expectUndeleted(world));
  test('copies under constant writes are exactly of their revision', () => copies.expectCopiesUnderLoad(world, 20));
  test("backups of kine's own files are read", () => copies.expectOwnBackupsRead(world));
});
