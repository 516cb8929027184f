import { resolve } from 'node:path';
import { readCluster, readSource } from '../../activities/catalog.js';
import { Fault, isError, type Finding } from '../../core/finding.js';
import { validateOrder } from '../../core/runbook/order.js';
import { suggest } from '../../core/text.js';
import { YamlSource } from '../../core/yaml-source.js';
import { openCatalog } from '../../worker/home.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';

export function validate(output: Output, paths: string[]): number {
  const files = paths.map(check);
  output.result({ files, findings: files.flatMap(({ findings }) => findings) }, () => {
    for (const { path, kind, valid, findings } of files) {
      output.findings(findings);
      if (valid) output.say(`${path} is a valid ${kind === 'cluster' ? 'cluster file' : kind}.`, 'green');
    }
  });
  return files.every(({ valid }) => valid) ? EXIT.done : EXIT.usage;
}

/** A misspelt key counts too, so that the file gets the right "did you mean". */
const hasKeyLike = (keys: string[], names: string[]) =>
  keys.slice(0, 100).some((key) => suggest(key, names).startsWith('Did you mean'));

function check(path: string) {
  let kind: 'cluster' | 'runbook' | null = null;
  let findings: Finding[];
  try {
    // Read once, since it may be a pipe.
    const file = readSource(resolve(path));
    const { value } = new YamlSource(file);
    const keys = value && typeof value === 'object' ? Object.keys(value) : [];
    kind = !hasKeyLike(keys, ['servers']) && hasKeyLike(keys, ['steps', 'inputs', 'summary']) ? 'runbook' : 'cluster';
    const runbook = kind === 'runbook' && openCatalog().readRunbook(file.path, file);
    findings = runbook
      ? [...validateOrder(runbook), ...(runbook.warnings ?? [])]
      : readCluster(file.path, file).findings;
  } catch (thrown) {
    if (!(thrown instanceof Fault)) throw thrown;
    findings = thrown.findings;
  }
  return { path, kind, valid: !findings.some(isError), findings };
}
