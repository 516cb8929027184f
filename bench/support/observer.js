// Times an outage from outside. It does not know who is restoring.
import { existsSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { waitFor } from '../../dist/lab/index.js';

const OFTEN = { everyMs: 100, timeoutMs: 600_000 };

/** Begins to watch a healthy cluster. `times` are seconds from the first stop. */
export async function watchOutage({ servers }) {
  const [first] = servers;
  const [ca, cert, key] = await Promise.all(
    ['server-ca.crt', 'client-admin.crt', 'client-admin.key'].map((name) =>
      first.readFile(`${first.dataDir}/server/tls/${name}`),
    ),
  );
  const agent = new Agent({ ca, cert, key, keepAlive: true, servername: 'localhost' });
  const takesWrite = ({ address }) =>
    new Promise((resolve) => {
      const url = `https://${address}:6443/api/v1/namespaces/default/configmaps`;
      const options = { agent, method: 'POST', signal: AbortSignal.timeout(1000) };
      request(url, options, (response) => resolve(response.resume().statusCode === 201))
        .on('error', () => resolve(false))
        .end(JSON.stringify({ metadata: { generateName: 'observer-' } }));
    });
  const writes = () => Promise.all(servers.map(takesWrite));
  const seesOnlyVoters = async (host) => {
    const members = await host.members();
    return members.length === servers.length && !members.some(({ isLearner }) => isLearner);
  };
  if (!(await writes()).every(Boolean)) throw new Error('The observer cannot write to every server');
  const pids = await Promise.all(
    servers.map(async (host) => (await host.sh(`systemctl show ${host.unit} -p MainPID --value`)).stdout.trim()),
  );

  async function follow() {
    await waitFor('a stop', () => pids.some((pid) => !existsSync(`/proc/${pid}/fd/1`)), { ...OFTEN, everyMs: 10 });
    const stopped = performance.now();
    const until = (what, holds) => waitFor(what, holds, OFTEN).then(() => (performance.now() - stopped) / 1000);
    // RKE2's API servers outlive its service.
    await until('the outage', async () => !(await writes()).some(Boolean));
    const api = await until('a write', () => takesWrite(first));
    for (const host of servers) await until(`a write to ${host.name}`, () => takesWrite(host));
    const redundant = await until('voters', async () =>
      (await Promise.all(servers.map(seesOnlyVoters))).every(Boolean),
    );
    return { api, redundant };
  }
  return { times: follow().finally(() => agent.destroy()) };
}
