import assert from 'node:assert';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { parse, stringify } from 'yaml';
import { Fault, messageOf } from '../../core/finding.js';
import { runCommand } from '../../core/run/command.js';
import { columns } from '../../core/text.js';
import { startLab, type Lab } from '../../lab/index.js';
import { stopService } from '../../worker/embedded.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { showHistory } from './history.js';
import { start as startRecording } from './recording.js';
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
      'This demo deletes data in a practice cluster on this machine, and restores it to the moment before. It needs no root.',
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

  const cluster = `${lab.dir}/recorded.yaml`;
  const more = { token: lab.offTheServers().token, recording: { store: './recording' } };
  writeFileSync(cluster, stringify({ ...(parse(readFileSync(lab.clusterFile, 'utf8')) as object), ...more }));
  output.say('\n2. requorum recording start -c cluster.yaml', 'bold');
  await startRecording(output, { cluster });

  output.say('\n3. Writing some data and changing it. No snapshot is saved.', 'bold');
  await first.kubectl('create', 'configmap', 'orders', '--from-literal=count=1041');
  await first.kubectl('patch', 'configmap', 'orders', '--patch', '{"data": {"count": "1042"}}');
  const before = await showOrders();

  output.say('\n4. Deleting it by mistake.', 'bold');
  await first.kubectl('delete', 'configmap', 'orders');
  await showOrders();

  output.say('\n5. requorum history configmap/default/orders -c cluster.yaml', 'bold');
  const { changes } = await showHistory(output, 'configmap/default/orders', { cluster });
  const snapshot = changes.find(({ type }) => type === 'deleted')?.before;
  if (!snapshot) throw Fault.of('not-recorded', 'the recording does not have the deletion', 'Run the demo again.');

  output.say(`\n6. ${runCommand('restore-snapshot', 'cluster.yaml', { snapshot })} --yes`, 'bold');
  const code = await run(output, 'restore-snapshot', {
    cluster,
    set: [`snapshot=${snapshot}`],
    yes: true,
    by: 'the demo',
  });
  if (code !== EXIT.done) return code;

  output.say("\n7. Asking each server's own API.", 'bold');
  const isBack = (await showOrders()).join() === before.join();
  output.say(isBack ? 'The data is back.' : 'The data is not back.', isBack ? 'green' : 'red');
  return isBack ? EXIT.done : EXIT.failed;
}
