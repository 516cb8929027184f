import { z } from 'zod';
import { action, needs } from './action.js';
import { httpUrl } from '../fields.js';
import { throughApi } from './kubernetes.js';
import { secretRef } from '../secrets.js';
import { DURATION } from '../text.js';

const duration = z.string().regex(DURATION, 'must be a duration with units, such as 90s or 10m');
const downstream = z.string().describe('Names of cluster files, with commas between.');
const patience = duration.describe('How long the operator may keep failing.');
const ifSet = secretRef.optional().describe('A variable that is unset counts as not given.');

const approved = { ...throughApi, needs: () => needs('seed', 'approval: given') };
const looks = { ...throughApi, effect: 'none' } as const;
/** A run that ends after one of these leaves Rancher half moved, so its operation stays open. */
const moves = { ...approved, effect: 'disrupts', timeout: '15m' } as const;
/** Each node has a deadline of its own. */
const repairs = {
  ...throughApi,
  inputs: z.strictObject({ downstream, patience: duration.describe('How long one node may take.') }),
  effect: 'changes',
  timeout: '1d',
} as const;

export const RANCHER_ACTIONS = {
  'inspect-rancher-backup': action({
    ...looks,
    summary: 'Prove the backup, and that this cluster can take it',
    inputs: z.strictObject({
      backup: z.string().min(1),
      downstream,
      previous: z.string().optional(),
      version: z.string().optional(),
      hostname: z.string().optional(),
      backupChart: z.string().optional(),
      ...{ encryptionConfig: ifSet, secretValues: ifSet, tlsCert: ifSet, tlsKey: ifSet },
    }),
    timeout: '5m',
  }),

  'stop-rancher': action({
    ...moves,
    summary: 'Scale the previous Rancher to 0',
    inputs: z.strictObject({}),
  }),

  'install-backup-operator': action({
    ...moves,
    summary: 'Install the charts rancher-backup-crd and rancher-backup',
    inputs: z.strictObject({ repo: httpUrl }),
    effect: 'changes',
  }),

  'restore-rancher': action({
    ...moves,
    summary: 'Restore the backup, without pruning',
    inputs: z.strictObject({ patience }),
    timeout: '2h',
  }),

  'adapt-local-cluster': action({
    ...moves,
    summary: 'Make the cluster "local" forget its old distribution',
    inputs: z.strictObject({}),
  }),

  'provide-rancher-tls': action({
    ...moves,
    summary: "Install cert-manager, or Rancher's own TLS Secrets",
    inputs: z.strictObject({ repo: httpUrl, version: z.string().min(1) }),
  }),

  'install-rancher': action({
    ...moves,
    summary: "Install Rancher at the backup's version",
    inputs: z.strictObject({ repo: httpUrl }),
    timeout: '30m',
  }),

  'await-rancher-dns': action({
    ...looks,
    summary: 'Wait until every downstream node reaches this Rancher, and trusts it',
    inputs: z.strictObject({ downstream }),
    timeout: '30m',
  }),

  'await-cluster-agents': action({
    ...throughApi,
    summary: "Wait for the downstream clusters' tunnels, and restart a cattle-cluster-agent that stays away",
    inputs: z.strictObject({ downstream, patience: duration.describe('How long before that restart.') }),
    effect: 'changes',
    timeout: '30m',
  }),

  'await-node-agents': action({
    ...looks,
    summary: 'Find the nodes whose token is rejected, and give Rancher time to renew it',
    inputs: z.strictObject({ downstream, wait: duration }),
    timeout: '1d',
  }),

  'reinstall-node-agents': action({
    ...repairs,
    summary: 'Have the upgrade controller reinstall each rejected agent, in turn',
    costs: () => "An agent that is repaired restarts, and may run its node's plan again. Its connection file is kept.",
  }),

  'replace-agent-tokens': action({
    ...repairs,
    ...approved,
    summary: 'Write a new token on each node that is still rejected, in turn',
  }),

  'verify-node-agents': action({
    ...looks,
    summary: "Prove that each downstream node's agent reads its plan, and has applied it",
    inputs: z.strictObject({ downstream, patience: duration.describe('How long that may take to hold.') }),
    timeout: '1d',
  }),

  'back-up-rancher': action({
    ...throughApi,
    summary: 'Take a new Backup, beside the old one',
    inputs: z.strictObject({ patience }),
    effect: 'changes',
    timeout: '1h',
  }),
};
