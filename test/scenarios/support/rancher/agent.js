// A stand-in for rancher-system-agent: agent.js CONNECTION_FILE. It reads that file once, as the real one does.
import { Buffer } from 'node:buffer';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { dirname } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const { namespace, secretName, kubeConfig } = JSON.parse(readFileSync(process.argv[2], 'utf8'));
const field = (name) => new RegExp(`${name}: (\\S+)`).exec(kubeConfig)[1];
const agent = new Agent({ ca: Buffer.from(field('certificate-authority-data'), 'base64'), keepAlive: true });
const log = (level, message) => console.log(`time="${new Date().toISOString()}" level=${level} msg="${message}"`);

async function call(method, path, body) {
  const headers = { authorization: `Bearer ${field('token')}`, 'content-type': 'application/json' };
  const sent = request(field('server') + path, { method, headers, agent });
  const [response] = await once(sent.end(body && JSON.stringify(body)), 'response');
  const answer = await text(response);
  if (response.statusCode === 401) throw new Error('the server has asked for the client to provide credentials');
  if (response.statusCode !== 200) throw new Error(`the server answered ${response.statusCode}`);
  return JSON.parse(answer);
}

await call('GET', '/version').catch(({ message }) => {
  log('fatal', `error while connecting to Kubernetes cluster: ${message}`);
  process.exit(1);
});

const path = `/api/v1/namespaces/${namespace}/secrets/${secretName}`;
for (let hasRun = false; ; await sleep(700)) {
  try {
    const secret = await call('GET', path);
    const plan = Buffer.from(secret.data.plan, 'base64');
    const checksum = Buffer.from(createHash('sha256').update(plan).digest('hex')).toString('base64');
    if (hasRun && secret.data['applied-checksum'] === checksum) continue;
    // Long enough for a second node that is repaired too soon to show.
    await sleep(1000);
    writeFileSync(`${dirname(process.argv[2])}/applied`, plan);
    await call('PUT', path, { ...secret, data: { ...secret.data, 'applied-checksum': checksum } });
    log('info', `[K8s] updated plan secret ${namespace}/${secretName} with feedback`);
    hasRun = true;
  } catch ({ message }) {
    console.log(`W0301 10:00:00.000000 ${process.pid} reflector.go:324] failed to list *v1.Secret: ${message}`);
  }
}
