import { execFileSync } from 'node:child_process';
import { appendFileSync, readFileSync } from 'node:fs';
import { ScheduleNotFoundError } from '@temporalio/client';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { waitFor } from '../../dist/lab/index.js';
import { Operator } from '../support/operator.js';

test('a lab with a bucket and an agent serves kubectl, passes a drill, is found by init, and takes its schedules along', async () => {
  const operator = new Operator();
  onTestFinished(() => operator.cli('lab', 'down').then(() => operator.stop()));
  expect((await operator.cli('lab', 'up', '--agents', 'many')).code).toBe(2);

  const up = await operator.cli('lab', 'up', '--distro', 'k3s', '--s3', '--agents', '1', '--json');

  expect(up.code, up.text).toBe(0);
  const { clusterFile, kubectl, kubeconfig } = up.json;
  const options = { env: { HOME: operator.dir }, encoding: 'utf8' } as const;
  expect(execFileSync(kubectl, ['--kubeconfig', kubeconfig, 'get', 'nodes', '-o', 'name'], options)).toBe(
    'node/cp-1\nnode/cp-2\nnode/cp-3\nnode/worker-1\n',
  );
  expect((await operator.cli('lab', 'up')).stdout).toContain('requorum doctor -c lab\n');

  const { ssh, servers, agents } = parse(readFileSync(clusterFile, 'utf8'));
  const drafted = await operator.cli(
    ...['init', '--from-server', `${ssh.user}@${servers[0].host}`, '--port', `${servers[0].ssh.port}`, '--json'],
    ...['--identity-file', ssh.identityFile, '--known-hosts-file', ssh.knownHostsFile],
  );
  expect([drafted.code, drafted.json.findings], drafted.text).toEqual([0, []]);
  const placesOf = (nodes) => nodes.map(({ name, host, paths }) => ({ name, host, paths }));
  expect(parse(drafted.json.file)).toMatchObject({ servers: placesOf(servers), agents: placesOf(agents) });
  const doctor = await operator.cli('doctor', '-c', operator.write('drafted.yaml', drafted.json.file));
  expect(doctor.code, doctor.text).toBe(0);

  const drill = await operator.cli('run', 'drill', '-c', clusterFile, '--json');
  expect(drill.code, drill.text).toBe(0);

  appendFileSync(clusterFile, "schedules: [{ runbook: drill, cron: '0 3 1 1 *' }]\n");
  await operator.cli('schedules', 'apply', '-c', 'lab');
  const schedule = operator.temporal().schedule;
  await waitFor('the list', async () => (await schedule.list()[Symbol.asyncIterator]().next()).value);
  await operator.cli('lab', 'down');
  await expect(schedule.getHandle('requorum:lab:drill').describe()).rejects.toThrow(ScheduleNotFoundError);
});
