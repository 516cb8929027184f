// The scripts that move an SQLite database, cut off at each point at which they sync.
import { describe } from 'vitest';
import { testsUnder } from '../unit/support/local-host.js';
import { DB, OLD, stopped } from '../unit/support/stopped-sqlite.js';

describe.concurrent('cut off anywhere', { timeout: 300_000 }, () => {
  const test = testsUnder('dash');
  /** With no database a stray log does no harm: the fence stands, and the next try takes it away. */
  const isWhole = ([database, log]: unknown[], newLog?: string) =>
    !database || log === (database === 'old' ? 'old log' : newLog);

  test.for(['goes on', 'is undone'])(
    'a restore leaves no log beside another database, and %s',
    async (way, { host, expect }) => {
      let cut = 1;
      for (let server; !(await (server = stopped(host)).reset(cut)); cut++) {
        expect(isWhole(server.in(DB)), `at ${cut}`).toBe(true);
        await (way === 'goes on' ? server.reset() : server.undo('move'));
        expect(server.in(way === 'goes on' ? 'kept/reset/db' : DB), `at ${cut}`).toEqual(OLD);
        if (way === 'goes on') expect(server.in(DB), `at ${cut}`).toEqual(['new', undefined]);
        else expect(host.read('data/server/token'), `at ${cut}`).toBe('token');
      }
      expect(cut).toBeGreaterThan(10);
    },
  );

  test.for(['move', 'copy'])('a put-back by %s loses neither database', async (way, { host, expect }) => {
    let cut = 0;
    for (let isDone = false; !isDone;) {
      const server = stopped(host);
      const restored = { 'state.db': 'new', 'state.db-wal': 'new log', 'state.db.requorum': 'op/reset' };
      for (const [name, text] of Object.entries(restored)) host.write({ [`${DB}/${name}`]: text });
      host.write({ 'kept/reset/db/state.db': 'old', 'kept/reset/db/state.db-wal': 'old log' });
      isDone = await server.undo(way, ++cut);
      expect(isWhole(server.in(DB), 'new log'), `at ${cut}`).toBe(true);
      await server.undo(way);
      expect([DB, 'kept/undo/db'].map(server.in), `at ${cut}`).toEqual([OLD, ['new', 'new log']]);
      expect([host.has(`${DB}/state.db.requorum`), host.has('kept/reset/db/state.db')]).toEqual([
        false,
        way === 'copy',
      ]);
    }
    expect(cut).toBeGreaterThan(10);
  });
});
