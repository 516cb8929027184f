// One cluster goes through every incident of docs/on-call.md, with the commands that the pages themselves have.
// These tests build on each other.
import { readFileSync } from 'node:fs';
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { parse, stringify } from 'yaml';
import { breakLab } from '../../dist/lab/index.js';
import {
  exists,
  expectData,
  expectFree,
  expectOneCluster,
  expectRestored,
  fingerprint,
  incident,
  out,
  write,
  type Incident,
} from '../support/cluster.js';
import { breakCalls, useLabWithBarriers } from '../support/interruptions.js';
import { follow } from '../support/manual.js';
import { Operator } from '../support/operator.js';

vi.setConfig({ testTimeout: 600_000 });

const world = useLabWithBarriers({ distro: 'rke2', s3: true, controllers: true });

function describeCluster(reader = world.operator) {
  const file = parse(readFileSync(world.lab.clusterFile, 'utf8'));
  reader.write('prod.yaml', stringify({ ...file, ...world.lab.offTheServers(), name: 'prod' }));
}

beforeAll(() => describeCluster());

test('the checks of a healthy cluster pass, and change nothing', async () => {
  const { lab, operator } = world;
  const { name } = await lab.servers[0].saveSnapshot({ s3: true });
  const before = await fingerprint(lab.servers);

  await follow(operator, 'docs/getting-started.md#check-that-you-could-restore-it');
  await follow(operator, 'docs/on-call.md#start-here');

  expect(readFileSync(`${operator.dir}/drill.html`, 'utf8')).toContain(name);
  expect(await fingerprint(lab.servers)).toEqual(before);
});

test('something was deleted', async () => {
  const { lab, operator } = world;
  const [first, , third] = lab.servers;
  const hasPrices = async () => Boolean(await third.etcdctl('get', '/registry/configmaps/shop/prices', '--keys-only'));
  async function deleteShop() {
    await first.kubectl('delete', 'namespace', 'shop');
    expect(await hasPrices()).toBe(false);
  }
  const isBack = async () => expect(await hasPrices()).toBe(true);
  await first.kubectl('create', 'namespace', 'shop');
  await first.kubectl('create', 'configmap', 'prices', '-n', 'shop');
  // A snapshot's age is the time in its name.
  const { path } = await first.saveSnapshot();
  await first.sh(`mv ${path} ${path.replace(/\d+$/, (seconds) => String(Number(seconds) - 3600))}`);

  await follow(operator, 'docs/on-call.md#something-was-deleted', {
    'snapshot=now': { before: deleteShop, after: isBack },
    diff: { before: deleteShop, after: (printed) => expect(printed).toContain('shop') },
    'snapshot=before': { after: isBack },
  });
  await follow(operator, 'docs/on-call.md#if-you-brought-back-the-wrong-objects');
  expect(await hasPrices()).toBe(false);
});

let event: Incident;

test('a restore blocks twice, is aborted, and is finished by a colleague', async () => {
  const { lab, operator } = world;
  const [first, second, third] = lab.servers;
  event = await incident(lab, first, { s3: true });
  const faults = await Promise.all([second, third].map((host) => breakCalls(host, 'rke2 server', 'a bug')));

  await follow(operator, 'docs/on-call.md#everything-has-to-go-back', { 'requorum run': { exit: 3 } });
  await expectOneCluster([first]);
  await follow(operator, 'docs/on-call.md#a-run-is-blocked', {
    status: { exit: 3, after: (printed) => expect(printed).toMatch(/cp-2[^]*a bug/) },
    watch: { exit: 3 },
    resume: { before: () => faults[0].release(), exit: 3 },
  });
  await expectOneCluster([first, second]);
  await follow(operator, 'docs/on-call.md#other-choices');
  expect(await exists(first, first.path('/var/lib/requorum/claim'))).toBe(true);

  const colleague = new Operator();
  onTestFinished(() => colleague.stop());
  describeCluster(colleague);
  await faults[1].release();
  await follow(colleague, 'docs/on-call.md#taking-over');
  await expectRestored(lab, event);
});

test('the restore is undone, and its old data is purged', async () => {
  const { lab, operator } = world;
  const [first] = lab.servers;
  await follow(operator, 'docs/on-call.md#going-back');
  await expectOneCluster(lab.servers);
  await expectData(lab.servers, lab.servers, { has: [event.before, event.after], lacks: [] });

  const kept = async () => (await out(first, `ls ${first.dataDir}/server/db/requorum-kept`)).split('\n');
  const [, ofUndo] = await kept();
  await follow(operator, 'docs/on-call.md#afterwards');
  expect(await kept()).toEqual([ofUndo]);
});

test('quorum is lost', async () => {
  const { lab, operator } = world;
  const [first, , third] = lab.servers;
  await write(third, 'last');
  await breakLab(lab, 'quorum-lost');

  await follow(operator, 'docs/on-call.md#quorum-is-lost', {
    'recover-quorum': { after: () => expectOneCluster([third]) },
    'add-server': { before: () => first.powerOn() },
  });

  await expectOneCluster([first, third]);
  await expectData([first, third], [first, third], { has: ['last'], lacks: [] });
});

test('all servers are gone', async () => {
  const { lab, operator } = world;
  // The newest snapshot in the bucket is the one that the page has saved after the quorum recovery.
  await Promise.all(lab.servers.map((host) => host.burn()));
  await lab.useNewServers({ count: 1 });
  describeCluster();

  await follow(operator, 'docs/on-call.md#all-servers-are-gone');

  await expectOneCluster(lab.servers);
  await expectData(lab.servers, lab.servers, { has: ['last'], lacks: [] });
  await expectFree(lab.servers);
});
