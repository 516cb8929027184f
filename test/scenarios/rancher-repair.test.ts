// rancher/rancher#40080: Rancher has moved by its documented procedure, and Fleet does not bring the nodes along.
// These tests build on each other.
import { statSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { issue } from '../../dist/lab/stand-in/x509.js';
import { expectFree, out } from '../support/cluster.js';
import { errorCodes, finding, nodesWith } from '../support/operator.js';
import { connectionFile, connectionOf, timesOf, tokenOf, UNIT, UPGRADED } from './support/rancher/downstream.js';
import { HOSTNAME } from './support/rancher/front-door.js';
import { FLEET, planName, type Management } from './support/rancher/management.js';
import { useRancher } from './support/rancher/world.js';

const world = useRancher();
const { door, downstream } = world;
let next: Management;
let oldFiles: string[];

const files = () => Promise.all(downstream.hosts.map(connectionOf));
const repair = () => world.run('repair-rancher-agents', 'next', { patience: '15s' });
const plan = (names = 'shop') =>
  world.engineer.cli('plan', 'repair-rancher-agents', '-c', 'next', '--set', `downstream=${names}`, '--json');
const BOTH = ['shop/cp-1', 'shop/worker-1'];

beforeAll(async () => {
  next = await world.newCluster('next');
  oldFiles = await files();
  downstream.works.fleet = false;
  next.isStarting = true;
  await world.migrateByHand(next);
});

test('before DNS is switched, the nodes are said to reach another cluster, and no token is blamed', async () => {
  const refused = await plan();
  expect(refused.code, refused.text).toBe(4);
  expect(errorCodes(refused)).toEqual(['rancher-wrong-server', 'rancher-wrong-server']);
});

test('a certificate from another CA, and a name that leads nowhere, are told apart from a rejected token', async () => {
  door.leadsTo = undefined;
  expect(nodesWith(await plan(), 'rancher-unreachable')).toEqual(BOTH);

  door.leadsTo = next;
  door.server.setSecureContext(issue({ name: HOSTNAME, hosts: [HOSTNAME] }, issue({ name: 'another-ca' })));
  const refused = await repair();
  door.server.setSecureContext(door.certificate);
  expect(refused.code, refused.text).toBe(4);
  expect(errorCodes(refused)).toEqual(['rancher-ca-mismatch', 'rancher-ca-mismatch']);
  expect(await files()).toEqual(oldFiles);
});

test('a Ready and a checksum that came out of the backup prove nothing', async () => {
  expect((await next.cluster()).status.conditions[0]).toMatchObject({ type: 'Ready', status: 'True' });
  expect(await world.applied(next)).toEqual([true, true]);
  const planned = await plan();
  expect(nodesWith(planned, 'agent-token-rejected'), planned.text).toEqual(BOTH);
});

test('the hang: the agent gets a real 401, and its plan stays unapplied, even after a restart', async () => {
  next.isStarting = false;
  const [host] = downstream.hosts;
  const message = async () => (await next.cluster()).status.conditions[0].message;
  await expect
    .poll(message, { timeout: 60_000 })
    .toBe('configuring bootstrap node(s) custom-cp-1: waiting for plan to be applied');

  // The same token, straight to each API server.
  const token = await tokenOf(host);
  const ask = ({ lab: { servers }, kube }: Management) =>
    servers[0].sh(
      `/usr/bin/curl -sk -o /dev/null -w '%{http_code}' -H 'Authorization: Bearer ${token}' ${kube.url}/api/v1/namespaces/${FLEET}/secrets/${planName(host.name)}`,
    );
  expect([(await ask(world.old)).stdout, (await ask(next)).stdout]).toEqual(['200', '401']);

  await host.sh(`systemctl restart ${UNIT}`);
  await waitFor('the agent to give up', async () => (await out(host, `journalctl -u ${UNIT}`)).includes('level=fatal'));
  expect(await world.applied(next)).toEqual([false, false]);
});

test("the doctor recognises it from the nodes and from an agent's log, and a restore is sent to Rancher", async () => {
  const { engineer } = world;
  const doctor = await engineer.cli('doctor', '-c', 'shop', '--json');
  expect(doctor.code, doctor.text).toBe(1);
  expect(nodesWith(doctor, 'agent-token-rejected')).toEqual(['cp-1', 'worker-1']);
  expect(finding(doctor, 'agent-token-rejected').remedy).toContain('requorum run repair-rancher-agents');

  for (const host of downstream.hosts) {
    const log = engineer.write('agent.log', await out(host, `journalctl -u ${UNIT}`));
    const read = await engineer.cli('doctor', '--log', log, '--json');
    expect([read.code, read.json.findings[0].code]).toEqual([1, 'agent-token-rejected']);
  }

  // Only this file tells a provisioned node from an imported one.
  const [server] = downstream.hosts;
  const folder = server.path('/etc/rancher/k3s/config.yaml.d');
  await server.sh(`mkdir -p ${folder} && echo '{}' > ${folder}/50-rancher.yaml`);
  const restore = await engineer.cli('plan', 'restore-snapshot', '-c', 'shop', '--set', 'snapshot=latest', '--json');
  expect(restore.code).toBe(4);
  expect(finding(restore, 'rancher-provisioned').remedy).toMatch(
    /kubectl patch .*etcdSnapshotRestore.*k3s\/server\/db\/snapshots/,
  );
});

let id: string;

const upgraded = async () =>
  (await downstream.kube.list('v1', 'nodes')).map(({ metadata }) => metadata.labels[UPGRADED]);

test('it touches no node before an approval', async () => {
  downstream.works.upgrader = false;
  const waiting = await repair();
  id = waiting.json.id;
  expect([waiting.code, waiting.json.state], waiting.text).toEqual([3, 'awaiting-approval']);
  expect(await upgraded()).toEqual(['generation-0', 'generation-0']);
  for (const host of downstream.hosts)
    expect(await out(host, `ls ${connectionFile(host)}*`)).toBe(connectionFile(host));
});

test('with the upgrade controller broken too, it tries one node, and writes no token before the next approval', async () => {
  const waiting = await world.engineer.cli('approve', id, '--confirm', 'next', '--json');
  expect([waiting.code, waiting.json.state], waiting.text).toEqual([3, 'awaiting-approval']);
  expect(nodesWith(waiting, 'reinstall-failed'), waiting.text).toEqual(['shop/cp-1']);
  expect(finding(waiting, 'agents-left').evidence).toEqual(BOTH.map((node) => `${node}: agent-token-rejected`));

  expect(await upgraded()).toEqual([undefined, 'generation-0']);
  expect(await files()).toEqual(oldFiles);
  expect(await next.kube.list('v1', 'secrets', '?fieldSelector=type%3Dkubernetes.io/service-account-token')).toEqual(
    [],
  );
});

test('once approved, it replaces the tokens one node at a time, and keeps the old files', async () => {
  const done = await world.engineer.cli('approve', id, '--confirm', 'next', '--json');
  expect(done.code, done.text).toBe(0);
  await world.expectApplied(next);

  const [first, second] = downstream.hosts.map(timesOf);
  expect(second.written).toBeGreaterThan(first.applied);
  for (const [index, host] of downstream.hosts.entries()) {
    expect(await out(host, `cat ${connectionFile(host)}.requorum-*`)).toBe(oldFiles[index]);
    expect(statSync(connectionFile(host)).mode & 0o777).toBe(0o600);
  }
  expect(finding(done, 'not-checked').message).toMatch(/legacy .* RKE1/);
  await expectFree(next.lab.servers);
  await world.expectNoSecrets(id, 'replace-tokens');
});

test('a cluster file that is unknown, repeats a node, or has no agents is refused', async () => {
  world.register('copy', world.old.lab);
  expect(errorCodes(await plan('shpo'))).toEqual(['unknown-cluster']);
  expect(errorCodes(await plan('shop,copy'))).toEqual(['same-node', 'same-node']);
  expect(errorCodes(await plan('next'))).toEqual(['no-node-agents']);
});

test('a stopped agent blocks the proof though its checksum fits, and a worker that is away is not checked', async () => {
  const [server, worker] = downstream.hosts;
  await Promise.all([server.sh(`systemctl stop ${UNIT}`), worker.stopSsh()]);
  const blocked = await world.run('repair-rancher-agents', 'next', { patience: '1s', replaceTokens: 'false' }, '--yes');
  expect([blocked.json.state, errorCodes(blocked)], blocked.text).toEqual(['blocked', ['agent-down']]);
  expect(finding(blocked, 'not-checked')).toMatchObject({ severity: 'warning', node: 'shop/worker-1' });

  await server.sh(`systemctl start ${UNIT}`);
  const done = await waitFor('the proof', async () => {
    const result = await world.engineer.cli('resume', blocked.json.id, '--json');
    return result.json.state !== 'blocked' && result;
  });
  await worker.startSsh();
  expect(done.code, done.text).toBe(0);
  expect(done.json.findings).toContainEqual(expect.objectContaining({ code: 'not-checked', evidence: ['worker-1'] }));
});

test('a 401 from the old Rancher is a fault of DNS, not of the token', async () => {
  door.leadsTo = world.old;
  expect(errorCodes(await plan())).toEqual(['rancher-wrong-server', 'rancher-wrong-server']);
});
