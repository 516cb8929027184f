import { does } from '../effects.js';
import { action, DOWN, needs } from './action.js';
import { planRevision } from './new-data.js';

export const stageDatabase = action({
  name: 'stage-database',
  summary: "Make a snapshot of the seed's stopped database, and stage it",
  effects: ['changes', 'needs-no-undo'],
  runsOn: ['seed'],
  timeout: '15m',
  timeoutGrowsWithSize: true,
  runsOnlyOwnScripts: true,

  needs: () => needs('node', 'database: current', ...DOWN),
  gives: () => ['snapshot: staged'],
  // Until a reset has replayed it, the last writes may be in the write-ahead log alone.
  order: ({ before }) =>
    before.findLast(does('moves-data', 'starts'))?.effects.includes('resets')
      ? []
      : [{ message: 'could miss the last writes', remedy: 'Put it straight after a cluster-reset.' }],

  plansAgain: true,
  plan: (_, draft) => planRevision(draft),
});
