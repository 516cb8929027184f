// Restores a cluster's latest snapshot, and leaves a plan that has warnings to a person: node restore.js CLUSTER
import { describePlan, Requorum } from 'requorum';

const [cluster = 'prod'] = process.argv.slice(2);
const by = 'examples/restore.js';
const requorum = new Requorum({ onNote: console.error });
const id = await requorum.start({ runbook: 'restore-snapshot', cluster, inputs: { snapshot: 'latest' }, by });

let run = await requorum.settled(id);
const plan = await requorum.plan(id);
if (plan) console.log(describePlan(plan).join('\n'));
if (run.state === 'awaiting-approval' && run.findings.every(({ severity }) => severity === 'info')) {
  await requorum.send(id, 'approve', { by, confirm: run.cluster });
  run = await requorum.settled(id);
}

for (const { severity, message } of run.findings) console.log(`${severity}: ${message}`);
console.log(`${id} is ${run.state}`);
process.exitCode = run.state === 'succeeded' ? 0 : 1;
