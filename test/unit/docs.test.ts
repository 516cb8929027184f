import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Catalog, readCluster } from '../../activities/catalog.js';
import { ACTION_NAMES } from '../../core/actions/index.js';
import { clusterFileSchema } from '../../core/cluster/cluster-file.js';
import { CONDITION_NAMES } from '../../core/conditions/index.js';
import { validateOrder } from '../../core/runbook/safety.js';
import { packageFile } from '../../remote/package-files.js';
import { folderWith } from './support/files.js';

const page = (name: string) => readFileSync(packageFile(`docs/${name}`), 'utf8');
const catalog = new Catalog({ cluster: [], runbook: [] });

test.each([
  ['cluster-file.md', (path: string) => readCluster(path).findings],
  ['kubernetes.md', (path: string) => validateOrder(catalog.readRunbook(path))],
  ['runbooks.md', (path: string) => validateOrder(catalog.readRunbook(path))],
])('the YAML examples in %s are valid', (name, validate) => {
  const examples = [...page(name).matchAll(/^```yaml\n(.*?)^```/gms)].map(([, text]) => text!);
  expect(examples).not.toEqual([]);
  expect(examples.flatMap((text) => validate(`${folderWith({ 'example.yaml': text })}/example.yaml`))).toEqual([]);
});

test.each([
  ['cluster-file.md', Object.keys(clusterFileSchema.shape)],
  ['runbooks.md', [...ACTION_NAMES, ...CONDITION_NAMES]],
])('%s has a table row for every name', (name, names) => {
  const firstCells = [name, ...(name === 'runbooks.md' ? ['kubernetes.md', 'rancher.md'] : [])]
    .map(page)
    .join('')
    .match(/^\|[^|]*/gm)!
    .join();
  expect(names.filter((one) => !firstCells.includes(`\`${one}\``))).toEqual([]);
});

test('every finding code in the source has a row', () => {
  const codes = ['activities', 'cli', 'core', 'remote', 'snapshot', 'worker', 'workflows'].flatMap((folder) =>
    readdirSync(packageFile(folder), { recursive: true, encoding: 'utf8' })
      .filter((name) => name.endsWith('.ts'))
      .flatMap((name) => [
        ...readFileSync(packageFile(`${folder}/${name}`), 'utf8').matchAll(
          /(?<!\.)\b(?:error|warning|info|grade|cure|refuse|unusable|fault)\)?\(\s*'([a-z][a-z0-9-]+)',/g,
        ),
      ])
      .map(([, code]) => code),
  );
  const pages = readdirSync(packageFile('docs')).filter((name) => name.endsWith('.md'));
  const firstCells = pages
    .map(page)
    .join('')
    .match(/^\|[^|]*/gm)!
    .join();
  expect(codes.length).toBeGreaterThan(150);
  expect(codes.filter((code) => !firstCells.includes(`\`${code}\``))).toEqual([]);
});
