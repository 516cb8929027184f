// The new machines have come up as a cluster of their own, or are not ready for a rebuild.
import { mkdirSync, readFileSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { openBucket } from '../support/bucket.js';
import { exists, expectFree, expectOneCluster, out, property, write } from '../support/cluster.js';
import { errorCodes, finding } from '../support/operator.js';
import { configurationOf, disaster, expectRebuilt, oldSettings, rebuildArgs } from '../support/rebuild.js';
import { useLab } from '../support/suite.js';

describe('a new, empty cluster with another token, which has saved a snapshot to the old folder', () => {
  const AGENT_TOKEN = 'only-agents-know-this';
  const ofServers = oldSettings({ 'agent-token': AGENT_TOKEN });
  const world = useLab({
    distro: 'rke2',
    agents: 1,
    s3: true,
    config: (host) => (host === 'worker-1' ? { token: AGENT_TOKEN } : ofServers(host)),
  });

  test(
    'latest is the old cluster’s, the agent token comes back, and undo gives the empty cluster back',
    { timeout: 600_000 },
    async () => {
      const { lab, operator } = world;
      const { endpoint, bucket, folder, accessKey, secretKey } = lab.s3!;
      const s3 = { endpoint, bucket, folder, insecure: true, 'access-key': accessKey, 'secret-key': secretKey };
      const own = {
        'etcd-s3': true,
        ...Object.fromEntries(Object.entries(s3).map(([key, value]) => [`etcd-s3-${key}`, value])),
      };
      const { name } = await disaster(lab, operator, { state: 'etcd', config: () => own });
      const [first] = lab.servers;
      const newer = await first.saveSnapshot({ s3: true });
      const identity = () => first.kubectl('get', 'namespace', 'kube-system', '-o=jsonpath={.metadata.uid}');
      const state = () => Promise.all([identity(), ...[...lab.servers, ...lab.agents].map(configurationOf)]);
      const before = await state();
      const run = (...sets: string[]) => operator.cli('run', ...rebuildArgs(lab, 'latest', ...sets), '--yes', '--json');

      expect(errorCodes(await operator.cli('plan', ...rebuildArgs(lab, 'latest'), '--json'))).toEqual([]);
      await write(first, 'new-data');
      const refused = await run();
      expect([refused.code, errorCodes(refused)], refused.text).toEqual([4, ['not-empty']]);

      const result = await run('accept=not-empty');
      expect([result.code, result.json.snapshot.name], result.text).toEqual([0, name]);
      await expectRebuilt(lab);
      expect(result.json.findings.map(({ message }) => message).join()).not.toContain("the bucket's keys");
      expect(await openBucket(lab.s3!).keys()).toEqual(expect.arrayContaining([`lab/${name}`, `lab/${newer.name}`]));
      expect(await out(lab.servers[2], `cat ${lab.servers[2].dataDir}/server/agent-token`)).toContain(AGENT_TOKEN);
      expect(
        operator.transcript + (await out(first, `cat ${first.path('/var/lib/requorum')}/operations/*/plan.json`)),
      ).not.toContain(AGENT_TOKEN);

      const undone = await operator.cli('run', 'undo', '-c', lab.clusterFile, '--yes', '--json');
      expect(undone.code, undone.text).toBe(0);
      await expectOneCluster(lab.servers);
      await expectFree(lab.servers);
      expect(await state()).toEqual(before);
      for (const host of lab.servers)
        expect(await host.etcdctl('get', '/test/', '--prefix', '--print-value-only')).toBe('new-data\n');
    },
  );
});

describe('machines that are not ready', () => {
  const world = useLab({ distro: 'k3s', servers: 1, config: oldSettings() });

  test(
    'each refusal says what to do, and a rebuild of blank machines can be undone and run again',
    { timeout: 600_000 },
    async () => {
      const { lab, operator } = world;
      const [old] = lab.servers;
      const policy = `${lab.dir}/audit-policy.yaml`;
      const putPolicy = (host) =>
        host.writeFile(policy, 'apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{ level: None }]\n');
      await putPolicy(old);
      await old.writeFile(
        old.path('/etc/rancher/k3s/config.yaml.d/audit.yaml'),
        `kube-apiserver-arg: [audit-policy-file=${policy}]\n`,
      );
      await old.stopService();
      await old.startService();
      await lab.waitHealthy();
      await write(old, 'old-data');
      await old.kubectl('create', 'secret', 'generic', 'old-secret', '--from-literal=word=swordfish');
      const { name, path } = await old.saveSnapshot();

      mkdirSync(`${operator.dir}/backups`);
      const copied = await operator.cli('snapshots', 'copy', 'latest', 'backups', '-c', lab.clusterFile, '--json');
      const file = `${operator.dir}/backups/${name}`;
      expect([copied.code, copied.json.file, statSync(file).mode & 0o777], copied.text).toEqual([0, file, 0o600]);
      expect(readFileSync(file).equals(await old.readFile(path))).toBe(true);
      const oldFile = operator.clusterFile(lab, () => undefined);
      await operator.cli('bind', '-c', oldFile);
      await old.sh(`rm ${policy}`);
      const plan = (...sets: string[]) => operator.cli('plan', ...rebuildArgs(lab, file, ...sets), '--json');

      await lab.useNewServers({ count: 1, state: 'empty' });
      expect(finding(await plan(), 'no-service').remedy).toContain(
        'INSTALL_K3S_VERSION=v1.34.3+k3s1 INSTALL_K3S_SKIP_START=true sh -',
      );

      await lab.useNewServers({ count: 1 });
      const [host] = lab.servers;
      await host.setVersion('v1.33.1+k3s1');
      const unready = await plan();
      expect(new Set(errorCodes(unready))).toEqual(
        new Set(['snapshot-too-new', 'setting-lacks', 'old-server-answers']),
      );
      expect(finding(unready, 'snapshot-too-new').remedy).toContain('INSTALL_K3S_VERSION=v1.34.3+k3s1');
      expect(finding(unready, 'old-server-answers').evidence).toContain(`new-2 connects to ${old.address}:2380`);
      expect(finding(unready, 'setting-lacks').remedy).toContain('--set leaveOut=audit-policy-file');
      // While the old server answers, its name stays its own.
      const run = () => operator.cli('run', ...rebuildArgs(lab, file, 'leaveOut=audit-policy-file'), '--yes', '--json');
      expect(errorCodes(await run())).toEqual(['name-taken']);

      await old.burn();
      await host.setVersion('v1.34.3+k3s1');
      const blank = await configurationOf(host);
      const first = await run();
      expect(first.code, first.text).toBe(0);
      const undone = await operator.cli('run', 'undo', '-c', 'lab', '--yes', '--json');
      expect(undone.code, undone.text).toBe(0);
      expect([await property(host, 'ActiveState'), await exists(host, `${host.dataDir}/server/db/etcd`)]).toEqual([
        'inactive',
        false,
      ]);
      expect(await exists(host, `${host.dataDir}/server/tls`)).toBe(false);
      expect((await configurationOf(host)).replace(/\n.*requorum-fence.conf/, '')).toBe(blank);

      const again = await run();
      expect(again.code, again.text).toBe(0);
      await expectRebuilt(lab);
    },
  );
});
