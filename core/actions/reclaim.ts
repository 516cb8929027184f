import { tooLittleDisk } from '../preflight/servers.js';
import { action, needs } from './action.js';

/** These go through etcd's API while the cluster serves, and may all be repeated. */
const maintenance = {
  effects: ['changes'],
  runsOn: ['seed'],
  runsOnlyOwnScripts: true,
  needs: () => needs('node', 'etcd: voter'),
  scope: () => ({ live: { joining: [] } }),
} as const;

export const compact = action({
  ...maintenance,
  name: 'compact',
  summary: "Discard etcd's history up to the present revision",
  timeout: '10m',
  costs: () => 'Past revisions are discarded, and no present data. Clients that watch will list again.',
});

export const defragment = action({
  ...maintenance,
  name: 'defragment',
  summary: "Give the free pages of the member's database back to the disk",
  runsOn: ['seed', 'peer'],
  oneAtATime: 'a member answers nothing while it defragments',
  timeout: '10m',
  timeoutGrowsWithSize: true,
  gives: () => ['etcd: voter'],
  // It needs room for one copy, which is half of what a member needs in a restore.
  plan: (_, { survey, choices: { databaseBytes } }) => ({
    findings: databaseBytes ? tooLittleDisk(survey.servers, '', databaseBytes / 2) : [],
  }),
  costs: (_, { servers }) =>
    `${servers.length === 1 ? 'etcd' : 'Each member in turn'} answers nothing while it defragments.`,
});

export const disarm = action({
  ...maintenance,
  name: 'disarm',
  summary: 'Clear the NOSPACE alarms, if every member is below its quota',
  timeout: '1m',
});
