import { carriesMarker } from '../../core/host/observation.js';
import { wantedBy } from '../../core/plan/plan.js';
import { ensureJoinSettings, seedAsTarget } from '../steps/join-address.js';
import type { HostAction } from '../steps/step.js';
import { serviceVars } from '../steps/vars.js';

export const rejoin: HostAction<'rejoin'> = async (step) => {
  // If a person has joined it by hand, only what is left of its fence has to go.
  const joined = carriesMarker(step.seen, wantedBy(step.operation, step.batch.reset));
  if (!joined) await ensureJoinSettings(step, await seedAsTarget(step));
  await step.change('start', { ...serviceVars(step), expect_database: joined ? 'present' : 'absent' });
};
