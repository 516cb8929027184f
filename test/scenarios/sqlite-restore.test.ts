import { describe, expect, test } from 'vitest';
import { exists, out, property, takeDown } from '../support/cluster.js';
import { doctor, expectClean, run, succeed, takeAdvice } from '../support/doctor.js';
import { errorCodes } from '../support/operator.js';
import { certificateOf, configurationOf, NAME, oldSettings } from '../support/rebuild.js';
import { expectOnSqlite, restoreAndUndo, tarOfDb } from '../support/sqlite-restore.js';
import { useLab } from '../support/suite.js';

describe('K3s on SQLite', { timeout: 600_000 }, () => {
  const world = useLab({ distro: 'k3s', datastore: 'sqlite' });

  test('is restored from a tar of server/db, and that is undone', () => restoreAndUndo(world, tarOfDb));

  test('is started when it is stopped, and restored when its file is damaged, as the doctor says', async () => {
    const [host] = world.lab.servers;
    const db = `${host.dataDir}/server/db`;
    await succeed(world, 'save-snapshot');
    await host.kubectl('create', 'configmap', 'last-data');
    await takeDown([host]);

    const stopped = await doctor(world);
    expect(errorCodes(stopped), stopped.text).toEqual(['service-stopped']);
    await takeAdvice(world, stopped);
    await host.kubectl('get', 'configmap', 'last-data');

    const seen = await host.sqlite.revision();
    await takeDown([host]);
    await host.sh(`rm ${db}/state.db-wal; dd if=/dev/urandom of=${db}/state.db bs=4096 seek=1 count=8 conv=notrunc`);
    const damage = await out(host, `sha256sum <${db}/state.db`);
    const damaged = await doctor(world);
    expect(errorCodes(damaged), damaged.text).toEqual(['database-damaged']);
    const { operation } = (await takeAdvice(world, damaged)).json;
    await expectOnSqlite(host, ['saved-data', 'unsaved-data'], seen);
    expect(await out(host, `sha256sum <${db}/requorum-kept/${operation}/reset/state.db`)).toBe(damage);

    const pid = await property(host, 'MainPID');
    expect(errorCodes(await run(world, 'undo'))).toEqual(['no-survivor']);
    const kept = (...args: string[]) => world.operator.cli('kept', ...args, '-c', world.lab.clusterFile);
    expect((await kept('list')).text).toContain(operation);
    const purged = await kept('purge', operation, '--yes');
    expect([purged.code, await exists(host, `${db}/requorum-kept/${operation}`)], purged.text).toEqual([0, false]);
    expect(await property(host, 'MainPID')).toBe(pid);
  });
});

describe.each(['installed', 'sqlite'] as const)('a rebuild from SQLite, on a machine in the state "%s"', (state) => {
  const world = useLab({ distro: 'k3s', datastore: 'sqlite', agents: 1, config: oldSettings() });

  test('brings back the data, the settings and the agent, and is undone', { timeout: 600_000 }, async () => {
    const { lab, operator } = world;
    const [[old], [agent]] = [lab.servers, lab.agents];
    await old.kubectl('create', 'configmap', 'old-data');
    const seen = await old.sqlite.revision();
    const snapshot = operator.write('backup.tar.gz', await old.readFile(await tarOfDb(old)));
    await old.burn();
    await lab.useNewServers({ count: 1, state });
    const [host] = lab.servers;
    const identity = () => out(host, `cat ${host.dataDir}/server/tls/server-ca.crt || true`);
    const look = async () => [
      await identity(),
      await host.datastore(),
      (await configurationOf(host)).replace(/\n.*requorum-fence.conf/, ''),
      await configurationOf(agent),
    ];
    const before = await look();

    await succeed(world, 'rebuild', { snapshot });

    await expectOnSqlite(host, ['old-data'], seen);
    expect((await certificateOf(host)).checkHost(NAME)).toBe(NAME);
    expect(await host.kubectl('get', 'nodes', '-o=jsonpath={.items[*].metadata.name}')).toBe(
      `${host.name} ${agent.name}`,
    );
    const lease = `SELECT max(id) AS id FROM kine WHERE name = '/registry/leases/kube-node-lease/${agent.name}'`;
    expect((await host.sqlite.query(lease))[0].id).toBeGreaterThan(await host.sqlite.compacted());
    await expectClean(world);

    await succeed(world, 'undo');

    expect(await look()).toEqual(before);
    // With no database it would found a cluster, so its fence stays.
    expect([await property(host, 'ActiveState'), await exists(host, host.path('/etc/requorum/fenced'))]).toEqual(
      state === 'sqlite' ? ['active', false] : ['inactive', true],
    );
  });
});
