import * as declared from '../../../core/actions/list.js';
import { headline } from '../../../core/finding.js';
import { carriesMarker, hasReceipt, viewOf } from '../../../core/host/observation.js';
import { wantedBy } from '../../../core/plan/plan.js';
import { observe } from '../../observe/observe.js';
import type { BatchContext } from '../../steps/activity.js';
import { ensureJoinSettings, seedAsTarget } from '../../steps/join-address.js';
import { onHost } from '../../steps/step.js';
import { serviceVars } from '../../steps/vars.js';
import { promote } from './promote.js';

export const rejoin = onHost(
  declared.rejoin,
  async (step) => {
    // If a person has joined it by hand, only what is left of its fence has to go.
    const joined = carriesMarker(step.seen, wantedBy(step.operation, step.batch.reset));
    if (!joined) await ensureJoinSettings(step, await seedAsTarget(step));
    await step.change('start', { ...serviceVars(step), expect_database: joined ? 'present' : 'absent' });
  },
  { besideCheck: promote, explainNeeds: joinedButSilent },
);

/** A peer that fails once it votes takes the seed's quorum with it, and the seed would get the blame. */
async function joinedButSilent({ session, operation, batch }: BatchContext): Promise<string[]> {
  const peers = operation.nodes.filter((node) => node.runbookRole === 'peer' && !batch.nodes.includes(node.name));
  const { reached, silent } = await observe(session, peers, operation.id);
  return [
    ...silent.map(({ problem }) => headline(problem)),
    ...reached
      .filter(({ seen }) => hasReceipt(seen, batch.step, 'verified') && !viewOf(seen))
      .map(
        ({ seen: { name, unit, service } }) =>
          `${name} has joined, but its etcd is silent: ${unit} is ${service.state}. Mend and start it.`,
      ),
  ];
}
