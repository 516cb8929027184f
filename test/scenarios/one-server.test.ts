// The command line and users' own runbooks, on the smallest cluster.
// These tests build on each other.
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { waitFor } from '../../dist/lab/index.js';
import { exists, expectFree, expectRestored, incident, out, property } from '../support/cluster.js';
import { errorCodes, finding } from '../support/operator.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'rke2', servers: 1 });

const runbook = (name: string, body: string) =>
  world.operator.write(`${name}.yaml`, `version: 1\nname: ${name}\n${body}`);

test('a restore waits for approval, outlives its terminal, and needs no killall script', async () => {
  const { lab, operator } = world;
  const [host] = lab.servers;
  const event = await incident(lab, host);
  await host.sh(`rm ${host.path('/usr/local/bin/rke2-killall.sh')}`);
  const pid = await property(host, 'MainPID');

  const started = await operator.cli(
    'run',
    'restore-snapshot',
    '-c',
    lab.clusterFile,
    '--set',
    'snapshot=before:2100-01-01T00:00Z',
  );
  const id = /^Run (\S+)/m.exec(started.stdout)![1];
  expect(started.code).toBe(3);
  expect(started.stderr).toContain('Starting Temporal and a worker in the background');
  expect(started.stdout).toContain(`Next: requorum approve ${id} --confirm lab`);
  expect(statSync(operator.home).mode & 0o777).toBe(0o700);

  const status = await operator.cli('status', '-c', 'lab', '--json');
  expect([status.code, status.json.id, status.json.state]).toEqual([3, id, 'awaiting-approval']);
  expect((await operator.cli('approve', id, '--confirm', 'prod')).code).toBe(2);
  expect(await property(host, 'MainPID')).toBe(pid);

  const approving = operator.start('approve', id, '--confirm', 'lab', '--by', 'alice', '--reason', 'a drill');
  await waitFor('the stop', () => /^ok +stop/m.test(approving.printed.stdout));
  approving.child.kill('SIGINT');
  expect((await approving.done).stderr).toContain('The run goes on');

  const watched = await operator.cli('watch', id, '--json');
  expect(watched.code, watched.text).toBe(0);
  await expectRestored(lab, event);
  expect(watched.json.messages).toMatchObject([{ command: 'approve', by: 'alice', reason: 'a drill' }]);
  const { results } = watched.json.steps.find((step) => step.id === 'verify').check;
  expect(results.find(({ condition }) => condition === 'data: identical').state).toBe('not-applicable');
});

test("a user's own runbook runs its shell and http steps, with values as text and secrets unrecorded", async () => {
  const { lab, operator } = world;
  const [host] = lab.servers;
  const requests: unknown[] = [];
  const server = createServer(async (request, response) => {
    requests.push({
      method: request.method,
      key: request.headers.authorization,
      body: JSON.parse(await text(request)),
    });
    response.writeHead(requests.length < 2 ? 503 : 204).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const path = runbook(
    'greet',
    `inputs: { text: { type: string }, loud: { type: boolean, default: false } }
steps:
  - id: write
    uses: shell
    nodes: servers
    with: { run: 'printf %s "$TEXT/$KEY" > "$REQUORUM_DATA_DIR/greeting"', env: { TEXT: $inputs.text, KEY: { env: HOOK_KEY } } }
    expect: { etcd: healthy }
  - { id: shout, uses: shell, when: $inputs.loud, with: { run: 'touch "$REQUORUM_DATA_DIR/shouted"' } }
  - id: tell
    uses: http
    with: { url: 'http://127.0.0.1:${server.address().port}/', method: PUT, headers: { authorization: { env: HOOK_KEY } }, body: { text: $inputs.text } }
`,
  );
  const awkward = `-n $(touch x) 'a' "b" \\n\n%s`;
  const servicePid = operator.service().service.pid;
  operator.env.HOOK_KEY = 'hook-key-4711';

  const result = await operator.cli('run', path, '-c', 'lab', '--set', `text=${awkward}`, '--json');

  expect(result.code, result.text).toBe(0);
  expect(operator.service().service.pid, 'restarted for the new secret').not.toBe(servicePid);
  expect((await host.readFile(`${host.dataDir}/greeting`)).toString()).toBe(`${awkward}/hook-key-4711`);
  expect(await exists(host, `${host.dataDir}/shouted`)).toBe(false);
  expect(requests).toEqual(Array(2).fill({ method: 'PUT', key: 'hook-key-4711', body: { text: awkward } }));
  await host.sh(`! grep -r hook-key-4711 ${host.path('/var/lib/requorum')} ${operator.home}`);
  expect((await operator.cli('runbooks')).stdout).toMatch(/^greet\b[^]*^restore-snapshot +Roll/m);
});

test('a failed shell step blocks the run, runs again only when a person resumes, and ignores edits to its file', async () => {
  const { lab, operator } = world;
  const [host] = lab.servers;
  const script =
    'cd "$REQUORUM_DATA_DIR"; echo try >>tries; test -e mended || { echo "Error: no $(cat server/token)"; exit 7; }';
  const path = runbook('flaky', `steps:\n  - id: try\n    uses: shell\n    with:\n      run: |\n        ${script}\n`);

  const blocked = await operator.cli('run', path, '-c', 'lab', '--json');
  expect([blocked.code, blocked.json.state]).toEqual([3, 'blocked']);
  expect(finding(blocked, 'step-failed')).toMatchObject({
    node: 'cp-1',
    message: 'try exited with status 7',
    evidence: ['Error: no [secret]'],
  });
  expect(await out(host, `cat ${host.dataDir}/tries`)).toBe('try');

  operator.write('flaky.yaml', 'no longer a runbook');
  await host.sh(`touch ${host.dataDir}/mended`);
  expect((await operator.cli('resume', blocked.json.id)).code).toBe(0);
  expect(await out(host, `cat ${host.dataDir}/tries`)).toBe('try\ntry');
  await expectFree([host]);
});

test('an approval that nobody gives ends as refused, and frees the claim and the staged snapshot', async () => {
  const { lab, operator } = world;
  const path = runbook(
    'hasty',
    'steps:\n  - { id: stage, uses: stage-snapshot, with: { snapshot: latest } }\n  - { id: ask, uses: approval, timeout: 1s }\n',
  );

  const { json } = await operator.cli('run', path, '-c', 'lab', '--detach', '--json');
  await waitFor('the refusal', async () => (await operator.status(json.id)).endedAt);

  const status = await operator.cli('status', json.id, '--json');
  expect([status.code, errorCodes(status), status.json.steps[0].state]).toEqual([4, ['approval-timeout'], 'done']);
  await expectFree(lab.servers);
  expect(await out(lab.servers[0], `ls ${lab.servers[0].dataDir}/server/requorum-staged`)).toBe('');
});

test('after a step that has changed something, an approval that nobody gives ends as failed', async () => {
  const { lab, operator } = world;
  const path = runbook(
    'late',
    'steps:\n  - { id: act, uses: shell, with: { run: "true" } }\n  - { id: ask, uses: approval, timeout: 1s }\n',
  );

  const { json } = await operator.cli('run', path, '-c', 'lab', '--detach', '--json');
  await waitFor('the end', async () => (await operator.status(json.id)).endedAt);

  const status = await operator.cli('status', json.id, '--json');
  expect([status.code, status.json.state, errorCodes(status)]).toEqual([1, 'failed', ['approval-timeout']]);
  await expectFree(lab.servers);
});

test('bad usage exits 2 and starts no run', async () => {
  const { operator } = world;
  const count = async () => (await operator.cli('runs', '--json')).json.runs.length;
  const before = await count();
  const unsafe = runbook('unsafe', 'steps:\n  - { id: join, uses: rejoin, nodes: peers }\n');
  const cases = [
    [['run', 'restore-snapshot', '-c', 'lab'], 'input "snapshot" is required'],
    [['run', 'restore-snapshto', '-c', 'lab'], 'Did you mean "restore-snapshot"?'],
    [
      ['run', 'restore-snapshot', '-c', 'lab', '--set', 'snapshot=latest', '--set', 'seed=cp-9'],
      'not in the cluster file',
    ],
    [['run', unsafe, '-c', 'lab'], `${unsafe}:4: step "join"`],
    [['validate', unsafe], `${unsafe}:4: step "join"`],
    [['run', 'restore-snapshot'], "required option '-c"],
  ] as const;
  for (const [args, message] of cases)
    expect(await operator.cli(...args)).toMatchObject({ code: 2, text: expect.stringContaining(message) });
  expect(await count()).toBe(before);
});
