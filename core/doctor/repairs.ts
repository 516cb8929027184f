import type { Repair } from './facts.js';

const WORKLOADS = (server: string) => `Workloads on ${server} restart.`;

/** What each runbook loses. The doctor prefers them in this order: the first ones must be done before the others can. */
export const REPAIRS = {
  resume: (): Repair => ({
    runbook: 'resume',
    inputs: {},
    loses: 'What the operation was approved to lose. To go back instead, run undo.',
  }),
  'reclaim-space': (): Repair => ({
    runbook: 'reclaim-space',
    inputs: {},
    loses: "No data; only etcd's past revisions.",
  }),
  'start-servers': (servers: string[], seed: string): Repair => ({
    runbook: 'start-servers',
    inputs: { servers, seed },
    loses: 'Nothing.',
  }),
  'remove-server': (server: string): Repair => ({
    runbook: 'remove-server',
    inputs: { server },
    loses: 'No data. The cluster has one member fewer.',
  }),
  'replace-server': (server: string, loses = 'No data.'): Repair => ({
    runbook: 'replace-server',
    inputs: { server },
    loses: `${loses} ${WORKLOADS(server)}`,
  }),
  'add-server': (server: string, loses = 'No data.'): Repair => ({
    runbook: 'add-server',
    inputs: { server },
    loses: `${loses} ${WORKLOADS(server)}`,
  }),
  'recover-quorum': (seed: string): Repair => ({
    runbook: 'recover-quorum',
    inputs: { seed },
    loses: `Only writes that had not reached ${seed}. ${WORKLOADS('the servers')}`,
  }),
  'restore-snapshot': (snapshot: string, takenAt: string): Repair => ({
    runbook: 'restore-snapshot',
    inputs: { snapshot },
    loses: `Every change since ${takenAt}. ${WORKLOADS('the servers')}`,
  }),
};

export const rankOf = ({ runbook }: Repair) => Object.keys(REPAIRS).indexOf(runbook);
