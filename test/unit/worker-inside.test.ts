import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { workerInside } from '../../core/preflight/worker-inside.js';

const pem = (body: string) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----\n`;

test('a worker in a pod of the cluster is refused, and one in another cluster or in none is not', async () => {
  const folder = mkdtempSync(`${tmpdir()}/requorum-pod-`);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(`${folder}/ca.crt`, pem('prod'));
  const codes = async (ca: string, file: string) =>
    (await workerInside([undefined, pem(ca)], `${folder}/${file}`)).map(({ code }) => code);

  expect(await codes('prod', 'ca.crt')).toEqual(['worker-in-cluster']);
  expect(await codes('staging', 'ca.crt')).toEqual([]);
  expect(await codes('prod', 'absent')).toEqual([]);
});
