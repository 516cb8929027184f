import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packageFile } from '../../remote/package-files.js';

const sources = ['core', 'activities', 'cli', 'client', 'workflows', 'remote'].flatMap((folder) =>
  readdirSync(packageFile(folder), { recursive: true, encoding: 'utf8' })
    .map((name) => `${folder}/${name}`)
    .filter((path) => path.endsWith('.ts') && path !== 'core/finding-codes.ts'),
);

const withoutComments = (path: string) => readFileSync(packageFile(path), 'utf8').replace(/^\s*(\/\/|\/?\*).*$/gm, '');

test('only the messages about a host that has neither say "RKE2 or K3s"', () => {
  expect(sources.filter((path) => /RKE2 or K3s|K3s or RKE2/.test(withoutComments(path))).sort()).toEqual([
    'activities/init/find-nodes.ts',
    'core/doctor/servers-gone.ts',
    'core/host/service.ts',
  ]);
});
