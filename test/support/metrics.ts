import { execFileSync } from 'node:child_process';
import { findPrograms } from '../../dist/lab/programs.js';

/** Throws if promtool objects. */
export async function promtool(args: string[], input = '') {
  const programs = await findPrograms('prometheus', console.error);
  return execFileSync(programs.promtool, args, { input, encoding: 'utf8' });
}

/** The samples, by their names and labels, once promtool has accepted them. */
export async function scrape(port: number): Promise<Record<string, number>> {
  const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  await promtool(['check', 'metrics'], text);
  return Object.fromEntries([...text.matchAll(/^requorum_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, +value]));
}
