// Usage: index.js [NAME...]. It exits 1 unless every target holds.
import { availableParallelism, loadavg } from 'node:os';
import { agents } from './agents.js';
import { drills } from './drills.js';
import { fleet } from './fleet.js';
import { get } from './get.js';
import { inspect } from './inspect.js';
import { large } from './large.js';
import { fiveServers, realK3s, slowLink, threeServers } from './outage.js';
import { overhead } from './overhead.js';
import { recording } from './recording.js';
import { recovery } from './recovery.js';
import { restoreObjects } from './restore-objects.js';
import { sqliteCopy } from './sqlite-copy.js';

const ALL = {
  'outage-3': threeServers,
  'outage-5': fiveServers,
  'outage-1gib': slowLink,
  'outage-k3s': realK3s,
  overhead,
  large,
  drills,
  fleet,
  agents,
  inspect,
  get,
  recording,
  recovery,
  'restore-objects': restoreObjects,
  'sqlite-copy': sqliteCopy,
};
const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(ALL);
if (!names.every((name) => Object.hasOwn(ALL, name))) throw new Error(`Choose among: ${Object.keys(ALL).join(' ')}`);

for (const name of names) {
  console.log(`${name} (${availableParallelism()} cores, load ${loadavg()[0].toFixed(1)})`);
  await ALL[name]();
}
