// The way of docs/operating.md, on a machine host that is not one of the cluster's.
// This takes as long as a whole sample.
import { execFile } from 'node:child_process';
import { copyFileSync, lstatSync, mkdirSync, readFileSync, renameSync, symlinkSync } from 'node:fs';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { startLab, waitFor, type Lab, type LabHost } from '../../dist/lab/index.js';
import { temporalProgram } from '../../dist/worker/temporal-program.js';
import { lacksMachineLab, out } from '../support/cluster.js';
import { Operator } from '../support/operator.js';

const CHECKOUT = new URL('../..', import.meta.url).href.replace(/\/$/, '');
const WEBHOOK = `require('http').createServer((request, response) => {
  request.on('end', () => response.end()).pipe(require('fs').createWriteStream('/run/heard-' + Date.now()));
}).listen(8080)`;
const TEMPORAL_UNIT = `[Service]
StateDirectory=temporal
Environment=HOME=/var/lib/temporal
ExecStart=/usr/local/bin/temporal server start-dev --headless --db-filename /var/lib/temporal/state.db
[Install]
WantedBy=multi-user.target
`;

const example = (heading: string) =>
  /```sh\n(.*?)```/s.exec(
    readFileSync(new URL('../../docs/operating.md', import.meta.url), 'utf8').split(heading)[1],
  )![1];

/** Hosts have no network, so npm runs out here. It installs what is committed. */
async function installFromGit(prefix: string) {
  // As in a shell, and not under "npm run".
  const env = Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_(package|lifecycle|command|config_\w*prefix)|NODE_ENV)/.test(name),
    ),
  );
  const args = ['install', '--global', '--prefix', prefix, '--prefer-offline', '--loglevel=warn', `git+${CHECKOUT}`];
  const { stdout, stderr } = await promisify(execFile)('npm', args, {
    cwd: '/',
    env: { ...env, npm_config_prefix: prefix },
  });
  expect(stdout + stderr).not.toMatch(/EBADENGINE/);
  expect(lstatSync(`${prefix}/lib/node_modules/requorum`).isDirectory()).toBe(true);
}

/** The cluster file, the SSH files and the secrets, as an administrator would bring them. */
async function bringFiles(lab: Lab, server: LabHost, box: LabHost) {
  const { ssh } = parse(readFileSync(lab.clusterFile, 'utf8'));
  const hostKey = readFileSync(ssh.knownHostsFile, 'utf8').split('\n')[0].replace(/^\S+/, server.address);
  const cluster = {
    ...{ name: 'prod', ssh: { user: ssh.user }, servers: [{ name: server.name, host: server.address }] },
    token: { env: 'TOKEN' },
    s3: { ...lab.offTheServers().s3, accessKey: { env: 'ACCESS_KEY' }, secretKey: { env: 'SECRET_KEY' } },
    notify: { url: { env: 'HOOK' } },
    schedules: [{ runbook: 'drill', cron: '@every 5s' }],
  };
  const variables = {
    ...{ TEMPORAL_ADDRESS: '127.0.0.1:7233', REQUORUM_ETCD: '/opt/lab/bin', HOOK: `http://${server.address}:8080/` },
    ...{ TOKEN: lab.token, ACCESS_KEY: lab.s3!.accessKey, SECRET_KEY: lab.s3!.secretKey },
  };
  await box.writeFile('/root/prod.yaml', stringify(cluster));
  await box.writeFile(
    '/root/worker.env',
    Object.entries(variables)
      .map((pair) => `${pair.join('=')}\n`)
      .join(''),
  );
  await box.writeFile('/root/ssh/id_ed25519', readFileSync(ssh.identityFile));
  await box.writeFile('/root/ssh/known_hosts', `${hostKey}\n`);
  await box.writeFile('/etc/systemd/system/temporal.service', TEMPORAL_UNIT);
}

test.skipIf(lacksMachineLab('the installed worker under systemd'))(
  'the package from a git URL runs under the shipped unit, and a scheduled drill passes after a reboot',
  { timeout: 600_000 },
  async () => {
    const files = new Operator();
    onTestFinished(() => files.stop());
    const starting = startLab({ distro: 'k3s', kind: 'machine', servers: 1, s3: true });
    onTestFinished(() => starting.then((lab) => lab.stop()));
    const [lab] = await Promise.all([starting, installFromGit(`${files.dir}/prefix`)]);
    const [server] = lab.servers;
    await lab.useNewServers({ count: 1, state: 'empty' });
    const [box] = lab.servers;
    await server.sh('systemd-run --unit webhook /opt/lab/bin/node -e "$(cat)"', { input: WEBHOOK });
    await bringFiles(lab, server, box);

    // Its disk may only be changed from outside while it is off.
    await box.powerOff();
    const local = `${lab.dir}/${box.name}/disk/usr/local`;
    mkdirSync(`${local}/..`, { recursive: true });
    renameSync(`${files.dir}/prefix`, local);
    symlinkSync('/opt/lab/bin/node', `${local}/bin/node`);
    copyFileSync(await temporalProgram(console.error), `${local}/bin/temporal`);
    await box.powerOn();

    const onBox = (script: string) =>
      box.sh(`set -e; cd /root; npm() { echo /usr/local/lib/node_modules; }\n${script}`).catch(async (thrown) => {
        throw new Error(`${thrown}\n${await journal()}`);
      });
    const journal = () => out(box, 'journalctl -u requorum-worker -n 40 --no-pager');
    await onBox(`systemctl enable --now temporal\n${example('## The worker as a service')}`);
    await onBox('cp -r ssh ~requorum/.ssh; chmod -R go= ~requorum/.ssh; chown -R requorum ~requorum/.ssh');
    await expect.poll(journal, { timeout: 180_000, interval: 1000 }).toContain('Clusters: prod.');
    expect((await onBox(example("### Commands on a worker's machine"))).stdout).toMatch(/created +requorum:prod:drill/);

    await box.powerOff();
    // Only a drill after the reboot can have seen this one.
    const { name } = await server.saveSnapshot({ s3: true });
    const rebooted = new Date().toISOString();
    await box.powerOn();

    const passed = await waitFor(
      'a drill that passes',
      async () => {
        const heard = await out(server, 'for file in /run/heard-*; do cat "$file"; echo; done');
        return heard
          .split('\n')
          .filter(Boolean)
          .map((line) => JSON.parse(line))
          .find(({ event }) => event === 'succeeded');
      },
      { timeoutMs: 180_000, everyMs: 1000 },
    ).catch(async (thrown) => {
      throw new Error(`${thrown}\n${await journal()}\n${await out(server, 'cat /run/heard-* || :')}`);
    });
    expect(passed).toMatchObject({ cluster: 'prod', schedule: 'requorum:prod:drill', snapshot: name });
    expect(passed.at > rebooted).toBe(true);
    expect(await out(box, 'ps -o user= -p "$(systemctl show -P MainPID requorum-worker)"')).toBe('requorum');
  },
);
