import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { fetch } from '../../cli/commands/fetch.js';

let folder: string;
beforeEach(() => {
  folder = mkdtempSync(`${tmpdir()}/requorum-fetch-`);
  // There is no package manager on this PATH.
  const env = { PATH: folder, REQUORUM_HOME: `${folder}/home`, REQUORUM_CACHE: `${folder}/cache` };
  for (const [name, value] of Object.entries({ ...env, REQUORUM_ETCD: '', TEMPORAL_ADDRESS: '' }))
    vi.stubEnv(name, value);
  program('temporal', 'temporal version 1.5.0');
});
afterEach(() => {
  vi.unstubAllEnvs();
  rmSync(folder, { recursive: true });
});

const program = (name: string, says: string) =>
  writeFileSync(`${folder}/${name}`, `#!/bin/sh\necho ${says}\n`, { mode: 0o755 });

async function fetched() {
  const result = vi.fn();
  const code = await fetch({ note: () => undefined, result } as never);
  const { programs, findings } = result.mock.calls[0][0];
  const had = programs.map(({ name, version, serves = [] }) => [name, version, ...serves].join(' '));
  return [code, ...had, ...findings.map((found) => found.code)];
}

test('it says what it has, and fails for what it cannot get', async () => {
  expect(await fetched()).toEqual([1, 'temporal 1.5.0', 'no-etcd']);
});

test("an etcd on PATH that is too old for some snapshots needs the cache's too, unless it is the one that is named", async () => {
  for (const name of ['etcd', 'etcdutl']) program(name, 'etcd Version: 3.6.12');
  vi.stubEnv('TEMPORAL_ADDRESS', 'temporal.test:7233');
  expect(await fetched()).toEqual([1, 'etcd 3.6.12 3.4 3.5 3.6', 'no-etcd']);
  vi.stubEnv('REQUORUM_ETCD', folder);
  expect(await fetched()).toEqual([0, 'etcd 3.6.12 3.4 3.5 3.6']);
});
