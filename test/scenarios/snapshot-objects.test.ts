// These tests build on each other.
import { randomBytes } from 'node:crypto';
import { split } from 'shlex';
import { expect, test } from 'vitest';
import { createEveryKind, expectApplied, expectAsServed, get } from '../support/every-kind.js';
import { finding } from '../support/operator.js';
import { useLab } from '../support/suite.js';

const keys = (name: string) => ({ keys: [{ name, secret: randomBytes(32).toString('base64') }] });
const ENCRYPTION = {
  kind: 'EncryptionConfiguration',
  apiVersion: 'apiserver.config.k8s.io/v1',
  resources: [
    { resources: ['secrets'], providers: [{ secretbox: keys('secretboxkey') }, { identity: {} }] },
    { resources: ['podtemplates', 'octopi.example.com'], providers: [{ aescbc: keys('aescbckey') }] },
  ],
};

const world = useLab({
  distro: 'rke2',
  servers: 1,
  async beforeInstall(host) {
    await host.writeFile(`${host.dataDir}/server/cred/encryption-config.json`, JSON.stringify(ENCRYPTION));
    await host.writeFile(`${host.dataDir}/server/cred/encryption-state.json`, 'start-0');
  },
});
const names = ({ json }) => json.objects.map(({ kind, metadata }) => `${kind}/${metadata.name}`);

test('every object is as kubectl gets it', async () => {
  const [host] = world.lab.servers;
  await createEveryKind(host);
  // A default that is newer than the object is filled in on reading.
  const colour = {
    op: 'add',
    path: '/spec/versions/0/schema/openAPIV3Schema/properties/colour',
    value: { type: 'string', default: 'red' },
  };
  await host.kubectl('patch', 'crd', 'octopi.example.com', '--type=json', '-p', JSON.stringify([colour]));
  await expect
    .poll(() => host.kubectl('get', 'octopus', 'otto', '-o=jsonpath={.colour}'), { timeout: 60_000 })
    .toBe('red');
  const stored = (key: string) => host.etcdctl('get', `/registry/${key}`, '--print-value-only');
  expect(await stored('secrets/shop/database')).toMatch(/^k8s:enc:secretbox:/);
  expect(await stored('podtemplates/shop/web')).toMatch(/^k8s:enc:aescbc:/);

  const { count, kinds } = await expectAsServed(world);
  process.stderr.write(`${count} objects of ${kinds.size} kinds are equal\n`);
  expect(kinds.size).toBeGreaterThanOrEqual(42);
});

test('kinds and labels select what they do for kubectl, and Secrets are only named', async () => {
  const [host] = world.lab.servers;
  for (const words of [
    ['all'],
    ['toys'],
    ['wg,deploy.v1.apps,Ingress.networking'],
    ['svc,deploy,po', '-l', 'app notin (bare),app'],
  ]) {
    const theirs = JSON.parse(await host.kubectl('get', ...words, '-n', 'shop', '-o', 'json')).items;
    const ours = await get(world, 'before:0s', ...words, '-n', 'shop', '--json');
    expect(names(ours).sort(), words.join()).toEqual(names({ json: { objects: theirs } }).sort());
  }
  const hidden = await get(world, 'latest', '-n', 'shop');
  expect([hidden.code, hidden.stderr]).toEqual([0, expect.stringContaining('| Secret shop/database')]);
  expect(hidden.text).not.toMatch(/kind: Secret\n|a-hidden-value|YS1oaWRkZW4/);
  expect(finding(await get(world, 'before:1h', '--json'), 'snapshot-missing')).toBeDefined();
});

test('kubectl applies the YAML, and every value is as before', () => expectApplied(world));

test('find, diff and the plan of a rollback name what is gone, and a command that brings it back', async () => {
  const [{ lab, operator }, [host]] = [world, world.lab.servers];
  const { name } = await host.saveSnapshot();
  await host.kubectl('delete', 'secret', 'database', '-n', 'shop');
  await host.kubectl('create', 'namespace', 'billing');
  await host.kubectl('create', 'configmap', 'rates', '-n', 'billing');
  const lastLine = async (...args: string[]) =>
    (await operator.cli('snapshots', ...args, '-c', lab.clusterFile)).stdout.trimEnd().split('\n').at(-1)!;

  const command = await lastLine('diff', name);
  expect(await lastLine('find', 'secret/shop/database', name)).toBe(command);
  const plan = await operator.cli('plan', 'restore-snapshot', '-c', lab.clusterFile, '--set', `snapshot=${name}`);
  expect(plan.stdout).toContain('Lost: the whole namespace billing, with ConfigMap rates.');
  expect(plan.stdout).toContain(`no outage and no loss: ${command.replace(lab.clusterFile, lab.clusterName)}`);

  const run = await operator.cli(...split(command).slice(1), '--yes');
  expect(run.code, run.text).toBe(0);
  expect(atob(await host.kubectl('get', 'secret', 'database', '-n', 'shop', '-o=jsonpath={.data.password}'))).toBe(
    'a-hidden-value',
  );
  await host.kubectl('get', 'configmap', 'rates', '-n', 'billing');
});

test('--deleted gives what no snapshot had alive, and what a terminating namespace is about to lose', async () => {
  const [host] = world.lab.servers;
  await host.kubectl('create', 'secret', 'generic', 'brief', '--from-literal=key=value');
  const brief = JSON.parse(await host.kubectl('get', 'secret', 'brief', '-o', 'json', '--show-managed-fields'));
  await host.kubectl('delete', 'secret', 'brief');
  // No controller runs, so it stays terminating.
  await host.kubectl('delete', 'namespace', 'billing', '--wait=false');
  const { name } = await host.saveSnapshot();

  const result = await get(world, name, '-n', 'default', '-n', 'billing', '--deleted', '--reveal-secrets', '--json');
  expect(names(result)).toEqual(['Namespace/billing', 'Secret/brief', 'ConfigMap/rates']);
  expect(result.json.objects.slice(0, 2)).toEqual([expect.objectContaining({ status: { phase: 'Active' } }), brief]);
  expect(Date.parse(result.json.history.since)).toBeLessThan(Date.parse(brief.metadata.creationTimestamp));
});
