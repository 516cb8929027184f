// Hosts and clusters with something that a restore by the book would trip over.
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { waitFor, type LabHost } from '../../dist/lab/index.js';
import { configFile, exists, expectData, expectRestored, incident, out } from '../support/cluster.js';
import { finding } from '../support/operator.js';
import { useLab } from '../support/suite.js';

async function create(host: LabHost, object: object) {
  await host.writeFile(host.path('/tmp/object.json'), JSON.stringify(object));
  await host.kubectl('create', '-f', host.path('/tmp/object.json'));
}

describe('K3s with a bare word in its unit, files of its own and Tailscale', () => {
  const flags = ['--etcd-expose-metrics', 'true', '--data-dir', '/nowhere'];
  const world = useLab({ distro: 'k3s', servers: 2, flags });

  test('is restored, and keeps them all', async () => {
    const { lab, operator } = world;
    const [peer, seed] = lab.servers;
    const own = (host: LabHost) => `${host.dataDir}/server/tls/kubelet-ca.crt`;
    for (const host of lab.servers) {
      await host.sh(`cp ${host.dataDir}/server/tls/server-ca.crt ${own(host)}`);
      await host.writeFile(
        configFile(lab, host, 'ca.yaml'),
        `kube-apiserver-arg: kubelet-certificate-authority=${own(host)}`,
      );
      await host.writeFile(`${host.binDir}/tailscale`, `#!/bin/sh\ntouch ${host.path('/tmp/routes-cleared')}\n`);
      await host.sh(`chmod +x ${host.binDir}/tailscale`);
    }
    const calls = seed.path('/tmp/calls');
    await seed.sh(`sed -i '2i echo "$*" >>${calls}' ${seed.binDir}/k3s`);
    const event = await incident(lab, peer);

    const result = await operator.restore(lab.clusterFile, { snapshot: 'latest', seed: seed.name });

    expect(result.code, result.text).toBe(0);
    await expectRestored(lab, event);
    expect(finding(result, 'flags-ignored').evidence).toEqual(['--data-dir']);
    for (const host of lab.servers) {
      expect(await exists(host, own(host))).toBe(true);
      expect(await exists(host, host.path('/tmp/routes-cleared'))).toBe(false);
    }
    expect(await out(seed, `grep ^server ${calls} | tail -n 1`), 'its first start').toBe(`server ${flags.join(' ')}`);
    expect(await out(seed, `systemctl cat ${seed.unit}`), 'its own join address is back').not.toContain(
      'requorum-join',
    );
  });
});

describe('a fail-closed webhook that is down', () => {
  const world = useLab({ distro: 'k3s', servers: 1 });

  test.each(['refuses connections', 'is silent'])('blocks neither tidy nor verify when it %s', async (how) => {
    const { lab, operator } = world;
    const [host] = lab.servers;
    const silent = createServer((socket) => socket.resume().on('error', () => undefined)).listen(0, '127.0.0.1');
    await once(silent, 'listening');
    const { port } = silent.address() as AddressInfo;
    if (how === 'is silent') onTestFinished(() => void silent.close());
    else silent.close();

    // Its start makes the Secret of its node password, if an earlier restore has deleted that.
    await host.sh(`systemctl restart ${host.unit}`);
    const password = () =>
      host.kubectl(
        'get',
        '-n',
        'kube-system',
        'secret/cp-1.node-password.k3s',
        '--ignore-not-found',
        '-o=jsonpath={.metadata.uid}',
      );
    const oldPassword = await password();
    expect(oldPassword).not.toBe('');
    const labels = { 'node-role.kubernetes.io/etcd': 'true' };
    await create(host, { apiVersion: 'v1', kind: 'Node', metadata: { name: 'gone', labels } });
    const removal = 'etcd.k3s.cattle.io/remove';
    await host.kubectl('annotate', 'node', 'gone', `${removal}=true`);
    await host.kubectl('annotate', 'node', 'cp-1', `${removal}=false`);
    // A password that is younger than its Node is that of a rebuilt host.
    await host.sh(`touch -d '1 hour' ${host.path('/etc/rancher/node/password')}`);
    const rule = (operations: string[], resources: string[]) => ({
      apiGroups: [''],
      apiVersions: ['v1'],
      operations,
      resources,
    });
    const webhook = {
      clientConfig: { url: `https://127.0.0.1:${port}` },
      ...{ failurePolicy: 'Fail', sideEffects: 'None', admissionReviewVersions: ['v1'] },
    };
    const isGone = { matchExpressions: [{ key: 'kubernetes.io/hostname', operator: 'DoesNotExist' }] };
    await create(host, {
      ...{ apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' },
      metadata: { name: 'down' },
      webhooks: [
        { ...webhook, name: 'a.example.com', rules: [rule(['*'], ['configmaps'])], timeoutSeconds: 1 },
        { ...webhook, name: 'b.example.com', rules: [rule(['DELETE'], ['secrets'])], timeoutSeconds: 1 },
        // Longer than kubectl is given. The stand-in's kubelet could not start if this covered its Node too.
        {
          ...webhook,
          name: 'c.example.com',
          rules: [rule(['*'], ['nodes'])],
          objectSelector: isGone,
          timeoutSeconds: 30,
        },
      ],
    });
    const isBlocked = () =>
      host.kubectl('create', 'configmap', 'x', '--dry-run=server').then(
        () => false,
        () => true,
      );
    await waitFor('the webhook to be in force', isBlocked);
    await host.saveSnapshot();

    const result = await operator.restore(lab.clusterFile, { snapshot: 'latest' });

    expect(result.code, result.text).toBe(0);
    expect(await host.kubectl('get', 'nodes', '-o', 'name')).toMatch(/^node\/cp-1\s*$/);
    expect(await host.kubectl('get', 'node', 'cp-1', '-o', 'jsonpath={.metadata.annotations}')).not.toContain(removal);
    // The server may have made a new one since.
    expect(await password()).not.toBe(oldPassword);
    expect(await host.kubectl('get', 'validatingwebhookconfigurations', '-o', 'name')).toMatch(/^\S+\/down\s*$/);
    expect(await isBlocked(), 'the webhook is left as it was').toBe(true);
    await host.kubectl('delete', 'validatingwebhookconfiguration', 'down');
  });
});

describe('a seed with a join address, and a token that no longer fits', () => {
  const world = useLab({ distro: 'k3s', servers: 1 });

  test('starts without that address, and has it back afterwards', async () => {
    const { lab, operator } = world;
    const [host] = lab.servers;
    let calls = 0;
    const former = createServer((socket) => void (calls++, socket.destroy())).listen(0, '127.0.0.1');
    onTestFinished(() => void former.close());
    await once(former, 'listening');
    const url = `https://127.0.0.1:${(former.address() as AddressInfo).port}`;
    const event = await incident(lab, host);
    await host.writeFile(configFile(lab, host, 'own.yaml'), `server: ${url}\ntoken: a-later-one\n`);

    const result = await operator.restore(lab.clusterFile, { snapshot: 'latest' });

    expect(result.code, result.text).toBe(0);
    await expectRestored(lab, event);
    expect(calls).toBe(0);
    expect(await out(host, `cat ${configFile(lab, host, 'zz-requorum-join.yaml')}`)).toMatch(/^#.*\ntoken-file: .*$/);
  });
});

describe('RKE2 that logs to a file', () => {
  const world = useLab({ distro: 'rke2', servers: 1 });

  test('has its reset recognised', async () => {
    const { lab, operator } = world;
    const [host] = lab.servers;
    const event = await incident(lab, host);
    await host.writeFile(configFile(lab, host, 'log.yaml'), `log: ${host.path('/tmp/rke2.log')}`);

    const result = await operator.restore(lab.clusterFile, { snapshot: 'latest' });

    expect(result.code, result.text).toBe(0);
    await expectRestored(lab, event);
    expect(await out(host, `cat ${host.path('/tmp/rke2.log')}`)).toContain('membership has been reset');
  });
});

describe('RKE2 whose Nodes are named by a cloud', () => {
  const world = useLab({ distro: 'rke2', servers: 1, agents: 1 });

  test('has the leases of its server and its agent found', async () => {
    const { lab, operator } = world;
    const [server] = lab.servers;
    for (const host of [server, ...lab.agents]) {
      await host.writeFile(configFile(lab, host, 'cloud.yaml'), 'node-name-from-cloud-provider-metadata: true');
      await host.sh(`systemctl restart ${host.unit}`);
    }
    const { before, after } = await incident(lab, server);

    const result = await operator.restore(lab.clusterFile, { snapshot: 'latest' });

    expect(result.code, result.text).toBe(0);
    await expectData([server], [server], { has: [before], lacks: [after] });
    const leases = result.json.steps
      .flatMap(({ check }) => check?.results ?? [])
      .filter(({ condition, state }) => condition === 'lease: renewed' && state === 'holds');
    expect(new Set(leases.map(({ node }) => node))).toEqual(new Set([server.name, lab.agents[0].name]));
    expect(await server.kubectl('get', 'nodes', '-o', 'name')).toMatch(/(node\/ip-\S+\s*){2}/);
  });
});
