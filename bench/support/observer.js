// Times an outage from outside. It does not know who is restoring.
import { readFileSync } from 'node:fs';
import { waitFor } from '../../dist/lab/index.js';

const WATCHER = readFileSync(new URL('api-watcher.js', import.meta.url), 'utf8');
const LONG = { timeoutMs: 900_000 };

const folderOn = (host) => host.path('/opt/bench');
const said = async (host, script) => (await host.sh(script)).stdout.trim();

/** Has the distribution's program and its killall script note when they run, whoever calls them. */
export async function installClocks({ servers, distro }) {
  for (const host of servers) {
    const folder = folderOn(host);
    const note = (event) => `echo "${event} $(date +%s.%N)" >>${folder}/events`;
    const timed = (event, name) =>
      `${note(event)}; ${folder}/${name} "$@"; status=$?; ${note(`${event}-over`)}; exit $status`;
    const shims = {
      [distro]: `case $* in *--cluster-reset*) ${timed('reset', distro)} ;; server*) ${note('start')} ;; esac; exec ${folder}/${distro} "$@"`,
      [`${distro}-killall.sh`]: timed('killall', `${distro}-killall.sh`),
    };
    for (const [name, script] of Object.entries(shims)) {
      const path = `${host.binDir}/${name}`;
      await host.sh(`mkdir -p ${folder} && mv ${path} ${folder}/ && cat >${path} && chmod 755 ${path}`, {
        input: `#!/bin/sh\n${script}\n`,
      });
    }
  }
}

/** When each event first happened on a host. */
async function eventsOn(host) {
  const lines = (await said(host, `cat ${folderOn(host)}/events`)).split('\n').map((line) => line.split(' '));
  return Object.fromEntries(lines.reverse().map(([event, at]) => [event, Number(at)]));
}

/** Begins to watch a healthy cluster, whose first server is to be the seed. `times` are in seconds. */
export async function watchOutage({ servers, distro }) {
  const [seed] = servers;
  const ready = `${folderOn(seed)}/watching`;
  const pids = await Promise.all(
    servers.map((host) => {
      const folder = folderOn(host);
      return said(
        host,
        `rm -f ${folder}/watching*; : >${folder}/events; systemctl show ${host.unit} -p MainPID --value`,
      );
    }),
  );
  const stops = servers.map((host, at) => said(host, `tail --pid=${pids[at]} -s 0.01 -f /dev/null; date +%s.%N`));
  const { node } = JSON.parse(await seed.readFile(seed.path('/etc/lab/profile.json'))).programs;
  const args = [ready, pids[0], `${seed.dataDir}/server/tls`, ...servers.map(({ address }) => address)];
  const watcher = seed.sh(`${node} --input-type=module - ${args.join(' ')}`, { input: WATCHER });
  await Promise.race([watcher, waitFor('the observer', () => seed.sh(`test -e ${ready}`))]);

  const seesOnlyVoters = async (host) => {
    const members = await host.members();
    return members.length === servers.length && !members.some(({ isLearner }) => isLearner);
  };
  async function follow() {
    const back = Number((await watcher).stdout);
    await waitFor('voters', async () => (await Promise.all(servers.map(seesOnlyVoters))).every(Boolean), LONG);
    const redundant = Date.now() / 1000;
    const stopped = Math.min(...(await Promise.all(stops)).map(Number));
    const events = await Promise.all(servers.map(eventsOn));
    const [{ reset, 'reset-over': resetOver, start }] = events;
    // A later run of the script is one that the procedure does not ask for.
    const killall = Math.max(...events.map((one) => (one.killall < reset ? one['killall-over'] - one.killall : 0)));
    // RKE2 writes this once etcd answers. K3s leaves no such trace, so its whole start counts as a wait.
    const manifest = `${seed.dataDir}/agent/pod-manifests/kube-apiserver.yaml`;
    const hasEtcd = distro === 'rke2' ? Number(await said(seed, `date -r ${manifest} +%s.%N`)) : back;
    return {
      ...{ api: back - stopped, redundant: redundant - stopped, killall, apiServer: back - hasEtcd },
      waits: resetOver - reset + (hasEtcd - start),
      own: start - stopped - killall - (resetOver - reset),
    };
  }
  return {
    times: follow(),
    apiBack: () => waitFor('the API', () => seed.sh(`test -e ${ready}.back`), { ...LONG, everyMs: 1000 }),
  };
}
