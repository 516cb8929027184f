import { z } from 'zod';
import { DURATION } from '../text.js';
import { action } from './action.js';

export const duration = z.string().regex(DURATION, 'must be a duration such as 36h or 30d');

/** These claim no server, so that a scheduled one never stands in the way of a restore. */
export const alone = { without: 'nobody', parts: [], effect: 'none', standsAlone: true } as const;

export const SNAPSHOT_ACTIONS = {
  'list-snapshots': action({
    ...alone,
    summary: "List the snapshots on every server's disk and in the bucket",
    inputs: z.strictObject({}),
    timeout: '15m',
    attempts: () => 2,
    endsRun: true,
  }),

  'save-snapshot': action({
    ...alone,
    summary: 'Have a server save a snapshot, and prove the file and its upload',
    inputs: z.strictObject({
      name: z
        .string()
        .regex(/^[A-Za-z0-9][\w.-]{0,62}$/, 'use up to 63 letters, digits, dots, dashes and underscores')
        .optional()
        .describe("The first part of the file's name. Default: on-demand."),
      stage: z.boolean().optional().describe('Default: true if a later reset needs it, and no other step stages one.'),
    }),
    parts: ['seed', 'peer'],
    gives: ({ stage }) => (stage ? ['snapshot: staged'] : []),
    timeout: '30m',
    attempts: () => 3,
  }),

  'prune-snapshots': action({
    ...alone,
    summary: 'Delete the snapshots that the plan lists, with their metadata and records',
    inputs: z.strictObject({
      keep: z
        .int('must be a whole number')
        .min(1, 'must be at least 1')
        .optional()
        .describe('How many rounds of each series stay.'),
      olderThan: duration.optional().describe('Nothing younger is deleted.'),
    }),
    timeout: '30m',
    endsRun: true,
  }),
};
