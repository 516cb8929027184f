// A cluster that Rancher provisioned. These tests build on each other.
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import {
  exists,
  expectData,
  expectFree,
  expectOneCluster,
  expectRestored,
  fingerprint,
  incident,
  out,
  property,
  write,
  type Incident,
} from '../support/cluster.js';
import { holdJob, resetsOn, untilState, useLabWithBarriers } from '../support/interruptions.js';
import { errorCodes, finding, Operator } from '../support/operator.js';
import { ACCEPT, AGENT, agentsProperty, expectHandedBack, expectPaused, timesApplied } from '../support/rancher.js';

// Each run has more steps than elsewhere, and every hand-back restarts a service.
vi.setConfig({ testTimeout: 10 * 60_000 });

const world = useLabWithBarriers({ distro: 'rke2', servers: 2, agents: 1, rancher: true });
const second = new Operator();
afterAll(() => second.stop());

const hosts = () => [...world.lab.servers, ...world.lab.agents];
/** It lists the init node last, so that nothing is the seed for being the first. */
let file: string;
let event: Incident;

beforeAll(() => {
  file = world.operator.clusterFile(world.lab, (cluster) => cluster.servers.reverse());
});

test('a restore is refused until the operator accepts, while a backup and a drill need no waiver', async () => {
  const { lab, operator } = world;
  event = await incident(lab, lab.servers[1]);
  const before = await fingerprint(lab.servers);

  const refused = await operator.restore(file, { snapshot: event.snapshot.name });
  const saved = await operator.cli('run', 'save-snapshot', '-c', file, '--json');
  const drill = await operator.cli('run', 'drill', '-c', file, '--json');

  expect([refused.code, errorCodes(refused)], refused.text).toEqual([4, ['rancher-provisioned']]);
  expect(refused.json.next).toContain('accept=rancher-provisioned');
  expect(saved.code, saved.text).toBe(0);
  expect(drill.json.steps[0].parts.at(-1), drill.text).toMatchObject({ name: 'preflight', state: 'done' });
  expect(finding(drill, 'rancher-provisioned')).toBeUndefined();
  expect(await fingerprint(lab.servers)).toEqual(before);
  expect(await Promise.all(hosts().map(timesApplied))).toEqual([1, 1, 1]);
});

test('a restore waits for a plan that is being applied, pauses every agent, and is finished from another laptop', async () => {
  const { lab, operator: first } = world;
  const [init, peer] = lab.servers;
  event = await incident(lab, peer, { name: 'wanted' });
  // The agent is held in the middle of a plan.
  const [gate, plan] = [peer.path('/gate'), peer.path('/var/lib/lab-rancher/plan.json')];
  const waiting = {
    name: 'wait',
    command: '/bin/sh',
    args: ['-c', `until [ -e ${gate} ]; do sleep 0.1; done; touch ${gate}.passed`],
  };
  await peer.sh(`cat >${plan}.new && mv ${plan}.new ${plan}`, {
    input: JSON.stringify({ files: [], instructions: [waiting] }),
  });
  await waitFor('the plan to begin', () =>
    out(peer, `grep -rl gate.passed ${peer.path('/var/lib/rancher/agent/applied')}`),
  );
  const barrier = await holdJob(init, 'restart');

  const started = await first.cli(...first.restoreArgs(file, { snapshot: event.snapshot.name, ...ACCEPT }), '--detach');
  await waitFor('the interlock', () => exists(peer, peer.path('/var/lib/rancher/agent/interlock/restart-pending')));
  await waitFor('the other agents to stop', async () => (await agentsProperty(init, 'MainPID')) === '0');
  expect(await agentsProperty(peer, 'ActiveState')).toBe('active');
  expect(await Promise.all(lab.servers.map((host) => property(host, 'ActiveState')))).toEqual(['active', 'active']);
  await peer.sh(`touch ${gate}`);
  await barrier.reached();

  expect(await exists(peer, `${gate}.passed`)).toBe(true);
  await expectPaused(hosts());
  await lab.rancher!.setPlan('ordinary', [peer]);
  first.killService();
  const status = await second.cli('status', '-c', lab.clusterFile);
  expect(status.text, started.text).toContain(`${AGENT} is paused on cp-1, cp-2 and worker-1`);

  const taking = await second.cli('resume', '-c', lab.clusterFile, '--take-over', '--yes', '--detach', '--json');
  await untilState(second, taking.json.id, 'running');
  await barrier.release();
  const result = await second.cli('watch', taking.json.id, '--json');

  expect(result.code, result.text).toBe(0);
  await expectRestored(lab, event);
  await expectHandedBack(hosts());
  expect(await Promise.all(lab.servers.map(resetsOn))).toEqual([1, 0]);
  expect(await Promise.all([init, lab.agents[0]].map(timesApplied))).toEqual([2, 2]);
  for (const host of hosts())
    expect(await out(host, `ls ${host.path('/etc/rancher/rke2/config.yaml.d')}`)).toBe('50-rancher.yaml');
});

test('an undo needs no waiver, and does not hand a node back to a plan that points it elsewhere', async () => {
  const { lab } = world;
  const [init, peer] = lab.servers;
  const [worker] = lab.agents;
  await write(init, 'since-the-restore');
  const barrier = await holdJob(init, 'restart');
  const started = await second.cli('run', 'undo', '-c', lab.clusterFile, '--yes', '--detach', '--json');
  await barrier.reached();
  await expectPaused(hosts());
  await lab.rancher!.setPlan('ordinary', [init], { server: 'https://192.0.2.99:9345' });
  await worker.stopSsh();
  await barrier.release();

  const blocked = await second.cli('watch', started.json.id, '--json');
  expect(finding(blocked, 'rancher-would-undo'), blocked.text).toMatchObject({ node: 'cp-1', severity: 'error' });
  await expectPaused(hosts());
  await lab.rancher!.setPlan('ordinary', [init]);
  const result = await second.cli('resume', started.json.id, '--json');

  expect(result.code, result.text).toBe(0);
  await expectOneCluster(lab.servers);
  await expectData(lab.servers, lab.servers, { has: [event.before, event.after], lacks: ['since-the-restore'] });
  await expectFree(lab.servers);
  await expectHandedBack([init, peer]);
  await expectPaused([worker]);
  expect(JSON.stringify(result.json.findings.filter(({ node }) => node === worker.name))).toContain(
    'may still be paused',
  );
});

test('the doctor names the worker that was left paused, and its command lifts that', async () => {
  const [worker] = world.lab.agents;
  await worker.startSsh();

  const result = await second.cli('doctor', '-c', world.lab.clusterFile, '--json');

  const paused = result.json.findings.filter(({ code }) => code === 'rancher-paused');
  expect(paused, result.text).toMatchObject([{ node: worker.name }]);
  expect(result.json.verdict.healthy).toBe(false);
  await worker.sh(paused[0].remedy.split('as root there: ')[1]);
  await expectHandedBack([worker]);
});
