import { readFileSync, statSync } from 'node:fs';
import { expect, test } from 'vitest';
import { breakLab, mendLab } from '../../dist/lab/index.js';
import { openBucket } from '../support/bucket.js';
import { expectData, expectFree, expectRestored, fingerprint, incident, takeDown, write } from '../support/cluster.js';
import { doctor, expectClean, keepWriting, run, takeAdvice } from '../support/doctor.js';
import { holdJob, startRestore, untilState, useLabWithBarriers } from '../support/interruptions.js';
import { errorCodes, finding } from '../support/operator.js';

const world = useLabWithBarriers({ distro: 'k3s', agents: 1, s3: true });

test('fifty looks at a healthy cluster under steady writes raise no alarm', { timeout: 600_000 }, async () => {
  const { lab } = world;
  const before = await fingerprint(lab.servers);
  const stops = lab.servers.slice(0, 2).map(keepWriting);
  try {
    for (let look = 0; look < 50; look++) expect(finding(await expectClean(world), 'not-checked')).toBeUndefined();
  } finally {
    for (const stop of stops) expect((await stop()).written.length).toBeGreaterThan(50);
  }
  expect(await fingerprint(lab.servers)).toEqual(before);
});

test('it warns of what would spoil a restore until that is mended, and shows a table', async () => {
  const { lab, operator } = world;
  const elsewhere = operator.clusterFile(lab, (cluster) => (cluster.s3 = { folder: 'empty' }));
  const first = await operator.cli('doctor', '-c', elsewhere);

  expect(first.code, first.text).toBe(0);
  expect(first.stdout).toMatch(/^cp-2 +active +(leader|follower) +cp-\d +\d+ +[\d.]+ .iB +\d+ +cp-1, cp-2, cp-3$/m);
  expect(first.stdout).toContain('warning [no-offsite-snapshot]');
  expect(first.stdout).toMatch(/warning \[nothing-to-join\] cp-1: .* no join address/);
  await lab.servers[1].saveSnapshot({ s3: true });
  expect((await expectClean(world)).json.findings.map(({ code }) => code)).toEqual(['nothing-to-join']);
});

// k3s-io/k3s#9866
test('a folder that another cluster uploads to as well is named', async () => {
  const { lab, operator } = world;
  for (const id of ['ours', 'theirs'])
    await openBucket(lab.s3!).put(`both/${id}-1767607200`, id, { 'k3s-cluster-id': id });
  const file = operator.clusterFile(lab, (cluster) => (cluster.s3 = { folder: 'both' }));

  const result = await operator.cli('doctor', '-c', file, '--json');

  expect([result.code, finding(result, 'shared-folder')?.evidence.length], result.text).toEqual([1, 2]);
});

test('a bundle has what it saw and the logs, and no secret', async () => {
  const { lab, operator } = world;
  const [first] = lab.servers;
  // A service may well log its own token.
  const leak = `[Service]\nExecStart=\nExecStart=/bin/sh -c 'echo joining with ${lab.token} and ${lab.s3!.secretKey}'\n`;
  const dropIn = first.path(`/etc/systemd/system/${first.unit}.service.d/leak.conf`);
  await first.stopService();
  await first.writeFile(dropIn, leak);
  await first.sh(
    `systemctl daemon-reload; systemctl start ${first.unit}; systemctl stop ${first.unit}; rm ${dropIn}; systemctl daemon-reload`,
  );
  await first.startService();
  await lab.waitHealthy();

  const path = `${operator.dir}/bundle.json`;
  expect((await doctor(world, '--bundle', path)).code).toBe(0);

  const text = readFileSync(path, 'utf8');
  const { version, facts, logs } = JSON.parse(text);
  expect([version, facts.servers[2].etcd.members.length, statSync(path).mode & 0o777]).toEqual([1, 3, 0o600]);
  expect(logs['cp-1'].journal).toContain('joining with [secret] and [secret]');
  for (const secret of [lab.token, lab.s3!.secretKey, 'PRIVATE KEY']) expect(text).not.toContain(secret);
  expect((await doctor(world, '--bundle', `${operator.dir}/no/such/folder`)).code).toBe(2);
});

test('a cluster that is merely stopped is started, and not reset', async () => {
  const { lab } = world;
  await write(lab.servers[0], 'stopped');
  const members = await lab.servers[0].members();
  await takeDown(lab.servers);

  const diagnosis = await doctor(world);
  expect([errorCodes(diagnosis), diagnosis.json.recommended?.runbook], diagnosis.text).toEqual([
    ['quorum-lost'],
    'start-servers',
  ]);
  await takeAdvice(world, diagnosis);

  expect(await lab.servers[0].members()).toEqual(members);
  await expectData(lab.servers, lab.servers, { has: ['stopped'], lacks: [] });
  await expectClean(world);
});

test('as a runbook it succeeds on a healthy cluster, and fails with advice on one that no other runbook would take', async () => {
  const { lab } = world;
  const healthy = await run(world, 'doctor');
  expect([healthy.code, finding(healthy, 'members').evidence.length], healthy.text).toEqual([0, 4]);

  await breakLab(lab, 'quorum-lost');
  const broken = await run(world, 'doctor');
  await mendLab(lab);

  expect([broken.code, broken.json.state, errorCodes(broken)[0]], broken.text).toEqual([1, 'failed', 'quorum-lost']);
  expect(finding(broken, 'recommended').remedy).toContain(
    '{"cluster":"lab","inputs":{"seed":"cp-3","fenced":["cp-1","cp-2"]}}',
  );
  await lab.waitHealthy();
});

test('an unfinished operation is named, and its command finishes it', async () => {
  const { lab, operator } = world;
  const event = await incident(lab, lab.servers[0]);
  const barrier = await holdJob(lab.servers[0], 'killall');
  const id = await startRestore(world, event.snapshot.name);
  await barrier.reached();
  await operator.cli('abort', id);
  await untilState(operator, id, 'aborted');
  await barrier.release();

  const diagnosis = await doctor(world);
  expect([diagnosis.code, errorCodes(diagnosis)], diagnosis.text).toEqual([1, ['operation-open']]);
  expect([diagnosis.json.next, diagnosis.json.back]).toEqual([
    `requorum resume ${id} -c ${lab.clusterFile}`,
    expect.stringContaining('requorum run undo'),
  ]);
  await takeAdvice(world, diagnosis);

  await expectRestored(lab, event);
  await expectFree(lab.servers);
  await expectClean(world);
});
