// A rebuild on a real K3s. The lab's kubelet writes the Nodes' annotations, since K3s does that only with its agent.
import { describe, expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { exists } from '../support/cluster.js';
import { expectClean } from '../support/doctor.js';
import { errorCodes, finding } from '../support/operator.js';
import { createSecret, expectNodes, expectSecret, lacksRealK3s, realLab } from '../support/real-k3s.js';
import { configurationOf, disaster, expectRebuilt, oldSettings, rebootAll, rebuildArgs } from '../support/rebuild.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksRealK3s('a rebuild on a real K3s'))('a real K3s', { timeout: 30 * 60_000 }, () => {
  describe('three servers and an agent', () => {
    const world = useLab(realLab({ agents: 1, config: oldSettings() }));

    test('come back on three blank machines, with encrypted Secrets, and outlive a reboot', async () => {
      const { lab, operator } = world;
      await createSecret(lab.servers[0], 'lasting');
      const { file } = await disaster(lab, operator);

      const result = await operator.cli('run', ...rebuildArgs(lab, file!), '--yes');

      expect(result.code, result.text).toBe(0);
      await expectRebuilt(lab);
      await rebootAll(lab);
      await expectRebuilt(lab);
      await expectSecret(lab.servers, 'lasting');
      await expectNodes(lab, lab.servers);
      await expectClean(world);
    });
  });

  describe('a machine that started on SQLite', () => {
    const world = useLab(realLab({ servers: 1, config: oldSettings() }));

    test('counts as empty until it has an object, running or not, and undo gives it back', async () => {
      const { lab, operator } = world;
      const { file } = await disaster(lab, operator, { count: 1, state: 'sqlite' });
      const [host] = lab.servers;
      const plan = () => operator.cli('plan', ...rebuildArgs(lab, file!), '--json');
      const serves = () =>
        waitFor('the API server', () => host.kubectl('get', 'serviceaccount', 'default'), { timeoutMs: 180_000 });
      await serves();
      const before = await configurationOf(host);

      expect(errorCodes(await plan())).toEqual([]);
      await host.stopService();
      expect(errorCodes(await plan())).toEqual([]);
      await host.startService();
      await waitFor('a write', () => host.kubectl('create', 'configmap', 'new-data'), { timeoutMs: 180_000 });
      await host.stopService();
      expect(finding(await plan(), 'not-empty').evidence.join()).toContain('default/new-data');

      const result = await operator.cli('run', ...rebuildArgs(lab, file!, 'accept=not-empty'), '--yes');
      expect(result.code, result.text).toBe(0);
      await expectRebuilt(lab);

      const undone = await operator.cli('run', 'undo', '-c', lab.clusterFile, '--yes');
      expect(undone.code, undone.text).toBe(0);
      const names = await host.kubectl('get', 'configmaps', '-o=jsonpath={.items[*].metadata.name}');
      expect(names.split(' ').filter((name) => name.endsWith('-data'))).toEqual(['new-data']);
      expect([await configurationOf(host), await exists(host, `${host.dataDir}/server/db/etcd`)]).toEqual([
        before,
        false,
      ]);
    });
  });
});
