// What runs leave on a server, through the real scripts.
import { describe } from 'vitest';
import { openLedger } from '../../activities/actions/objects/ledger.js';
import { keptFoldersOn, purgeKept } from '../../activities/observe/kept.js';
import { SHELLS, testsUnder } from './support/local-host.js';

describe.each(SHELLS)('under %s', (shell) => {
  const test = testsUnder(shell);

  test('a ledger is listed as kept, and once it is purged nothing takes it for empty', async ({ host, expect }) => {
    const [ledger, data] = ['state/operations/objects/ledger', 'data/server/db/requorum-kept/restore'];
    host.write({ [`${ledger}/0.page`]: 'x', 'state/operations/objects/plan.json': '{}', [`${data}/reset/db`]: 'x' });
    const session = { host: () => host };
    const node = { name: 'cp-1', paths: { stateDir: host.path('state') } };
    const server = { node, seen: { dataDir: host.path('data') }, install: { join: {}, ownJoin: {} } };

    const kept = await keptFoldersOn(session, server);
    expect(kept).toMatchObject([
      { operation: 'restore', paths: [host.path(data)] },
      { operation: 'objects', paths: [host.path(ledger)] },
    ]);
    await purgeKept(session, { hosts: [server] }, [{ ...kept[1], node: 'cp-1' }]);
    expect([ledger, data, 'state/operations/objects/plan.json'].map(host.has)).toEqual([false, true, true]);
    await expect(openLedger({ session }, { cluster: {}, servers: [server] }, 'objects')).rejects.toThrow('purged');
  });

  test("a save removes its series' unplaced upload, and nothing else", async ({ host, expect }) => {
    const staying = ['s/daily-cp-1-1700000000', 's/daily-cp-1-1700000001.part', 's/daily.2+0a1b2c3d.part'];
    host.write(Object.fromEntries([...staying, 's/daily+0a1b2c3d.part'].map((name) => [name, 'x'])));
    const free = await host.run('snapshot-room', { folder: host.path('s'), parts: host.path('s/daily+') });
    expect(Number(free)).toBeGreaterThan(0);
    expect([...staying, 's/daily+0a1b2c3d.part'].filter(host.has)).toEqual(staying);
  });
});
