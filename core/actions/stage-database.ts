import { z } from 'zod';
import { does } from '../effects.js';
import { error } from '../finding.js';
import { datastoreOf } from '../host/datastore.js';
import { seedsData } from '../preflight/survey.js';
import { action, DOWN, needs, stages, type BoundStep } from './action.js';
import { planRevision } from './new-data.js';

/** Whether the step stages the seed's stopped database. */
export const stagesDatabase = (step: BoundStep) => stages(step) && step.needs.some(({ fact }) => fact === 'etcd: down');

const isBeforeResets = ({ id }: BoundStep, steps: BoundStep[]) =>
  steps.find((step) => step.id === id || does('resets')(step))?.id === id;

/** Set if no reset comes first, since the seed's write-ahead log is damaged. */
export const fromFileAlone = z.object({ logIsDamaged: z.literal(true) });

export const logHasChanged = (seed: string, isDamaged: boolean) =>
  error(
    'plan-outdated',
    `the write-ahead log of ${seed} is ${isDamaged ? 'now' : 'no longer seen to be'} damaged`,
    'Start a new run.',
  );

export const stageDatabase = action({
  name: 'stage-database',
  summary: "Make a snapshot of the seed's stopped database, for the next step to restore",
  // SQLite needs no reset first either: its log is read with it.
  planned: fromFileAlone.or(z.object({ needsNoReset: z.literal(true) })).optional(),
  effects: ['changes', 'needs-no-undo'],
  runsOn: ['seed'],
  timeout: '15m',
  timeoutGrowsWithSize: true,
  runsOnlyOwnScripts: true,

  needs: () => needs('node', 'database: current', ...DOWN),
  gives: () => ['snapshot: staged'],
  // Until a reset has replayed it, the last writes may be in the write-ahead log alone.
  order: ({ step, before }) =>
    step.planned || before.findLast(does('moves-data', 'starts'))?.effects.includes('resets')
      ? []
      : [{ message: 'could miss the last writes', remedy: 'Put it straight after a cluster-reset.' }],

  scope: (step, steps) => ({ trustsSeed: isBeforeResets(step, steps) }),
  plansAgain: true,
  *plan(step, draft) {
    const { survey, steps, approved } = draft;
    const plan = yield* planRevision(draft);
    if (!isBeforeResets(step, steps)) return plan;
    if (!datastoreOf(draft.choices).hasMembers) return { ...plan, planned: { needsNoReset: true as const } };
    const data = seedsData(survey);
    if (data?.fileOnly)
      return {
        ...plan,
        planned: { logIsDamaged: true as const },
        choices: { ...plan.choices, token: data.fileOnly.token },
      };
    return approved && data ? { findings: [logHasChanged(survey.seed, false)] } : plan;
  },
});
