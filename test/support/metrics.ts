import { execFileSync } from 'node:child_process';
import { lacks } from './programs.js';

export const lacksPromtool = lacks('promtool', "promtool's checks");

/** Throws if promtool objects. */
export const promtool = (args: string[], input = '') => execFileSync('promtool', args, { input, encoding: 'utf8' });

/** The samples, by their names and labels, once promtool has accepted them. */
export async function scrape(port: number): Promise<Record<string, number>> {
  const text = await (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  if (!lacksPromtool) promtool(['check', 'metrics'], text);
  return Object.fromEntries([...text.matchAll(/^requorum_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, +value]));
}
