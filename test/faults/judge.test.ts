// An incident passes when the judge has no complaint, so here it must complain.
import { expect, onTestFinished, test } from 'vitest';
import { startLab } from '../../dist/lab/index.js';
import { takeDown } from '../support/cluster.js';
import { Judge } from './follow/judge.js';

test('the judge catches a lost write, a needless rollback, a stopped server and a second cluster', async () => {
  const lab = await startLab({ distro: 'k3s' });
  onTestFinished(() => lab.stop());
  const { servers } = lab;
  const [first, second, third] = servers;
  const judge = new Judge();
  const complaints = async () => (await judge.verdict(servers, [], 0)).complaints;

  await judge.write(first);
  const snapshot = await first.saveSnapshot();
  const text = `every change to the cluster since ${new Date().toISOString()} is lost.`;
  const unsaved = await judge.write(second);
  expect((await judge.verdict(servers)).complaints).toEqual([]);

  await judge.approve({ operation: 'advised', text, isAdvised: true }, servers);
  await third.writeFile(third.path('/etc/requorum/fenced'), '');
  await third.writeFile(third.path('/var/lib/requorum/claim'), '');
  expect(await complaints()).toEqual(['cp-3 would not start again', 'cp-3 is still claimed']);

  // One server is rolled back by hand, while the other two go on.
  await takeDown([first]);
  await expect.poll(complaints, { timeout: 60_000 }).toContain('cp-1 is on, and does not serve');
  await first.sh(`k3s server --cluster-reset --cluster-reset-restore-path=${snapshot.path}`);
  await first.startService();
  await expect.poll(complaints, { timeout: 120_000 }).toContain('more than one cluster serves');

  await Promise.all([second.powerOff(), third.powerOff()]);
  await expect.poll(complaints, { timeout: 60_000 }).toEqual([`writes are lost that no plan listed: ${unsaved}`]);
  await judge.approve({ operation: 'chosen', text, isAdvised: false }, servers);
  expect((await judge.verdict(servers)).complaints).toEqual([]);
}, 600_000);
