// Every server is destroyed, and machines of other names and addresses take their place.
import { readdirSync, statSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { openBucket } from '../support/bucket.js';
import { configFile, exists, out, property } from '../support/cluster.js';
import { doctor, expectClean } from '../support/doctor.js';
import { errorCodes, finding } from '../support/operator.js';
import {
  configurationOf,
  disaster,
  expectRebuilt,
  NAME,
  oldSettings,
  rebootAll,
  rebuildArgs,
} from '../support/rebuild.js';
import { useLab } from '../support/suite.js';

describe.each(['rke2', 'k3s'] as const)('%s', (distro) => {
  const config = oldSettings(distro === 'k3s' ? { 'secrets-encryption': true } : {});
  const world = useLab({ distro, agents: 1, s3: true, config });

  test(
    'one command brings the data, the settings and the agent onto three blank machines, for good',
    { timeout: 600_000 },
    async () => {
      const { lab, operator } = world;
      const [agent] = lab.agents;
      const volume = {
        ...{ apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'orders' } },
        spec: {
          ...{ capacity: { storage: '1Gi' }, accessModes: ['ReadWriteOnce'], local: { path: '/mnt/orders' } },
          claimRef: { namespace: 'shop', name: 'data' },
          nodeAffinity: {
            required: {
              nodeSelectorTerms: [
                { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'In', values: ['cp-2'] }] },
              ],
            },
          },
        },
      };
      await lab.servers[0].writeFile(lab.servers[0].path('/tmp/volume.json'), JSON.stringify(volume));
      await lab.servers[0].kubectl('create', '-f', lab.servers[0].path('/tmp/volume.json'));
      // The name now stands for the old servers.
      await expectClean(world);
      const oldFile = operator.clusterFile(lab, () => undefined);
      const { name, old } = await disaster(lab, operator);
      const ownFiles = await Promise.all([...lab.servers, agent].map(configurationOf));

      const silence = await operator.cli('doctor', '-c', oldFile, '--json');
      expect(finding(silence, 'servers-gone').remedy).toContain('requorum run rebuild -c');
      expect([silence.json.verdict.healthy, silence.json.recommended]).toEqual([null, null]);
      const blank = await doctor(world);
      expect(blank.json.recommended, blank.text).toMatchObject({ runbook: 'rebuild', inputs: { snapshot: name } });

      const plan = await operator.cli('plan', ...rebuildArgs(lab, 'latest'));
      for (const line of [
        `tls-san: ${NAME}`,
        'service-cidr: 10.53.0.0/16',
        'etcd-s3-bucket: backups',
        `cp-2 ${old[1].address}`,
      ])
        expect(plan.stdout).toContain(`| ${line}\n`);
      const result = await operator.cli('run', ...rebuildArgs(lab, 'latest'), '--yes');

      expect(result.code, result.text).toBe(0);
      await expectRebuilt(lab);
      const toDo = result.stdout.split('What is left for you to do:')[1];
      for (const words of [
        NAME,
        lab.servers[2].address,
        "the bucket's keys",
        'orders (claim shop/data) was on cp-2',
        'registries.yaml',
      ])
        expect(toDo).toContain(words);
      for (const secret of [lab.token, lab.s3!.accessKey, lab.s3!.secretKey])
        expect(operator.transcript).not.toContain(secret);
      for (const [at, host] of [...lab.servers, agent].entries()) {
        expect((await configurationOf(host)).split('\n')).toEqual(
          expect.arrayContaining(ownFiles[at].split('\n').slice(1)),
        );
        const leaks = await host.sh(`grep -rlF ${lab.s3!.secretKey} ${host.path('/etc')} ${host.path('/var')}`, {
          check: false,
        });
        expect(leaks.stdout, host.name).toBe('');
      }
      expect(await out(lab.servers[1], `cat ${configFile(lab, lab.servers[1], 'requorum-recovered.yaml')}`)).toContain(
        'etcd-s3-folder: "lab"',
      );
      expect(await openBucket(lab.s3!).keys()).toContainEqual(expect.stringMatching(/^lab\/rebuilt-new-1-\d+$/));

      await rebootAll(lab);
      await expectRebuilt(lab);
      await expectClean(world);
    },
  );
});

describe('from three servers onto one K3s that started on SQLite, with a file and no bucket', () => {
  const world = useLab({ distro: 'k3s', agents: 1, config: oldSettings() });

  test(
    'it is refused while in use, rebuilt once it is empty, and undo gives it back',
    { timeout: 600_000 },
    async () => {
      const { lab, operator } = world;
      const { file } = await disaster(lab, operator, { count: 1, state: 'sqlite' });
      const [[host], [agent]] = [lab.servers, lab.agents];
      const identity = () => host.kubectl('get', 'namespace', 'kube-system', '-o=jsonpath={.metadata.uid}');
      const before = [await identity(), await configurationOf(host), await configurationOf(agent)];
      const run = () => operator.cli('run', ...rebuildArgs(lab, file!), '--yes', '--json');

      await host.kubectl('create', 'configmap', 'new-data');
      const refused = await run();
      expect([refused.code, errorCodes(refused)], refused.text).toEqual([4, ['not-empty']]);
      expect(finding(refused, 'not-empty').evidence).toEqual(['1 ConfigMap: default/new-data']);
      await host.kubectl('delete', 'configmap', 'new-data');

      const result = await run();
      expect(result.code, result.text).toBe(0);
      await expectRebuilt(lab);
      expect(await exists(host, `${host.dataDir}/server/db/state.db`)).toBe(false);
      const saved = readdirSync(operator.dir).find((name) => name.startsWith('rebuilt-new-1-'));
      expect(statSync(`${operator.dir}/${saved}`).mode & 0o777).toBe(0o600);
      const inspected = await operator.cli('snapshots', 'inspect', saved!, '--json');
      expect(inspected.json.rebuild.servers).toEqual([{ name: 'new-1', addresses: [host.address] }]);

      const pid = await property(agent, 'MainPID');
      const undone = await operator.cli('run', 'undo', '-c', lab.clusterFile, '--yes', '--json');
      expect(undone.code, undone.text).toBe(0);
      expect([await identity(), await configurationOf(host), await configurationOf(agent)]).toEqual(before);
      expect(await host.datastore()).toBe('sqlite');
      expect(await property(agent, 'MainPID')).toBe(pid);
    },
  );
});
