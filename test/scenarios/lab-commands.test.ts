// These tests build on each other.
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { FAULTS } from '../../dist/lab/index.js';
import { errorCodes, Operator } from '../support/operator.js';

const operator = new Operator();
// Longer than a socket's path may be.
const home = (operator.env.REQUORUM_HOME = `${operator.dir}/${'long-'.repeat(24)}home`);
const lab = (...args: string[]) => operator.cli('lab', ...args);
afterAll(async () => {
  await lab('down');
  await operator.stop();
});

const processesWith = (has: (pid: string) => boolean) =>
  readdirSync('/proc').filter((pid) => {
    try {
      return /^\d+$/.test(pid) && has(pid);
    } catch {
      return false;
    }
  });

let up: { clusterFile: string; hosts: Record<string, string> };
const labDir = () => dirname(up.hosts['cp-1']!);
const labProcesses = () => processesWith((pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes(labDir()));

test('with no lab, faults can be listed, mistakes are named, and down does no harm', async () => {
  const { faults } = (await lab('break', '--json')).json;
  expect(faults.map(({ name }) => name)).toEqual([...Object.keys(FAULTS), 'unfinished-operation']);
  expect(await lab('break', 'no-space')).toMatchObject({ code: 2, text: expect.stringContaining('mean "nospace"') });
  expect(await lab('up', '--distro', 'k8s')).toMatchObject({ code: 2, text: expect.stringContaining('mean "k3s"') });
  expect(await lab('break', 'nospace')).toMatchObject({ code: 1, text: expect.stringContaining('requorum lab up') });
  expect(await lab('down', '--json')).toMatchObject({ code: 0, json: { wasUp: false } });
});

test('up clears away what a reboot left, and two at once start one lab', async () => {
  const stale = `${operator.dir}/requorum-lab-stale`;
  mkdirSync(stale);
  writeFileSync(`${home}/lab/dir`, stale);
  writeFileSync(`${home}/lab/socket`, '');

  const [one, other] = await Promise.all([1, 2].map(() => lab('up', '--distro', 'k3s', '--json')));
  expect([one!.code, other!.code], one!.text + other!.text).toEqual([0, 0]);
  up = one!.json;
  expect(other!.json.hosts).toEqual(up.hosts);
  expect(existsSync(stale)).toBe(false);
  expect((await lab('up')).stdout).toMatch(/already up: three k3s servers[^]*cluster\.yaml/);
});

test('a lost server refuses a restore until the lab is mended', async () => {
  const plan = () => operator.cli('plan', 'restore-snapshot', '-c', up.clusterFile, '--set', 'snapshot=latest');
  expect((await lab('break', 'member-lost')).code).toBe(0);
  expect((await plan()).code).toBe(4);
  expect(errorCodes(await lab('break', 'nospace', '--json'))).toEqual(['lab-unhealthy']);
  expect((await lab('mend', 'cp-9')).text).toContain('it has no host "cp-9"');
  expect([(await lab('mend', 'cp-2')).code, (await plan()).code], 'cp-2 is not the one that is off').toEqual([0, 4]);
  expect((await lab('mend')).code).toBe(0);
  await expect.poll(async () => (await plan()).code, { timeout: 60_000 }).toBe(0);
});

test('an unfinished operation leaves claims and fences, and can be resumed', async () => {
  const broken = await lab('break', 'unfinished-operation');
  expect(broken.code, broken.text).toBe(0);
  for (const root of Object.values(up.hosts)) {
    expect(['/etc/requorum/fenced', '/var/lib/requorum/claim'].filter((file) => !existsSync(root + file))).toEqual([]);
  }
  const { state, steps } = (await operator.cli('status', '-c', 'lab', '--json')).json;
  expect([state, steps.find(({ id }) => id === 'reset').state]).toEqual(['aborted', 'pending']);
  const resumed = await operator.cli('resume', '-c', 'lab', '--yes');
  expect(resumed.code, resumed.text).toBe(0);
});

test('with every server burned, the command that it prints rebuilds the cluster', async () => {
  const broken = await lab('break', 'servers-burned');
  expect([broken.code, Object.values(up.hosts).filter(existsSync)], broken.text).toEqual([0, []]);
  const rebuilt = await operator.cli(.../^Next: requorum (.*)/m.exec(broken.stdout)![1].split(' '), '--yes');
  expect(rebuilt.code, rebuilt.text).toBe(0);
  const { hosts } = (await lab('up', '--json')).json;
  expect(Object.keys(hosts)).toEqual(['new-1', 'new-2', 'new-3']);
  for (const root of Object.values(hosts))
    expect(existsSync(`${root}/var/lib/rancher/k3s/server/db/etcd/member`)).toBe(true);
});

test('down leaves no process, folder or name', async () => {
  expect(labProcesses()).not.toEqual([]);
  expect((await lab('down', '--json')).json).toEqual({ wasUp: true });
  expect(labProcesses()).toEqual([]);
  expect(processesWith((pid) => readlinkSync(`/proc/${pid}/cwd`) === `${home}/lab`)).toEqual([]);
  expect([labDir(), up.clusterFile].filter(existsSync)).toEqual([]);
  expect(readdirSync(`${home}/clusters`)).toEqual([]);
});
