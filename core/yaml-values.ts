// Numbers and booleans as people type them. The `yaml` package reads YAML 1.2, where `no` and `"22"` are text.
import type { z } from 'zod';
import { valueAt } from './json.js';

export type KeyPath = readonly PropertyKey[];

export const asNumber = (text: string) => (/^-?\d+(\.\d+)?$/.test(text) ? Number(text) : undefined);

/** It takes the words of YAML 1.1 too, which Ansible and Kubernetes read. */
export function asBoolean(text: string): boolean | undefined {
  if (/^(true|yes|on)$/i.test(text)) return true;
  return /^(false|no|off)$/i.test(text) ? false : undefined;
}

/** Changes `root` in place. Only a value that the schema has refused is converted, so a user named `no` stays text. */
export function convertRefused(root: unknown, issues: readonly z.core.$ZodIssue[], base: KeyPath = []): void {
  for (const issue of issues) {
    const path = [...base, ...issue.path];
    if (issue.code === 'invalid_union') convertRefused(root, issue.errors.flat(), path);
    const [parent, key, text] = [valueAt(root, ...path.slice(0, -1)), path.at(-1), valueAt(root, ...path)];
    if (typeof text !== 'string' || key === undefined || !parent) continue;
    const expected = expectedType(issue);
    if (expected === 'number') Object.assign(parent, { [key]: asNumber(text) ?? text });
    if (expected === 'boolean') Object.assign(parent, { [key]: asBoolean(text) ?? text });
  }
}

function expectedType(issue: z.core.$ZodIssue): string | undefined {
  if (issue.code === 'invalid_value') return typeof issue.values[0];
  return issue.code === 'invalid_type' ? issue.expected : undefined;
}
