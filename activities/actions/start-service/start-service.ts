import * as declared from '../../../core/actions/list.js';
import { ensureJoinSettings, seedAsTarget } from '../../steps/join-address.js';
import { onHost } from '../../steps/step.js';
import { keptVars, serviceVars } from '../../steps/vars.js';
import { writeMarker } from './write-marker.js';

export const startService = onHost(
  declared.startService,
  async (step) => {
    const { node, batch, seen } = step;
    if (node.runbookRole === 'control-plane' && batch.reset) {
      // A server without etcd needs its join address at every start, and after a reset only the seed can answer.
      await ensureJoinSettings(step, await seedAsTarget(step));
      // It has no database, but its credentials may be newer than the restored cluster's.
      const vars = { ...serviceVars(step), ...keptVars(step) };
      if (seen.hasFence) await step.change('wipe', vars, { suffix: 'credentials', repeat: 'unfinished' });
    }
    await step.change('start', { ...serviceVars(step), expect_database: seen.runsEtcd ? 'present' : 'any' });
  },
  { besideCheck: async (check) => (check.planned?.writesMarker ? writeMarker(check) : undefined) },
);
