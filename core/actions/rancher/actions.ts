import { z } from 'zod';
import { duration, httpUrl } from '../../fields.js';
import { needsCertManager, type Move } from '../../rancher/move.js';
import { action, DISRUPTS, needs, type Draft } from '../action.js';
import { backupValues, planInspection } from './inspection.js';
import { clusterNames, planChart, planDownstream, planMove, planRepair, type Downstream } from './planning.js';

const patience = duration.describe('How long the operator may keep failing.');

const approved = { needs: () => needs('seed', 'approval: given') };
const ofMove = { planned: z.custom<Move>(), plan: (_: unknown, draft: Draft) => planMove(draft) };
const ofDownstream = { planned: z.custom<Downstream>(), plan: planDownstream };
/** A run that ends after one of these leaves Rancher half moved, so its operation stays open. */
const moves = { ...approved, ...ofMove, effects: DISRUPTS, timeout: '15m' } as const;
const watches = { ...ofDownstream, effects: [], timeout: '1d' } as const;
/** Each node has a deadline of its own. */
const repairs = {
  ...ofDownstream,
  inputs: z.strictObject({ downstream: clusterNames, patience: duration.describe('How long one node may take.') }),
  effects: ['changes'],
  timeout: '1d',
} as const;

export const inspectRancherBackup = action({
  name: 'inspect-rancher-backup',
  summary: 'Verify the backup, and check that this cluster can take it',
  inputs: backupValues,
  effects: [],
  timeout: '5m',
  plan: planInspection,
});

export const stopRancher = action({
  ...moves,
  name: 'stop-rancher',
  summary: 'Scale the previous Rancher to 0',
  plan: (_, draft) =>
    planMove(draft, ({ previous }) =>
      previous
        ? { costs: [`Rancher on ${previous.name} stops, and none serves until DNS is switched.`] }
        : {
            skip: 'no previous cluster is named',
            costs: [
              'The previous Rancher is not stopped by this run, because you have said that it is stopped or gone.',
            ],
          },
    ),
});

export const installBackupOperator = action({
  ...moves,
  name: 'install-backup-operator',
  summary: 'Install the charts rancher-backup-crd and rancher-backup',
  inputs: z.strictObject({ repo: httpUrl }),
  effects: ['changes'],
});

export const restoreRancher = action({
  ...moves,
  name: 'restore-rancher',
  summary: 'Restore the backup, without pruning',
  inputs: z.strictObject({ patience }),
  timeout: '2h',
  plan: (_, draft) =>
    planMove(draft, ({ version, hostname, file }) => ({
      costs: [
        `Rancher ${version} at ${hostname} goes back to s3://${file.bucket}/${file.key}: what changed in it since is lost.`,
      ],
    })),
});

export const adaptLocalCluster = action({
  ...moves,
  name: 'adapt-local-cluster',
  summary: 'Make the cluster "local" forget its old distribution',
  plan: (_, draft) =>
    planMove(draft, ({ changesDistro }) => (changesDistro ? {} : { skip: 'the distribution is the same' })),
});

export const provideRancherTls = action({
  ...moves,
  name: 'provide-rancher-tls',
  summary: "Install cert-manager, or Rancher's own TLS Secrets",
  inputs: z.strictObject({ repo: httpUrl, version: z.string().min(1) }),
  plan: ({ with: { repo, version } }, draft) =>
    planChart(draft, (move) => needsCertManager(move) && { repo, chart: 'cert-manager', version }),
});

export const installRancher = action({
  ...moves,
  name: 'install-rancher',
  summary: "Install Rancher at the backup's version",
  inputs: z.strictObject({ repo: httpUrl }),
  timeout: '30m',
  plan: ({ with: { repo } }, draft) =>
    planChart(draft, ({ version }) => ({ repo, chart: 'rancher', version: version.slice(1) })),
});

export const awaitRancherDns = action({
  ...watches,
  name: 'await-rancher-dns',
  summary: 'Wait until every downstream node reaches this Rancher, and trusts it',
  inputs: z.strictObject({ downstream: clusterNames }),
  timeout: '30m',
});

export const awaitClusterAgents = action({
  ...ofDownstream,
  name: 'await-cluster-agents',
  summary: "Wait for the downstream clusters' tunnels, and restart a cattle-cluster-agent that stays away",
  inputs: z.strictObject({ downstream: clusterNames, patience: duration.describe('How long before that restart.') }),
  effects: ['changes'],
  timeout: '30m',
});

export const awaitNodeAgents = action({
  ...watches,
  name: 'await-node-agents',
  summary: 'Find the nodes whose token is rejected, and give Rancher time to renew it',
  inputs: z.strictObject({ downstream: clusterNames, wait: duration }),
  plan: planRepair,
});

export const reinstallNodeAgents = action({
  ...repairs,
  name: 'reinstall-node-agents',
  summary: 'Have the upgrade controller reinstall each rejected agent, in turn',
  costs: () => "An agent that is repaired restarts, and may run its node's plan again. Its connection file is kept.",
});

export const replaceAgentTokens = action({
  ...repairs,
  ...approved,
  name: 'replace-agent-tokens',
  summary: 'Write a new token on each node that is still rejected, in turn',
});

export const verifyNodeAgents = action({
  ...watches,
  name: 'verify-node-agents',
  summary: "Check that each downstream node's agent reads its plan, and has applied it",
  inputs: z.strictObject({ downstream: clusterNames, patience: duration.describe('How long that may take to hold.') }),
});

export const backUpRancher = action({
  ...ofMove,
  name: 'back-up-rancher',
  summary: 'Take a new Backup, beside the old one',
  inputs: z.strictObject({ patience }),
  effects: ['changes'],
  timeout: '1h',
});
