import * as declared from '../../core/actions/list.js';
import { ensureJoinSettings, seedAsTarget } from '../steps/join-address.js';
import { onHost } from '../steps/step.js';
import { keptVars, serviceVars } from '../steps/vars.js';

export const wipeDb = onHost(declared.wipeDb, async (step) => {
  // First, so that the server is never empty with nothing to join, even if a person lifts its fence.
  await ensureJoinSettings(step, await seedAsTarget(step));
  await step.change('wipe', { ...serviceVars(step), ...keptVars(step) });
});
