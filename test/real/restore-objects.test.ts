// Restoring objects on a real K3s, with the controllers that it has built in.
import { describe, expect, test } from 'vitest';
import { expectFree } from '../support/cluster.js';
import { run } from '../support/doctor.js';
import { createSecret, expectSecret, lacksRealK3s, realLab } from '../support/real-k3s.js';
import { closeShop, contentOf, expectShopBack, get, openShop, phaseOf } from '../support/shop.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksRealK3s('restoring objects on a real K3s'))('a real K3s', { timeout: 15 * 60_000 }, () => {
  const world = useLab(realLab({ servers: 1 }));

  test('a deleted namespace comes back and stays, and undo-objects takes it back', async () => {
    const [host] = world.lab.servers;
    await openShop(host, 'shop');
    const before = await contentOf(host, 'shop');
    await host.saveSnapshot();
    await closeShop(host, 'shop');

    const done = await run(world, 'restore-objects', { snapshot: 'latest', namespaces: 'shop' });
    expect(done.code, done.text).toBe(0);
    await expectShopBack(host, 'shop', before);

    const undone = await run(world, 'undo-objects');
    expect([undone.code, undone.json.findings], undone.text).toEqual([0, []]);
    expect(await get(host, 'namespace', 'shop')).toBeUndefined();
    expect(await phaseOf(host, 'pv', 'shop-data-db-0')).toBe('Released');
    await expectFree([host]);
  });

  test('undelete brings back an encrypted Secret that no snapshot had', async () => {
    const [host] = world.lab.servers;
    await createSecret(host, 'only-now');
    await host.kubectl('delete', 'secret', 'only-now');

    const done = await run(world, 'restore-objects', { snapshot: 'now', deleted: true, namespaces: 'default' });

    expect(done.code, done.text).toBe(0);
    await expectSecret([host], 'only-now');
  });
});
