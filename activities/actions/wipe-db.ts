import { ensureJoinSettings, seedAsTarget } from '../steps/join-address.js';
import type { HostAction } from '../steps/step.js';
import { keptVars, serviceVars } from '../steps/vars.js';

export const wipeDb: HostAction<'wipe-db'> = async (step) => {
  // First, so that the server is never empty with nothing to join, even if a person lifts its fence.
  await ensureJoinSettings(step, await seedAsTarget(step));
  await step.change('wipe', { ...serviceVars(step), ...keptVars(step) });
};
