import * as declared from '../../core/actions/list.js';
import { error, Fault, info, messageOf } from '../../core/finding.js';
import { wantedBy } from '../../core/plan/plan.js';
import { askEtcd } from '../observe/observe.js';
import { observeServers, tellEtcd } from '../steps/etcd-call.js';
import { onHost } from '../steps/step.js';

/** The key's value is the operation's id, so that the canary of an earlier rehearsal cannot pass for this one's. */
const keyOf = (name: string) => `/requorum/canary/${name}`;

export const writeCanary = onHost(declared.writeCanary, (step) =>
  tellEtcd(step, step, 'take the canary', (member) => member.put(keyOf(step.with.name), step.operation.id)),
);

export const checkCanaries = onHost(declared.checkCanaries, async (step) => {
  const { session, operation, with: canaries } = step;
  const servers = await observeServers(step);
  const evidence: string[] = [];
  for (const node of wantedBy(operation).members) {
    const remedy = 'Do not trust restores of this cluster until you know why.';
    const wrong = (message: string, isUnknown = false, cause?: unknown) =>
      new Fault(error('canary-wrong', message, remedy, { node }), isUnknown, { cause });
    const server = servers.find((one) => one.node.name === node);
    if (!server) throw wrong('it does not answer, so its canaries are unknown', true);
    const [present, absent] = await askEtcd(session, server, (member) =>
      Promise.all([canaries.present, canaries.absent].map((name) => member.get(keyOf(name)))),
    ).catch((thrown: unknown) => {
      throw wrong(`its canaries cannot be read: ${messageOf(thrown)}`, true, thrown);
    });
    if (present !== operation.id) throw wrong(`it lacks the canary "${canaries.present}"`);
    if (absent === operation.id) throw wrong(`it still has the canary "${canaries.absent}"`);
    evidence.push(`${node} has "${canaries.present}", and lacks "${canaries.absent}"`);
  }
  return [info('canaries', 'every member has just what was written before the snapshot', 'Nothing.', { evidence })];
});
