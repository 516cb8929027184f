import assert from 'node:assert';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { Fault, messageOf } from '../../core/finding.js';
import { columns } from '../../core/text.js';
import { startLab, type Lab } from '../../lab/index.js';
import { stopService } from '../../worker/embedded.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { run } from './run.js';

const TO_TRY: [string, string][] = [
  ['lab up', 'Start a practice cluster that stays, and print what to try on it.'],
  ['runbooks', 'List all the repairs that requorum can run.'],
  ['init --from-server USER@HOST > prod.yaml', 'Write a file that describes your own cluster.'],
  ['doctor -c prod.yaml', 'Check that cluster. This changes nothing.'],
];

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

  let code: number;
  try {
    output.say([
      'This demo deletes data in a practice cluster on this machine, and then restores it. It needs no root.',
      'It uses etcd, kube-apiserver, kubectl, OpenSSH and Temporal. It installs those that are missing, and says where.',
      '',
    ]);
    output.say(
      '1. Starting a practice cluster: three servers and an agent, with a simulated RKE2 on real etcd.',
      'bold',
    );
    lab = await startLab({ distro: 'rke2', agents: 1, onProgress: (line) => output.note(`   ${line}`) }).catch(
      (thrown: unknown) => {
        throw Fault.of(
          'no-lab',
          `the practice cluster did not start: ${messageOf(thrown)}`,
          'Fix that, and run the demo again.',
        );
      },
    );
    code = await breakAndRestore(output, lab);
  } finally {
    await cleanUp();
    output.say('The practice cluster has been removed.');
  }
  if (code === EXIT.done) sayWhatToTry(output);
  return code;
}

function sayWhatToTry(output: Output): void {
  // "npm run demo" runs in a checkout, where the command need not be installed.
  const program = process.env.npm_lifecycle_event === 'demo' ? 'node bin/requorum.js' : 'requorum';
  output.say('\nWhat to try next:', 'bold');
  output.say(columns(TO_TRY.map(([command, purpose]) => [`  ${program} ${command}`, purpose])));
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
