// Agents that are only an SSH server each. They answer as the lab's one real agent does, under a name of their own.
import { once } from 'node:events';
import { createServer } from 'node:net';
import ssh2 from 'ssh2';
import { parseRecords } from '../../dist/core/host/records.js';
import { waitFor } from '../../dist/lab/index.js';
import { LOADER, scriptText, START_OF_OUTPUT } from '../../dist/remote/scripts.js';

const record = (name, text) => `@${name}\n${Buffer.from(text).toString('base64')}\n`;

const isOf = (script, input) => input.endsWith(`${scriptText(script)}\n\n`);

/** `onRestart` gets an agent's name. */
export async function simulateAgents(model, count, onRestart) {
  const key = ssh2.utils.generateKeyPairSync('ecdsa', { bits: 256 });
  const observations = new Map();

  // The answer is kept, so it must not come from the middle of the model's own restart.
  const observeModel = (input) =>
    waitFor('the model agent', async () => {
      const output = (await model.sh(`sh -c '${LOADER}'`, { input })).stdout.replace(START_OF_OUTPUT, '');
      return /^ActiveState=active$/m.test(parseRecords(output).get('units')) && output;
    });

  async function answer(agent, input) {
    const valueOf = (name) => new RegExp(`^${name}=(.*)$`, 'm').exec(input)[1];
    const is = (script) => isOf(script, input);
    if (is('observe')) {
      if (!observations.has(input)) observations.set(input, observeModel(input));
      const output = await observations.get(input);
      const own = record('hostname', agent.name) + record('receipts', agent.receipts.join('\n'));
      // Of two records with one name, the later counts.
      return output + own;
    }
    // Asked for when a check fails.
    if (is('logs')) return '';
    const step = valueOf('step');
    if (is('verified')) return (agent.receipts.push(`${step}/verified`), record('answer', 'recorded'));
    if (valueOf('action') !== 'restart-service') throw new Error('No such script is simulated');
    agent.receipts.push(`${step}/begun`, `${step}/done`);
    await onRestart(agent.name);
    return record('answer', 'done');
  }

  function serve(agent, stream) {
    let input = '';
    stream.write(START_OF_OUTPUT);
    stream.on('data', async (chunk) => {
      input += chunk;
      // A job's input has a script of its own, and the wrapper's comes last.
      if (!['observe', 'logs', 'verified', 'wrapper'].some((name) => isOf(name, input))) return;
      const [line, endMark] = /^end_mark=(.*)\n/m.exec(input);
      stream.write((await answer(agent, input.replace(line, ''))) + endMark);
      stream.exit(0);
      stream.end();
    });
  }

  const agents = Array.from({ length: count }, async (_, n) => {
    const agent = { name: `agent-${n}`, receipts: [] };
    const ssh = new ssh2.Server({ hostKeys: [key.private] }, (client) =>
      client
        .on('error', () => undefined)
        .on('authentication', (attempt) => attempt.accept())
        .on('session', (open) => open().on('exec', (accept) => serve(agent, accept()))),
    );
    const server = createServer({ noDelay: true }, (socket) => ssh.injectSocket(socket));
    await once(server.listen(0, '127.0.0.1').unref(), 'listening');
    return { name: agent.name, host: '127.0.0.1', ssh: { port: server.address().port } };
  });
  return { agents: await Promise.all(agents), knownHost: `[127.0.0.1]:* ${key.public}\n` };
}
