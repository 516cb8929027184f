// Rancher's agent on real systemd. Each test leaves the cluster where the next needs it.
import { beforeAll, describe, expect, test } from 'vitest';
import { waitFor, type LabHost } from '../../dist/lab/index.js';
import { Barrier, installShims, ledgerOf } from '../support/barriers.js';
import {
  exists,
  expectRestored,
  incident,
  lacksMachineLab,
  out,
  property,
  takeDown,
  type Incident,
} from '../support/cluster.js';
import { finding } from '../support/operator.js';
import { ACCEPT, AGENT, agentsProperty, expectHandedBack, expectPaused, timesApplied } from '../support/rancher.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksMachineLab("Rancher's agent on real systemd"))('nodes that Rancher provisioned', () => {
  const world = useLab({ distro: 'k3s', kind: 'machine', servers: 2, rancher: true });
  let event: Incident;
  let id: string;
  let midReset: Barrier;

  const hasCredentials = (host: LabHost) => exists(host, `${host.dataDir}/server/tls`);

  beforeAll(async () => {
    await Promise.all(world.lab.servers.map((host) => installShims(world.lab, host)));
    event = await incident(world.lab, world.lab.servers[0]);
  });

  test('without a pause, a reboot has the agent start the old data of a server that was stopped and disabled', async () => {
    const peer = world.lab.servers[1];
    await takeDown([peer]);
    await peer.sh(`systemctl disable ${peer.unit}`);

    await peer.reboot();

    await waitFor('the old data', () => peer.etcdctl('get', `/test/${event.after}`));
  });

  test("without a pause, the plan of Rancher's own restore deletes a server's credentials, past any fence", async () => {
    const { servers, rancher } = world.lab;
    const [init] = servers;
    const fence = `/etc/systemd/system/${init.unit}.service.d/fence.conf`;
    await init.writeFile(fence, '[Unit]\nAssertPathExists=/nowhere\n');
    await init.sh('systemctl daemon-reload');

    await rancher!.setPlan('shutdown');

    for (const host of servers) await waitFor('its credentials to go', async () => !(await hasCredentials(host)));
    await init.sh(`rm ${fence} && systemctl daemon-reload`);
  });

  test('with Rancher stuck there, a reboot in mid-restore starts neither its agent nor the old data', async () => {
    const { lab, operator } = world;
    const [init, peer] = lab.servers;
    midReset = await new Barrier(init, `runs 'etcd *' && within reset`).arm();
    const inputs = { snapshot: event.snapshot.name, ...ACCEPT };
    const started = await operator.cli(...operator.restoreArgs(lab.clusterFile, inputs), '--detach');
    id = started.json.id;
    await waitFor(
      'the reset',
      async () => (await midReset.isHolding()) || (await operator.status(id)).state === 'refused',
      { everyMs: 3000 },
    );
    expect(await midReset.isHolding(), JSON.stringify((await operator.status(id)).findings)).toBe(true);
    await lab.rancher!.setPlan('ordinary', [peer]);
    const [ledger, applied] = [await ledgerOf(peer), await timesApplied(peer)];

    await peer.reboot();
    await waitFor('systemd to try the agent', () => agentsProperty(peer, 'AssertTimestamp'));
    await waitFor('systemd to try the unit', () => property(peer, 'AssertTimestamp'));

    expect(await agentsProperty(peer, 'AssertResult')).toBe('no');
    await expectPaused([init, peer]);
    expect(await timesApplied(peer)).toBe(applied);
    expect(await exists(peer, `${peer.dataDir}/server/db/etcd/member/wal`), 'its old data').toBe(true);
    expect(await ledgerOf(peer), 'runs of k3s').toEqual(ledger);
    expect(await out(peer, 'ss -Hltn')).not.toMatch(/:(2379|2380|6443) /);
  });

  test('the node is not handed back to that plan, even while Rancher is down and only the last plan is known', async () => {
    const { lab, operator } = world;
    await lab.rancher!.setUp(false);
    await midReset.release();

    const result = await operator.cli('watch', id, '--json');

    expect(result.json.state, result.text).toBe('blocked');
    const undoing = result.json.findings.filter(({ code }) => code === 'rancher-would-undo');
    expect(undoing.map(({ severity, node }) => `${severity} ${node}`)).toEqual([
      'warning cp-1',
      'warning cp-2',
      'error cp-1',
    ]);
    await expectPaused(lab.servers);
    expect(await hasCredentials(lab.servers[0])).toBe(true);
  });

  test('once Rancher has an ordinary plan, the agents restart the services, and the restored data stays', async () => {
    const { lab, operator } = world;
    await lab.rancher!.setUp(true);
    await lab.rancher!.setPlan('ordinary');
    const pids = () => Promise.all(lab.servers.map((host) => property(host, 'MainPID')));
    const before = await pids();

    const result = await operator.cli('resume', id, '--json');

    expect(result.code, result.text).toBe(0);
    expect(finding(result, 'handed-back'), result.text).toBeDefined();
    await expectRestored(lab, event);
    await expectHandedBack(lab.servers);
    for (const [at, pid] of (await pids()).entries()) expect(pid, `a restart by ${AGENT}`).not.toBe(before[at]);
  });
});
