import { ACTIONS, type ActionName, type InputsOf } from '../actions/index.js';
import type { LiveRequest } from '../etcd/live-change.js';

/** A step that will run, with its values and the nodes that it names, if it names any. */
export interface Intended {
  action: ActionName;
  with: unknown;
  nodes: string[];
}

/** What preflight has to prove for these steps. */
export function intentOf(steps: Intended[]) {
  const first = <Name extends ActionName>(name: Name) =>
    steps.find(({ action }) => action === name)?.with as InputsOf<Name> | undefined;
  const milestones = steps.map(({ action }) => ACTIONS[action].milestone);
  const isWhole = milestones.includes('reset') || milestones.includes('undo');
  const namedBy = (name: ActionName) =>
    steps.flatMap(({ action, nodes }) => (action === name && !isWhole ? nodes : []));
  const joining = namedBy('rejoin');
  const isLive = !isWhole && (joining.length > 0 || steps.some(({ action }) => ACTIONS[action].live));
  return {
    first,
    movesData: milestones.includes('reset') || milestones.includes('wipe'),
    trustsSeed: first('cluster-reset')?.from === 'current' && !milestones.includes('undo'),
    live: isLive ? ({ leaving: first('remove-member')?.server, joining } satisfies LiveRequest) : undefined,
    /** The servers that start with whatever data they have. */
    starting: namedBy('start-service'),
  };
}
