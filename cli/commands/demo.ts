import assert from 'node:assert';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { Fault, messageOf } from '../../core/finding.js';
import { startLab, type Lab } from '../../lab/index.js';
import { stopService } from '../../worker/embedded.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { run } from './run.js';

export async function demo(output: Output): Promise<number> {
  // A home and a Temporal of its own, so that the practice cluster leaves no trace among real ones.
  const home = (process.env.REQUORUM_HOME = mkdtempSync(`${tmpdir()}/requorum-demo-`));
  delete process.env.TEMPORAL_ADDRESS;
  let lab: Lab | undefined;
  const cleanUp = async () => {
    await Promise.all([stopService(), lab?.stop()]);
    rmSync(home, { recursive: true, force: true });
  };
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'])
    process.once(signal, () => void cleanUp().finally(() => process.exit(130)));

  try {
    output.say('1. Starting a practice cluster: three servers and an agent, on real etcd and OpenSSH.', 'bold');
    lab = await startLab({ distro: 'rke2', agents: 1, onProgress: (line) => output.note(`   ${line}`) }).catch(
      (thrown: unknown) => {
        throw Fault.of(
          'no-lab',
          `the practice cluster did not start: ${messageOf(thrown)}`,
          'Mend that, and run the demo again.',
        );
      },
    );
    return await breakAndRestore(output, lab);
  } finally {
    await cleanUp();
    output.say('The practice cluster is gone.');
  }
}

async function breakAndRestore(output: Output, lab: Lab): Promise<number> {
  const [first] = lab.servers;
  assert(first, 'the practice cluster has no server');
  const showOrders = async () => {
    const read = lab.servers.map((server) =>
      server.kubectl('get', 'configmap', 'orders', '--ignore-not-found', '-o', 'jsonpath={.data.count}'),
    );
    const counts = await Promise.all(read);
    output.say(lab.servers.map(({ name }, index) => `   ${name} has ${counts[index] || 'no'} orders`));
    return counts;
  };

  output.say('\n2. Writing some data, and saving a snapshot.', 'bold');
  await first.kubectl('create', 'configmap', 'orders', '--from-literal=count=1042');
  const { name } = await first.saveSnapshot();
  const before = await showOrders();

  output.say('\n3. Destroying the data.', 'bold');
  await first.kubectl('delete', 'configmap', 'orders');
  await showOrders();

  output.say(`\n4. requorum run restore-snapshot -c cluster.yaml --set snapshot=${name} --yes`, 'bold');
  const code = await run(output, 'restore-snapshot', {
    cluster: lab.clusterFile,
    set: [`snapshot=${name}`],
    yes: true,
    by: 'the demo',
  });
  if (code !== EXIT.done) return code;

  output.say("\n5. Asking each server's own API.", 'bold');
  const isBack = (await showOrders()).join() === before.join();
  output.say(isBack ? 'The data is back.' : 'The data is not back.', isBack ? 'green' : 'red');
  return isBack ? EXIT.done : EXIT.failed;
}
