import { resolve } from 'node:path';
import { readCluster, readSource } from '../../activities/source-files.js';
import { Fault, isError, type Finding } from '../../core/finding.js';
import { suggest } from '../../core/text.js';
import { YamlSource, type SourceFile } from '../../core/yaml-source.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';

export async function validate(output: Output, paths: string[]): Promise<number> {
  const files = await Promise.all(paths.map(check));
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

/** A cluster file needs none of the actions' modules. */
async function checkRunbook(file: SourceFile): Promise<Finding[]> {
  const { validateOrder } = await import('../../core/runbook/order.js');
  const runbook = (await import('../../worker/home.js')).openCatalog().readRunbook(file.path, file);
  return [...validateOrder(runbook), ...(runbook.warnings ?? [])];
}

async function check(path: string) {
  let kind: 'cluster' | 'runbook' | null = null;
  let findings: Finding[];
  try {
    // Read once, since it may be a pipe.
    const file = readSource(resolve(path));
    const { value } = new YamlSource(file);
    const keys = value && typeof value === 'object' ? Object.keys(value) : [];
    kind = !hasKeyLike(keys, ['servers']) && hasKeyLike(keys, ['steps', 'inputs', 'summary']) ? 'runbook' : 'cluster';
    findings = kind === 'runbook' ? await checkRunbook(file) : readCluster(file.path, file).findings;
  } catch (thrown) {
    if (!(thrown instanceof Fault)) throw thrown;
    findings = thrown.findings;
  }
  return { path, kind, valid: !findings.some(isError), findings };
}
