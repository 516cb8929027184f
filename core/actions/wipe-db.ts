import { does } from '../effects.js';
import { action, DISRUPTS, DOWN, needs } from './action.js';
import { unfitForNewData } from './new-data.js';

export const wipeDb = action({
  name: 'wipe-db',
  summary: "Give the server the seed's address, then move its database and credentials aside",
  effects: [...DISRUPTS, 'moves-data'],
  runsOn: ['peer'],
  timeout: '2m',
  runsOnlyOwnScripts: true,

  needs: () => [...needs('node', 'approval: given', ...DOWN), ...needs('seed', 'database: current')],
  gives: () => ['database: absent'],

  scope: () => ({ movesData: true }),
  plansAgain: true,
  // A runbook with a reset has had these checks for every server already.
  plan: (_, draft) => ({ findings: draft.steps.some(does('resets')) ? [] : unfitForNewData(draft, 3) }),
  // From here on, this step's receipt shows that a peer no longer has its database from before the reset.
  rewrite(batches, { id, order }) {
    const since = batches.find((batch) => batch.order === order)?.reset?.step;
    return batches.map((batch) =>
      batch.order >= order && batch.reset && batch.reset.step === since
        ? { ...batch, reset: { ...batch.reset, wipes: [...batch.reset.wipes, id] } }
        : batch,
    );
  },
});
