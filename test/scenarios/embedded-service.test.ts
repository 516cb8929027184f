// The Temporal server and worker that commands start for themselves.
// These tests build on each other.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { Client, Connection } from '@temporalio/client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { OPEN_RUNS } from '../../dist/core/run/temporal.js';
import { waitFor } from '../../dist/lab/index.js';
import { spawnTied } from '../../dist/lab/processes.js';
import { environmentOf, identify, isAlive } from '../../dist/worker/processes.js';
import { temporalProgram } from '../../dist/worker/temporal-program.js';
import { expectFree, out } from '../support/cluster.js';
import { freePorts } from '../support/etcd.js';
import { BIN, errorCodes, Operator } from '../support/operator.js';
import { useLab } from '../support/suite.js';

function laptop(env: Record<string, string> = {}) {
  const operator = new Operator(env);
  onTestFinished(() => operator.stop());
  return operator;
}

const modeOf = (path: string) => statSync(path).mode & 0o7777;

/** Entries of /proc come and go. */
function orNothing(read: () => string) {
  try {
    return read();
  } catch {
    return '';
  }
}

/** The Temporal servers that use this operator's database, according to the process table. */
const serversOf = ({ home }: Operator) =>
  readdirSync('/proc')
    .filter((pid) => /^\d+$/.test(pid))
    .filter((pid) => orNothing(() => readFileSync(`/proc/${pid}/cmdline`, 'utf8')).includes(`${home}/temporal/`));

const IPV6_LOOPBACK = '00000000000000000000000001000000';

/** On the machine's own network, and in the kernel's notation, in which 127.0.0.1 is 0100007F. */
function listeningAddresses(pid: number) {
  const links = readdirSync(`/proc/${pid}/fd`).map((fd) => orNothing(() => readlinkSync(`/proc/${pid}/fd/${fd}`)));
  return ['/proc/net/tcp', '/proc/net/tcp6']
    .filter(existsSync)
    .flatMap((table) => readFileSync(table, 'utf8').split('\n'))
    .map((row) => row.trim().split(/\s+/))
    .filter((cells) => cells[3] === '0A' && links.includes(`socket:[${cells[9]}]`))
    .map((cells) => cells[1]!.split(':')[0]);
}

test('commands that race start one service, on loopback, and "serve --stop" ends it', async () => {
  const operator = laptop();

  const results = await Promise.all([1, 2, 3].map(() => operator.cli('runs', '--json')));

  for (const result of results) expect(result.json, result.text).toEqual({ runs: [] });
  const { number, service, temporal, relay } = operator.service();
  expect([number, serversOf(operator)]).toEqual([1, [String(temporal.pid)]]);
  expect([temporal, relay].map(({ pid }) => listeningAddresses(pid))).toEqual([[], ['0100007F']]);
  expect(listeningAddresses(service.pid).filter((address) => address !== IPV6_LOOPBACK)).toEqual(['0100007F']);
  expect(await operator.cli('serve')).toMatchObject({ code: 1, stderr: expect.stringContaining('already running') });

  expect((await operator.cli('serve', '--stop')).stdout).toContain('Stopped');
  expect([isAlive(service), isAlive(relay), serversOf(operator)]).toEqual([false, false, []]);
});

test('callers that race to restart it for one new SSH agent restart it once', async () => {
  const operator = laptop();
  await operator.cli('runs');
  const env = { ...operator.env, SSH_AUTH_SOCK: `${operator.dir}/agent` };
  const script = `import { ensureService } from '${new URL('../../dist/worker/embedded.js', import.meta.url)}';
    await ensureService(['SSH_AUTH_SOCK'], () => undefined, async () => []);`;
  const call = () => spawn(process.execPath, ['--input-type=module', '-e', script], { env, stdio: 'inherit' });

  const exits = await Promise.all([1, 2, 3].map(() => once(call(), 'exit')));

  expect(exits.map(([code]) => code)).toEqual([0, 0, 0]);
  expect([operator.service().number, serversOf(operator).length]).toEqual([2, 1]);
});

test('its home is closed to other users, and closed again if it has been opened', async () => {
  const operator = laptop();
  mkdirSync(operator.home, { mode: 0o755 });

  await operator.cli('runs');
  expect(modeOf(operator.home)).toBe(0o700);

  chmodSync(operator.home, 0o755);
  await operator.cli('runs');
  expect([modeOf(operator.home), operator.service().number]).toEqual([0o700, 1]);
});

test('a home that is shared like /tmp, a bad REQUORUM_IDLE and a missing folder are refused', async () => {
  const operator = laptop({ REQUORUM_IDLE: 'soon' });
  const refusal = (words: string) => ({ code: 2, stderr: expect.stringContaining(words) });
  expect(await operator.cli('runs')).toMatchObject(refusal('REQUORUM_IDLE: "soon" is not a duration'));
  expect(await operator.cli('serve', '--clusters', 'lost')).toMatchObject(refusal('--clusters lost is not a folder'));

  chmodSync(operator.home, 0o1777);
  expect(await operator.cli('runs')).toMatchObject(refusal('Set REQUORUM_HOME'));
  expect([modeOf(operator.home), readdirSync(operator.home)]).toEqual([0o1777, []]);
});

test('a service in the foreground takes its Temporal server along when its terminal closes', async () => {
  const operator = laptop();
  const service = operator.start('serve', '--idle', '1h');
  await waitFor('the service', () => service.printed.stdout.includes('The Temporal UI is at'));
  expect(operator.service().automatic, 'whether a command may restart it').toBe(false);

  service.child.kill('SIGHUP');

  expect([(await service.done).code, serversOf(operator)]).toEqual([0, []]);
});

test('a killed service takes its server and its relay along', async () => {
  const operator = laptop();
  await operator.cli('runs');
  const { service, temporal, relay } = operator.service();

  process.kill(service.pid, 'SIGKILL');

  await expect.poll(() => [temporal, relay].filter(isAlive), { timeout: 30_000 }).toEqual([]);
});

test('where no namespace can be made, it does not start, and commands that need no Temporal work', async () => {
  const operator = laptop();
  mkdirSync(`${operator.dir}/bin`);
  const refuses = '#!/bin/sh\necho "unshare: unshare failed: Operation not permitted" >&2; exit 1\n';
  chmodSync(operator.write('bin/unshare', refuses), 0o755);
  operator.env.PATH = `${operator.dir}/bin:${process.env.PATH}`;

  for (const command of ['runs', 'serve']) {
    const { code, text } = await operator.cli(command);
    expect([code, text]).toEqual([1, expect.stringMatching(/no-private-network.*not permitted.*TEMPORAL_ADDRESS/s)]);
  }
  expect(serversOf(operator)).toEqual([]);
  expect((await operator.cli('validate', operator.write('c.yaml', 'name: c\nservers: [a]\n'))).code).toBe(0);
});

test('an open service of the earlier release is replaced by one with its workflows and its variables', async () => {
  const operator = laptop();
  for (const folder of ['service', 'temporal']) mkdirSync(`${operator.home}/${folder}`, { recursive: true });
  const [grpc, ui] = await freePorts(2);
  const server = spawnTied(
    await temporalProgram(console.error),
    [
      ...['server', 'start-dev', '--headless', '--ip=127.0.0.1', `--port=${grpc}`],
      ...['--db-filename', `${operator.home}/temporal/state.db`],
      ...['--dynamic-config-value', 'frontend.enableServerVersionCheck=false'],
      ...['Cluster', 'State'].flatMap((name) => ['--search-attribute', `Requorum${name}=Keyword`]),
    ],
    { env: { HOME: operator.dir, PATH: process.env.PATH }, stdio: 'ignore' },
  );
  const worker = spawnTied('sleep', ['600'], { env: { ...operator.env, KEY: 'kept' }, stdio: 'ignore' });
  onTestFinished(() => [server, worker].forEach((child) => child.kill('SIGKILL')));
  const open = await waitFor('the server', () => Connection.connect({ address: `127.0.0.1:${grpc}` }));
  const { workflow } = new Client({ connection: open });
  await waitFor('its namespace', () => workflow.start('open', { workflowId: 'open', taskQueue: 'elsewhere' }));
  await open.close();
  const [service, temporal] = [identify(worker.pid!)!, identify(server.pid!)!];
  const record = {
    version: 1,
    number: 1,
    service,
    temporal,
    ports: { grpc, ui },
    ready: true,
    salt: '',
    environment: {},
  };

  operator.write('home/service/1.json', JSON.stringify({ ...record, automatic: false }));
  expect((await operator.cli('runs')).text).toMatch(/service-outdated.*requorum serve --stop/s);
  operator.write('home/service/1.json', JSON.stringify({ ...record, automatic: true }));
  const { code, text } = await operator.cli('runs');

  expect([code, [service, temporal].filter(isAlive)], text).toEqual([0, []]);
  expect((await operator.temporal().workflow.getHandle('open').describe()).status.name).toBe('RUNNING');
  expect(environmentOf(operator.service().service).KEY).toBe('kept');
});

test('a schedule keeps its secret from other shells', async () => {
  const operator = laptop({ HOOK: 'http://127.0.0.1:1/first' });
  const cluster = (name: string, more = {}) =>
    operator.write(
      `${name}.yaml`,
      JSON.stringify({ name, ssh: { identityFile: 'absent' }, servers: ['127.0.0.1'], ...more }),
    );
  const prod = cluster('prod', {
    notify: { url: { env: 'HOOK' } },
    schedules: [{ runbook: 'drill', cron: '0 3 1 1 *' }],
  });
  const apply = (file: string) => operator.cli('schedules', 'apply', '-c', file, '--json');

  const applied = await apply(prod);
  expect(applied.json).toMatchObject({ schedules: [{ change: 'created' }] });
  expect(applied.text).toMatch(/keep HOOK in \S+schedule-secrets\.json/);
  await waitFor(
    'the list',
    async () => (await operator.temporal().schedule.list()[Symbol.asyncIterator]().next()).value,
  );

  Object.assign(operator.env, { HOOK: undefined, TOKEN: 'second' });
  expect(errorCodes(await apply(prod))).toEqual(['secret-missing']);
  expect(errorCodes(await operator.cli('run', 'drill', '-c', prod, '--json'))).toEqual(['variables-in-use']);
  expect((await apply(cluster('staging', { token: { env: 'TOKEN' } }))).stderr).toContain('so that it has your TOKEN');
  expect(environmentOf(operator.service().service)).toMatchObject({
    HOOK: 'http://127.0.0.1:1/first',
    TOKEN: 'second',
  });
});

describe('with a run', () => {
  const world = useLab({ distro: 'k3s', servers: 1 });
  let runbooks = 0;

  /** A step that notes its start and $KEY on the host, and then waits until the test lets it go. */
  function gated(operator: Operator) {
    const [host] = world.lab.servers;
    const name = `gated-${++runbooks}`;
    const file = `${host.dataDir}/${name}`;
    const run = `echo "$KEY" >>${file}; until test -e ${file}.go; do sleep 0.1; done`;
    const step = `{ id: wait, uses: shell, with: { run: '${run}', env: { KEY: { env: KEY } } } }`;
    const path = operator.write(`${name}.yaml`, `version: 1\nname: ${name}\nsteps: [${step}]\n`);
    const starts = () => out(host, `cat ${file}`);
    return {
      args: ['run', path, '-c', world.lab.clusterFile, '--json'],
      starts,
      started: () => waitFor('the step', starts),
      release: () => host.sh(`touch ${file}.go`),
    };
  }

  test('it stays while a run is open, ends itself when idle, and remembers the run', async () => {
    const operator = laptop({ KEY: 'first-key', REQUORUM_IDLE: '3s' });
    const step = gated(operator);
    const { json } = await operator.cli(...step.args, '--detach');
    const { number, service } = operator.service();
    await step.started();

    // With no caller, only the service's own look at the open runs can touch its record.
    const touched = () => statSync(`${operator.home}/service/${number}.json`).mtimeMs;
    const left = touched();
    await waitFor('twice the idle limit', () => touched() > left + 6000 || !isAlive(service));
    expect(isAlive(service)).toBe(true);

    await step.release();
    await waitFor('the service to end', () => !isAlive(service), { timeoutMs: 30_000 });
    expect(serversOf(operator)).toEqual([]);
    await expectFree(world.lab.servers);
    expect(await operator.status(json.id)).toMatchObject({ state: 'succeeded' });
  });

  test('Ctrl-C in the terminal that started it stops neither the service nor the run', async () => {
    const operator = laptop({ KEY: 'first-key' });
    const step = gated(operator);
    // A terminal signals the whole process group.
    const command = spawn(process.execPath, [BIN, ...step.args], {
      env: operator.env,
      detached: true,
      stdio: 'ignore',
    });
    await step.started();
    const { service } = operator.service();

    process.kill(-command.pid!, 'SIGINT');
    expect((await once(command, 'exit'))[0]).toBe(130);
    await step.release();

    await waitFor('the claim to be freed', () => expectFree(world.lab.servers).then(() => true));
    expect(await operator.cli('watch', '--json')).toMatchObject({ code: 0, json: { state: 'succeeded' } });
    expect(operator.service().service).toEqual(service);
  });

  test("it is restarted when a later caller's secret differs, and only then", async () => {
    const operator = laptop();
    const runWith = async (key: string) => {
      operator.env.KEY = key;
      const step = gated(operator);
      await step.release();
      const result = await operator.cli(...step.args);
      expect([result.code, await step.starts()], result.text).toEqual([0, key]);
      return { number: operator.service().number, said: /Restarting .*/.exec(result.stderr)?.[0] };
    };

    expect(await runWith('first-key')).toEqual({ number: 1 });
    operator.env.UNRELATED = 'changed';
    expect(await runWith('first-key')).toEqual({ number: 1 });
    expect(await runWith('second-key')).toEqual({ number: 2, said: expect.stringContaining('your KEY') });
    expect(JSON.stringify(operator.service()) + operator.transcript).not.toContain('second-key');
  });

  test('a secret that the caller has unset does not reach the next run, and is not taken from an open one', async () => {
    const operator = laptop({ KEY: 'first-key' });
    const [first, second] = [gated(operator), gated(operator)];
    const { json } = await operator.cli(...first.args, '--detach');
    await first.started();
    await second.release();
    operator.env.KEY = undefined;

    expect((await operator.status(json.id)).state).toBe('running');
    expect(errorCodes(await operator.cli(...second.args))).toEqual(['variables-in-use']);
    expect(operator.service().number).toBe(1);

    await first.release();
    expect((await operator.cli('watch', json.id)).code).toBe(0);
    await waitFor('the list', async () => !(await operator.temporal().workflow.count(OPEN_RUNS)).count);
    const next = await operator.cli(...second.args);
    expect(errorCodes(next), next.text).toEqual(['secret-missing']);
    await expect(second.starts()).rejects.toThrow();
    if (next.json.state === 'blocked') await operator.cli('abort', next.json.id);
  });

  test.each([[['service']], [['temporal']], [['relay']], [['temporal', 'service']]])(
    'after SIGKILL of %j it comes back on the same ports, and the step is not repeated',
    async (victims) => {
      const operator = laptop({ KEY: 'first-key' });
      const step = gated(operator);
      const { json } = await operator.cli(...step.args, '--detach');
      await step.started();
      const before = operator.service();

      for (const victim of victims) process.kill(before[victim].pid, 'SIGKILL');
      const status = await operator.cli('status', json.id, '--json');
      expect(status.json, status.text).toMatchObject({ id: json.id, state: 'running', url: json.url });
      await step.release();

      const watched = await operator.cli('watch', json.id, '--json');
      expect([watched.code, await step.starts()], watched.text).toEqual([0, 'first-key']);
      expect(serversOf(operator)).toEqual([String(operator.service().temporal.pid)]);
      await expectFree(world.lab.servers);
    },
  );
});
