import { beforeAll, expect, onTestFinished, test } from 'vitest';
import type { LabHost } from '../../dist/lab/index.js';
import { configFile, expectRestored, incident, type Incident } from '../support/cluster.js';
import { doctor, succeed } from '../support/doctor.js';
import { errorCodes, finding } from '../support/operator.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'rke2', servers: 2 });
let event: Incident;

beforeAll(async () => void (event = await incident(world.lab, world.lab.servers[0])));

async function plant(host: LabHost, path: string, content: string) {
  await host.writeFile(path, content);
  onTestFinished(async () => void (await host.sh(`rm ${path}`)));
}

const configure = (host: LabHost, text: string) => plant(host, configFile(world.lab, host, '90-test.yaml'), text);

function plan(runbook: string, ...sets: string[]) {
  const inputs = runbook === 'restore-snapshot' ? [`snapshot=${event.snapshot.name}`, ...sets] : sets;
  return world.operator.cli(
    'plan',
    runbook,
    '-c',
    world.lab.clusterFile,
    ...inputs.map((one) => `--set=${one}`),
    '--json',
  );
}

async function expectRefusal(code: string, node: string | null, runbook = 'restore-snapshot', ...sets: string[]) {
  const result = await plan(runbook, ...sets);
  expect([result.code, errorCodes(result), finding(result, code)?.node], result.text).toEqual([
    4,
    expect.arrayContaining([code]),
    node,
  ]);
  return result;
}

test("servers whose agent-token is not the snapshot's", async () => {
  for (const host of world.lab.servers) await configure(host, 'agent-token: a-later-secret\n');
  const result = await expectRefusal('agent-token-differs', null);
  expect(result.text).not.toContain('a-later-secret');
  expect((await plan('restore-snapshot', 'accept=agent-token-differs')).code).toBe(0);
});

test('a hardened host that would not start is refused only where it has to start, and the doctor says so', async () => {
  await configure(world.lab.servers[1], 'profile: cis-1.6\nprotect-kernel-defaults: false\n');
  const result = await expectRefusal('unknown-profile', 'cp-2');
  expect(errorCodes(result)).toContain('host-unprepared');
  await expectRefusal('host-unprepared', 'cp-2', 'replace-server', 'server=cp-2');
  expect(errorCodes(await plan('replace-server', 'server=cp-1'))).not.toContain('host-unprepared');
  const diagnosis = await doctor(world);
  expect([[...new Set(errorCodes(diagnosis))], finding(diagnosis, 'unknown-profile').severity]).toEqual([
    ['host-unprepared'],
    'warning',
  ]);
});

test('a host without images, in a cluster that has them in archives', async () => {
  const [first, second] = world.lab.servers;
  await plant(first, `${first.dataDir}/agent/images/rke2-images.linux-amd64.tar.zst`, '');
  expect((await plan('restore-snapshot')).code).toBe(0);

  await second.sh(`mv ${second.dataDir}/bin ${second.dataDir}/aside`);
  onTestFinished(async () => void (await second.sh(`mv ${second.dataDir}/aside ${second.dataDir}/bin`)));
  await expectRefusal('images-missing', 'cp-2');
});

test("a peer whose etcd is older than the seed's, unless it is the seed", async () => {
  const [, second] = world.lab.servers;
  await configure(second, 'etcd-image: rancher/hardened-etcd:v3.5.26-k3s1\n');
  await expectRefusal('etcd-versions-differ', 'cp-2');
  expect((await plan('restore-snapshot', 'seed=cp-2')).code).toBe(0);
});

test('a cluster that was only imported into Rancher is restored', async () => {
  for (const host of world.lab.servers)
    await plant(host, host.path('/var/lib/rancher/agent/rancher2_connection_info.json'), '{}');
  await succeed(world, 'restore-snapshot', { snapshot: event.snapshot.name });
  await expectRestored(world.lab, event);
});
