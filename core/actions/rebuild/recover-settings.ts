import { z } from 'zod';
import { does } from '../../effects.js';
import { action, DOWN, leavesServersOut, needs, SERVERS } from '../action.js';
import { stageSnapshot } from '../stage-snapshot/stage-snapshot.js';
import { recovered, surveyApprovedRebuild, surveyForRebuild } from './survey.js';

export const recoverSettings = action({
  name: 'recover-settings',
  summary: "Give a new server the old servers' settings from the snapshot, and enable its unit",
  inputs: z.strictObject({
    leaveOut: z
      .string()
      .optional()
      .describe("Settings not to recover, separated by commas: keys, or the names of a component's arguments."),
  }),
  planned: recovered,
  effects: ['changes', 'replaces-servers'],
  runsOn: SERVERS,
  timeout: '10m',
  timeoutGrowsWithSize: true,
  runsOnlyOwnScripts: true,

  needs: () => needs('node', 'approval: given', ...DOWN),
  order({ step, before, after, nodes }) {
    const problem = (message: string, remedy: string) => [{ message, remedy }];
    if (
      !before.some(({ uses }) => uses === stageSnapshot.name) ||
      before.some(does('resets')) ||
      !after.some(does('resets'))
    )
      return problem(
        'has no snapshot that is about to be restored',
        'Put it between stage-snapshot and cluster-reset.',
      );
    return leavesServersOut({ step, nodes })
      ? problem('leaves servers out, which could then not join', 'Write "nodes: servers".')
      : [];
  },

  // Every other step is planned for the servers as they will be, with those settings.
  *survey(step, draft, request) {
    if (draft.approved) return yield* surveyApprovedRebuild(draft.approved, step.id, request);
    const staging = draft.steps.find(({ uses }) => uses === stageSnapshot.name);
    const { snapshot } = stageSnapshot.inputs.parse(staging?.with);
    return yield* surveyForRebuild(draft, request, snapshot, step.with.leaveOut ?? '');
  },
});
