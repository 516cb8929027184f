// What a run must refuse, wait for or leave behind, on one cluster of three.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import {
  databaseOn,
  expectData,
  expectFree,
  expectOneCluster,
  fingerprint,
  out,
  takeDown,
} from '../support/cluster.js';
import { doctor, expectClean, run, succeed, takeAdvice } from '../support/doctor.js';
import { errorCodes, finding } from '../support/operator.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'k3s' });
const timeout = 900_000;

test('a replacement evicts pods as their budget allows, and leaves no cordon and no command', { timeout }, async () => {
  const { lab, operator } = world;
  const [first, , third] = lab.servers;
  const pod = (name: string, ownerReferences: object[]) => ({
    ...{ apiVersion: 'v1', kind: 'Pod', metadata: { name, labels: { app: name }, ownerReferences } },
    spec: { nodeName: 'cp-3', terminationGracePeriodSeconds: 0, containers: [{ name, image: 'none' }] },
  });
  const owner = { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: 'web', uid: 'web', controller: true };
  const budget = { apiVersion: 'policy/v1', kind: 'PodDisruptionBudget', metadata: { name: 'web' } };
  const items = [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'default' } },
    ...[pod('web', [owner]), pod('bare', [])],
    { ...budget, spec: { minAvailable: 1, selector: { matchLabels: { app: 'web' } } } },
  ];
  await first.kubectl(
    'apply',
    '-f',
    operator.write('pods.json', JSON.stringify({ apiVersion: 'v1', kind: 'List', items })),
  );
  // The lab has no kubelet and no controllers to say these.
  const report = (object: string, status: object) =>
    first.kubectl('patch', object, '--subresource=status', '--type=merge', '-p', JSON.stringify({ status }));
  await report('pod/web', { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] });
  const allow = (disruptionsAllowed: number) =>
    report('pdb/web', {
      observedGeneration: 1,
      disruptionsAllowed,
      currentHealthy: 1 + disruptionsAllowed,
      desiredHealthy: 1,
      expectedPods: 2,
    });
  await allow(0);
  const pods = () => first.kubectl('get', 'pods', '-o', 'jsonpath={.items[*].metadata.name}');
  const cordon = () => first.kubectl('get', 'node', 'cp-3', '-o', 'jsonpath={.spec.unschedulable}');
  const shipped = readFileSync('runbooks/replace-server.yaml', 'utf8');
  const hasty = operator.write(
    'hasty.yaml',
    shipped.replace('name: replace-server', 'name: hasty').replace('uses: drain,', 'uses: drain, timeout: 5s,'),
  );
  const before = await fingerprint([third]);

  const blocked = await run(world, hasty, { server: 'cp-3' });

  expect([blocked.code, errorCodes(blocked)], blocked.text).toEqual([3, ['drain-blocked']]);
  expect(finding(blocked, 'drain-blocked').message).toMatch(/default\/web.*disruption budget/);
  expect([await cordon(), await pods(), await fingerprint([third])]).toEqual(['true', 'bare web', before]);
  await operator.cli('abort', blocked.json.id, '--reason', 'not now');
  await waitFor('the cordon to go', async () => (await cordon()) === '');
  await waitFor('the claims to go', () => expectFree(lab.servers).then(() => true));

  await allow(1);
  const unit = () => out(third, `systemctl cat ${third.unit}`);
  const own = await unit();
  await succeed(world, 'replace-server', { server: 'cp-3', seed: 'cp-2' });

  expect([await cordon(), await pods(), await unit()]).toEqual(['', 'bare', own]);
  await expectOneCluster(lab.servers);
});

test('stopped servers are started if they are sound, and not while a value differs', { timeout }, async () => {
  const { servers } = world.lab;
  const [first] = servers;
  await first.etcdctl('put', '/test/value', 'sound-value');
  // A defragmented member has written all that it has applied.
  for (const host of servers) await host.etcdctl('get', '/test/value').then(() => host.etcdctl('defrag'));
  await takeDown(servers);
  await first.sh(`sed -i s/sound-value/wrong-value/g ${databaseOn(first)}`);

  const told = await doctor(world);
  expect([errorCodes(told), told.json.recommended], told.text).toEqual([['quorum-lost', 'data-differs'], null]);
  for (const [runbook, inputs] of Object.entries({
    'start-servers': { servers: 'cp-1,cp-2,cp-3' },
    'recover-quorum': {},
  })) {
    const refused = await run(world, runbook, inputs);
    expect([refused.code, errorCodes(refused)], refused.text).toEqual([4, ['data-differs']]);
    expect(finding(refused, 'data-differs').remedy).toMatch(/--set seed=cp-[23]/);
  }

  await first.sh(`sed -i s/wrong-value/sound-value/g ${databaseOn(first)}`);
  const diagnosis = await doctor(world);
  expect(diagnosis.json.recommended?.runbook, diagnosis.text).toBe('start-servers');
  await takeAdvice(world, diagnosis);

  await expectOneCluster(servers);
  await expectData(servers, [], { has: ['sound-value'], lacks: ['wrong-value'] });
});

test('servers that are off have to be listed and fenced, and the doctor sees them come back', { timeout }, async () => {
  const { lab, operator } = world;
  const [first, second, third] = lab.servers;
  const { name: snapshot } = await third.saveSnapshot();
  await Promise.all([first.powerOff(), second.powerOff(), takeDown([third])]);
  const short = operator.clusterFile(lab, (cluster) => cluster.servers.splice(0, 2));
  const alone = { operator, lab: { ...lab, clusterFile: short } };

  const refused = await operator.cli('plan', 'restore-snapshot', '-c', short, `--set=snapshot=${snapshot}`, '--json');
  expect([refused.code, errorCodes(refused)], refused.text).toEqual([4, ['unlisted-member', 'unlisted-member']]);

  await succeed(world, 'restore-snapshot', { snapshot, fenced: 'cp-1,cp-2' });
  // Its --server names the first, and it has to start without that one.
  expect(await out(third, `systemctl cat ${third.unit}`)).not.toContain('requorum-join');
  await third.reboot();
  await waitFor('it to start by its own unit', () => third.sh(`systemctl is-active ${third.unit}`), {
    timeoutMs: 120_000,
  });
  await expectOneCluster([third]);
  await expectClean(alone);

  await Promise.all([first.powerOn(), second.powerOn()]);
  await waitFor(
    'the old cluster to serve',
    () => first.etcdctl('--command-timeout=2s', 'put', '/test/split', 'split'),
    { timeoutMs: 120_000 },
  );
  const told = await doctor(alone);
  expect([told.code, errorCodes(told)], told.text).toEqual([1, ['unlisted-member', 'unlisted-member']]);
});
