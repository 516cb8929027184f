import { z } from 'zod';
import { does } from '../effects.js';
import { surveyedSeed } from '../preflight/survey.js';
import { action, stages } from './action.js';
import { planRevision } from './new-data.js';

/** These claim no server, so that a scheduled one never stands in the way of a restore. */
export const ALONE = ['stands-alone', 'ends-run'] as const;

export const listSnapshots = action({
  name: 'list-snapshots',
  summary: "List the snapshots on every server's disk and in the bucket",
  effects: ALONE,
  timeout: '15m',
  attempts: () => 2,
});

export const saveSnapshot = action({
  name: 'save-snapshot',
  summary: 'Save a snapshot to a server, and verify the file and its upload',
  inputs: z.strictObject({
    name: z
      .string()
      .regex(/^[A-Za-z0-9][\w.-]{0,62}$/, 'use up to 63 letters, digits, dots, dashes and underscores')
      .optional()
      .describe("The first part of the file's name. Default: on-demand."),
    stage: z.boolean().optional().describe('Default: true if a later reset needs it, and no other step stages one.'),
  }),
  defaultNodes: 'nobody',
  runsOn: ['seed', 'peer'],
  gives: ({ stage }) => (stage ? ['snapshot: staged'] : []),
  timeout: '30m',
  attempts: () => 3,
  /** The server that the operator has named to save it. */
  planned: z.string().optional(),
  effects: ['stands-alone', 'saves-snapshot'],
  runsOnlyOwnScripts: true,
  // Most are saved to be kept, so only the last before a reset is staged, and only if that reset has no other.
  defaults({ before, after }) {
    const reset = after.findIndex(({ needs }) => needs.some(({ fact }) => fact === 'snapshot: staged'));
    const isLast = reset >= 0 && !after.slice(0, reset).some(does('saves-snapshot'));
    return isLast && ![...before, ...after].some(stages) ? { stage: true } : undefined;
  },
  plansAgain: true,
  *plan(step, draft) {
    const planned = draft.inputs.seed as string | undefined;
    if (!step.with.stage) return { planned };
    // By then the staged file may have taken its share of the disk.
    if (draft.approved) return yield* planRevision(draft);
    const { choices } = yield* planRevision(draft);
    return { planned, choices: { ...choices, databaseBytes: surveyedSeed(draft.survey)?.databaseBytes } };
  },
});
