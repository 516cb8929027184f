import { parseAllDocuments } from 'yaml';
import { error, Fault, messageOf, type Finding } from '../finding.js';
import { isMap, type Values } from './helm-chart.js';

/** Parses YAML that holds secrets into its maps. The parser's own messages are never shown, since they quote the text. */
export function secretDocuments(text: string, source: string): Values[] {
  const invalid = (why: string) =>
    Fault.of('secret-invalid', `the secret in ${source} ${why}`, 'Correct it where the worker runs.');
  // Helm and kubectl read YAML 1.1, in which `no` is false.
  return parseAllDocuments(text, { version: '1.1', logLevel: 'silent' }).flatMap((document): Values[] => {
    const [problem] = document.errors;
    if (problem) throw invalid(`is not valid YAML at line ${problem.linePos?.[0].line}`);
    let value: unknown;
    try {
      value = document.toJS();
    } catch (thrown) {
      if (!(thrown instanceof ReferenceError) && !messageOf(thrown).startsWith('Merge sources')) throw thrown;
      // An alias or a merge key has failed. The error is dropped, since it quotes a password that begins with `*`.
      throw invalid('has a YAML alias that cannot be resolved');
    }
    if (isMap(value)) return [value];
    if (value === null) return [];
    throw invalid('is not a YAML map. It must be the content, not a path');
  });
}

/** A step's `objects` are part of the Plan, which Temporal and every server keep. */
export function secretsInHistory(objects: Values[]): Finding[] {
  return objects.flatMap(({ kind, metadata, data, stringData }) => {
    const hasContent = [data, stringData].some((fields) => isMap(fields) && Object.keys(fields).length);
    if (kind !== 'Secret' || !hasContent) return [];
    const message = `the content of Secret ${isMap(metadata) ? String(metadata.name) : ''} would be recorded in the run's history`;
    return error('secret-in-history', message, 'Move it from "objects" to a file or variable that "manifest" names.');
  });
}
