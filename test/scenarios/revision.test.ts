// Clients that outlive a restore must never be left with what it discarded.
import { describe, expect, test } from 'vitest';
import { waitFor, type LabHost } from '../../dist/lab/index.js';
import { findPrograms } from '../../dist/lab/programs.js';
import {
  configFile,
  databaseOn,
  expectData,
  expectFree,
  expectOneCluster,
  incident,
  lacksMachineLab,
  out,
  takeDown,
  write,
} from '../support/cluster.js';
import { expectClean, run, succeed } from '../support/doctor.js';
import { POINTS, startRestore, useLabWithBarriers } from '../support/interruptions.js';
import { errorCodes, finding } from '../support/operator.js';
import { expectMovedOn, revisionOf } from '../support/revisions.js';
import { useLab } from '../support/suite.js';

const replicaSet = (name: string) => ({
  ...{ apiVersion: 'apps/v1', kind: 'ReplicaSet', metadata: { name } },
  spec: {
    selector: { matchLabels: { app: name } },
    template: { metadata: { labels: { app: name } }, spec: { containers: [{ name, image: 'none' }] } },
  },
});

describe('a controller on an agent', () => {
  const world = useLab({ distro: 'k3s', servers: 1, agents: 1 });

  test('left running through a restore, it lists again and acts on the restored objects', async () => {
    const { lab, operator } = world;
    const [[server], [agent]] = [lab.servers, lab.agents];
    const { 'kube-apiserver': apiServer } = await findPrograms('kubernetes', console.error);
    const [kubeconfig, log] = [agent.path('/controller.yaml'), agent.path('/controller.log')];
    await agent.writeFile(kubeconfig, await server.readFile(server.path('/etc/rancher/k3s/k3s.yaml')));
    const pid = await out(
      agent,
      `setsid ${apiServer.replace(/apiserver$/, 'controller-manager')} --kubeconfig=${kubeconfig} --secure-port=0 \\
         --leader-elect=false --controllers=replicaset,serviceaccount,garbagecollector </dev/null >${log} 2>&1 & echo $!`,
    );
    const podsOf = async (app: string) =>
      (await server.kubectl('get', 'pods', '-l', `app=${app}`, '-o', 'name')).split('\n').filter(Boolean);
    await server.kubectl('create', '-f', operator.write('web.json', JSON.stringify(replicaSet('web'))));
    const [first] = await waitFor('a pod', () => podsOf('web').then((pods) => pods.length > 0 && pods));
    const snapshot = await server.saveSnapshot();

    // Enough writes that the restored cluster does not reach this revision again by itself.
    const items = Array.from({ length: 400 }, (_, n) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: `c${n}` },
    }));
    const busy = operator.write('busy.json', JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
    await server.kubectl('create', '--validate=false', '-f', busy);
    await server.kubectl('delete', 'replicaset/web', first);
    await server.kubectl('create', '-f', operator.write('late.json', JSON.stringify(replicaSet('late'))));
    await waitFor('the controller to act on that', async () => (await podsOf('late')).length > 0);

    await succeed(world, 'restore-snapshot', { snapshot: snapshot.name });

    // To its old cache, this ReplicaSet is gone.
    await server.kubectl('delete', first);
    const [second] = await waitFor('a new pod', () => podsOf('web').then((pods) => pods.length > 0 && pods));
    expect(second).not.toBe(first);
    // Its watches end one by one, and until the last has, it may still act for this one.
    await waitFor('no pod to be left of the discarded one', async () => !(await podsOf('late')).length);
    await agent.sh(`kill ${pid}`);
  });
});

const keptOf = (host: LabHost, operation: string) =>
  out(
    host,
    `cd ${host.dataDir}/server; find db/requorum-kept/${operation} requorum-kept/${operation} -type f | sort | xargs sha256sum`,
  );

const damage = (host: LabHost) => host.sh(`dd if=/dev/zero of=${databaseOn(host)} bs=4096 count=2 conv=notrunc`);

describe('one snapshot, restored twice', () => {
  const world = useLab({ distro: 'rke2', servers: 2 });

  test('with an undo between and no old data to read, no revision is used twice', { timeout: 900_000 }, async () => {
    const { servers } = world.lab;
    const [first] = servers;
    const event = await incident(world.lab, first);
    const snapshotFile = () => out(first, `sha256sum ${event.snapshot.path}`);
    const file = await snapshotFile();

    let seen = await revisionOf(first);
    const { operation } = (await succeed(world, 'restore-snapshot', { snapshot: event.snapshot.name })).json;
    await expectMovedOn(servers, seen);
    await write(first, 'since-the-restore');
    const kept = await Promise.all(servers.map((host) => keptOf(host, operation)));

    seen = await revisionOf(first);
    await succeed(world, 'undo');
    await expectMovedOn(servers, seen);
    await expectData(servers, servers, { has: [event.before, event.after], lacks: ['since-the-restore'] });
    expect(await Promise.all(servers.map((host) => keptOf(host, operation)))).toEqual(kept);

    seen = await revisionOf(first);
    await takeDown(servers);
    for (const host of servers) await damage(host).then(() => host.sh(`rm -r ${host.path('/var/lib/requorum')}`));
    await succeed(world, 'restore-snapshot', { snapshot: event.snapshot.name });
    await expectMovedOn(servers, seen);
    await expectData(servers, servers, { has: [event.before], lacks: [event.after] });
    expect(await snapshotFile()).toBe(file);

    // What that restore moved aside cannot be read, and the cluster that serves must not be given up for it.
    const refused = await run(world, 'undo');
    expect([refused.code, errorCodes(refused)], refused.text).toEqual([4, ['no-survivor']]);
  });

  test('a revision that an earlier run took from a clock that was ahead is passed too', async () => {
    const { servers } = world.lab;
    const ahead = (Date.now() + 365 * 86_400_000) * 100;
    const snapshot = await servers[0].saveSnapshot();
    await servers[1].sh(
      `for op in ${servers[1].path('/var/lib/requorum')}/operations/*; do echo ${ahead} >$op/revision; done`,
    );

    await succeed(world, 'restore-snapshot', { snapshot: snapshot.name });

    await expectMovedOn(servers, ahead);
  });
});

describe('old data that cannot be gone back to', () => {
  const world = useLabWithBarriers({ distro: 'k3s', servers: 1 });

  test('an undo is refused while the agent-token is not that of the old data', async () => {
    const [server] = world.lab.servers;
    await succeed(world, 'restore-snapshot', { snapshot: (await server.saveSnapshot()).name });
    const setting = configFile(world.lab, server, 'agent.yaml');
    await server.writeFile(setting, 'agent-token: another\n');
    for (const runbook of ['undo', 'recover-quorum'])
      expect(errorCodes(await run(world, runbook)), runbook).toEqual(['agent-token-differs']);
    await server.sh(`rm ${setting}`);
  });

  test('an unfinished restore over a damaged database is freed, and another begins', async () => {
    const { lab, operator } = world;
    const [server] = lab.servers;
    const event = await incident(lab, server);
    await takeDown([server]);
    await damage(server);
    const barrier = await POINTS['after the reset'](lab);
    const id = await startRestore(world, event.snapshot.name);
    await barrier.reached();
    await operator.cli('abort', id);
    await barrier.release();
    const seen = await waitFor('the restored seed', () => revisionOf(server));

    const refused = await run(world, 'undo');
    expect(finding(refused, 'no-survivor').remedy).toContain('requorum run undo -c lab --set onlyFree=true');
    await succeed(world, 'undo', { onlyFree: 'true' });
    await succeed(world, 'restore-snapshot', { snapshot: event.snapshot.name });

    await expectMovedOn([server], seen);
    await expectData([server], [server], { has: [event.before], lacks: [event.after] });
    await expectFree([server]);
  });
});

describe.skipIf(lacksMachineLab('the bump on etcd 3.5'))('on etcd 3.5', () => {
  const world = useLab({ distro: 'k3s', kind: 'machine' });
  const etcdutl = '/opt/lab/bin/etcdutl';

  test('a quorum recovery refuses to spread a corrupt value, and goes forward', { timeout: 600_000 }, async () => {
    const { servers } = world.lab;
    const [corrupt, sound] = servers;
    await sound.etcdctl('put', '/test/value', 'sound-value');
    // A defragmented member has written all that it has applied.
    for (const host of servers) await host.etcdctl('get', '/test/value').then(() => host.etcdctl('defrag'));
    const seen = await revisionOf(sound);
    await takeDown(servers);
    await corrupt.sh(`sed -i s/sound-value/wrong-value/g ${databaseOn(corrupt)}`);

    const refused = await run(world, 'recover-quorum');
    expect([refused.code, errorCodes(refused)], refused.text).toEqual([4, ['data-differs']]);
    expect(finding(refused, 'data-differs').evidence.join()).toContain('/test/value');
    await succeed(world, 'recover-quorum', { seed: sound.name });

    await expectMovedOn(servers, seen);
    await expectData(servers, [], { has: ['sound-value'], lacks: ['wrong-value'] });
  });

  test("its snapshots are sound to etcd's own tools, and what those bump is sound to ours", async () => {
    const { lab, operator } = world;
    const [first] = lab.servers;
    const seen = await revisionOf(first);
    const { path } = await first.saveSnapshot();
    const status = JSON.parse(await out(first, `${etcdutl} snapshot status ${path} -w json`));
    expect(status.revision).toBeGreaterThanOrEqual(seen);

    await first.sh(`${etcdutl} snapshot restore ${path} --data-dir /tmp/bumped --bump-revision 1000 --mark-compacted
      cd /tmp/bumped/member/snap; sha256sum db | cut -c 1-64 | sed 's/../\\\\x&/g' | xargs -0 /usr/bin/printf | head -c 32 >sum; cat sum >>db`);
    const bumped = operator.write('bumped', await first.readFile('/tmp/bumped/member/snap/db'));
    const { json, text } = await operator.cli('snapshots', 'inspect', bumped, '--json');
    expect(json, text).toMatchObject({ checksum: 'ok', revision: status.revision + 1000 });
    expect(json.findings.filter(({ severity }) => severity === 'error')).toEqual([]);
  });

  test('an undo finds that members which joined as learners belong together', { timeout: 600_000 }, async () => {
    const { lab } = world;
    const event = await incident(lab, lab.servers[0]);
    await succeed(world, 'restore-snapshot', { snapshot: event.snapshot.name });
    const seen = await revisionOf(lab.servers[0]);

    await succeed(world, 'undo');

    await expectMovedOn(lab.servers, seen);
    await expectOneCluster(lab.servers);
    await expectData(lab.servers, lab.servers, { has: [event.before, event.after], lacks: [] });
    await expectFree(lab.servers);
    await expectClean(world);
  });
});
