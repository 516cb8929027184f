// The practice of docs/getting-started.md, with the commands that the page itself has.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { findPrograms } from '../../dist/lab/programs.js';
import { follow } from '../support/manual.js';
import { Operator } from '../support/operator.js';

const SHOP = ['/registry/configmaps/shop/prices', '/registry/namespaces/shop'];

test('a new user brings back a namespace and recovers quorum in the lab', { timeout: 900_000 }, async () => {
  const reader = new Operator();
  onTestFinished(() => reader.cli('lab', 'down').then(() => reader.stop()));

  await follow(reader, 'docs/getting-started.md#start-the-lab');

  const { etcdctl } = await findPrograms('etcd', () => {});
  const survivor = parse(readFileSync(`${reader.home}/lab/cluster.yaml`, 'utf8')).servers[2];
  const tls = `${survivor.paths.root}/var/lib/rancher/rke2/server/tls/etcd`;
  const flags = [`--cacert=${tls}/server-ca.crt`, `--cert=${tls}/client.crt`, `--key=${tls}/client.key`];
  const ask = (...args: string[]) =>
    execFileSync(etcdctl, [`--endpoints=https://${survivor.host}:2379`, ...flags, ...args], { encoding: 'utf8' });
  const stored = () => SHOP.filter((key) => ask('get', key, '--keys-only').trim());

  await follow(reader, 'docs/getting-started.md#bring-back-a-deleted-namespace', {
    'create configmap': { after: () => expect(stored()).toEqual(SHOP) },
    'delete namespace': { after: () => expect(stored()).toEqual([]) },
  });
  expect(stored()).toEqual(SHOP);

  let advice = '';
  await follow(reader, 'docs/getting-started.md#recover-from-lost-quorum', {
    doctor: { exit: 1, after: (printed) => (advice = printed) },
  });
  expect(advice).toContain('requorum run recover-quorum -c lab --set seed=cp-3 --set fenced=cp-1,cp-2');
  expect(JSON.parse(ask('member', 'list', '-w', 'json')).members).toMatchObject([
    { name: expect.stringMatching(/^cp-3/) },
  ]);
  expect(stored()).toEqual(SHOP);

  await follow(reader, 'docs/getting-started.md#try-more-or-stop');
  expect(existsSync(survivor.paths.root)).toBe(false);
});
