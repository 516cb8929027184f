import { z } from 'zod';
import { action } from '../action.js';
import { planRevision } from '../new-data.js';
import { proveSnapshot } from './proof.js';

export const stageSnapshot = action({
  name: 'stage-snapshot',
  summary: "Put the verified snapshot, unzipped, on the seed's disk",
  inputs: z.strictObject({
    snapshot: z.string().min(1).describe('A name, path, s3:// URL, latest, before:<time>, at:<time> or revision:<n>'),
  }),
  effects: ['changes', 'needs-no-undo'],
  runsOn: ['seed'],
  // The link may be slow, and nothing has stopped yet.
  timeout: '1h',
  timeoutGrowsWithSize: true,
  runsOnlyOwnScripts: true,

  gives: () => ['snapshot: staged'],

  plansAgain: true,
  *plan(step, draft) {
    // The staged file is pinned by its checksum, so it stays proven.
    if (draft.approved) return yield* planRevision(draft);
    const { lastWrite = 0, ...proof } = yield* proveSnapshot(draft, step.with.snapshot);
    const { choices } = yield* planRevision(draft, proof.choices?.snapshot?.revision ?? 0, lastWrite);
    return { ...proof, choices: { ...proof.choices, ...choices } };
  },
});
