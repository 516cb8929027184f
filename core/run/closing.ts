import type { ClusterNode } from '../cluster/cluster-file.js';
import { fenceFiles } from '../host/layout.js';
import type { SeenNode } from '../host/observation.js';
import { error, info, warning, type Finding } from '../finding.js';
import type { Operation } from '../plan/plan.js';

/** What these findings need to know of a server. */
interface Server {
  node: ClusterNode;
  seen: SeenNode;
}

export function leftOpen({ id, undo, cluster }: Operation, fenced: Server[]): Finding {
  const barred = fenced.length ? `, and ${fenced.map(({ node }) => node.name).join(', ')} cannot start` : '';
  const again = ` If its seed cannot go on, begin again from another: requorum run undo -c ${cluster.name} --set seed=NAME`;
  const remedy = undo ? `Resume it.${undo.rebuilds ? again : ''}` : 'Resume it, or undo it.';
  return error('operation-open', `operation ${id} is unfinished: it holds the cluster${barred}`, remedy);
}

/** A server that a finished run leaves stopped is so by the runbook's wish. One that runs would not survive a reboot. */
export function leftFenced({ node, seen }: Server): Finding {
  const remedy = `To lift that, read ${fenceFiles(node, seen.unit).note} there.`;
  return seen.service.state === 'active'
    ? error('runs-fenced', `${seen.unit} runs, but is barred from starting again`, remedy, { node: node.name })
    : info('stays-fenced', `${seen.unit} stays stopped, and barred from starting`, remedy, { node: node.name });
}

export const removed = ({ cluster }: Operation, { node: { name: node }, seen }: Server) =>
  info(
    'server-removed',
    `${seen.unit} stays barred from starting, and its old data is kept`,
    `Take it out of the cluster file. To bring it back: requorum run add-server -c ${cluster.name} --set server=${node}`,
    { node },
  );

export const leftOut = ({ fenced, snapshot, databaseBytes, live, undo, cluster }: Operation) =>
  fenced.flatMap(({ name: node, late }) => {
    const left = (has: string, remedy: string) =>
      warning('fenced-server', `it was left out, and still has ${has}`, remedy, { node });
    if (late) return left("this operation's claim", `Once it is back: requorum resume -c ${cluster.name}`);
    if (undo && !undo.rebuilds) {
      const remedy = `Once it is back, and unless "requorum doctor" finds it sound: requorum run replace-server -c ${cluster.name} --set server=${node}`;
      return left('whatever data the undone operation gave it', remedy);
    }
    const remedy = `Once it is back: requorum run add-server -c ${cluster.name} --set server=${node}`;
    const isOut = live ? live.leaving?.name === node : (snapshot ?? databaseBytes) !== undefined;
    return isOut ? left('the old data', remedy) : [];
  });
