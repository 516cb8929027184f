// Runs on the first server, since a machine host's network cannot be reached from outside it, and so imports nothing of ours.
// Arguments: a file to write once it watches, the service's process id, the folder of its certificates, the servers' addresses.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';

const [readyFile, pid, tls, ...addresses] = process.argv.slice(2);
const [ca, cert, key] = ['server-ca.crt', 'client-admin.crt', 'client-admin.key'].map((name) =>
  readFileSync(`${tls}/${name}`),
);
const agent = new Agent({ ca, cert, key, keepAlive: true, servername: 'localhost' });

const takesWrite = (address) =>
  new Promise((resolve) => {
    const url = `https://${address}:6443/api/v1/namespaces/default/configmaps`;
    const options = { agent, method: 'POST', signal: AbortSignal.timeout(1000) };
    request(url, options, (response) => resolve(response.resume().statusCode === 201))
      .on('error', () => resolve(false))
      .end(JSON.stringify({ metadata: { generateName: 'observer-' } }));
  });
const writes = () => Promise.all(addresses.map(takesWrite));

const deadline = Date.now() + 900_000;
async function until(what, holds) {
  for (; !(await holds()); await sleep(100)) if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
  return Date.now() / 1000;
}

await until('a write to every server', async () => (await writes()).every(Boolean));
writeFileSync(readyFile, '');
await until('the stop', () => !existsSync(`/proc/${pid}/fd/1`));
// RKE2's API servers outlive its service.
await until('the outage', async () => !(await writes()).some(Boolean));
const first = await until('a write', () => takesWrite(addresses[0]));
writeFileSync(`${readyFile}.back`, '');
for (const address of addresses) await until(`a write to ${address}`, () => takesWrite(address));
console.log(first);
agent.destroy();
