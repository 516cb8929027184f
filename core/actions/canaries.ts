import { z } from 'zod';
import { slug } from '../fields.js';
import { error } from '../finding.js';
import { action, needs } from './action.js';

const onSeed = {
  runsOn: ['seed'],
  needs: () => needs('node', 'etcd: voter'),
  timeout: '1m',
  runsOnlyOwnScripts: true,
} as const;

export const writeCanary = action({
  ...onSeed,
  name: 'write-canary',
  summary: 'Write a key to etcd, to look for after the restore. Only on a disposable cluster',
  inputs: z.strictObject({ name: slug }),
  effects: ['changes'],
  plan(_, { cluster }) {
    const remedy = 'Run "drill", which changes nothing. If nobody would miss this cluster, mark it "disposable: true".';
    const refusal = error('not-disposable', `${cluster.name} is not disposable, so it is not for rehearsals`, remedy);
    return { findings: cluster.disposable ? [] : [refusal] };
  },
});

export const checkCanaries = action({
  ...onSeed,
  name: 'check-canaries',
  summary: 'Check that every member has the key from before the snapshot, and not the key from after it',
  inputs: z.strictObject({ present: slug, absent: slug }),
  effects: [],
});
