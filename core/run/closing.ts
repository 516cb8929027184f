import { error, info, warning, type Finding } from '../finding.js';
import { fenceFiles } from '../host/layout.js';
import type { ReachedNode } from '../host/observation.js';
import type { Operation } from '../plan/plan.js';
import { pausedUntilItEnds } from '../rancher/provisioned.js';
import { runCommand } from './command.js';

export function leftOpen({ id }: Operation, withFence: ReachedNode[], paused: ReachedNode[] = []): Finding {
  const barred = withFence.length ? `, and ${withFence.map(({ node }) => node.name).join(', ')} cannot start` : '';
  return error(
    'operation-open',
    `operation ${id} is unfinished: it holds the cluster${barred}`,
    'It has to be finished or given up before any other repair.',
    { evidence: paused.length ? [pausedUntilItEnds([...paused.map(({ node }) => node.name), 'any agents'])] : [] },
  );
}

/** A runbook may mean to leave a server stopped. But one that runs with a fence would not survive a reboot. */
export function leftWithFence({ node, seen }: ReachedNode): Finding {
  const remedy = `To unlock it, read ${fenceFiles(node, seen.unit).note} there.`;
  return seen.service.state === 'active'
    ? error('runs-fenced', `${seen.unit} runs, but is locked against starting again`, remedy, { node: node.name })
    : info('stays-fenced', `${seen.unit} stays stopped, and locked against starting`, remedy, { node: node.name });
}

export const removed = ({ cluster }: Operation, { node: { name: node }, seen }: ReachedNode) =>
  info(
    'server-removed',
    `${seen.unit} stays locked against starting, and its old data is kept`,
    `Take it out of the cluster file. To bring it back: ${runCommand('add-server', cluster.name, { server: node })}`,
    { node },
  );

export const leftOut = ({ fenced, snapshot, databaseBytes, live, undo, cluster, objects }: Operation) =>
  fenced.flatMap(({ name: node, late }) => {
    const left = (has: string, remedy: string) =>
      warning('fenced-server', `it was left out, and still has ${has}`, remedy, { node });
    if (late) return left("this operation's claim", `Once it is back: requorum doctor -c ${cluster.name}`);
    if (undo && !undo.rebuilds) {
      const remedy = `Once it is back, and unless "requorum doctor" finds it healthy: ${runCommand('replace-server', cluster.name, { server: node })}`;
      return left('whatever data the undone operation gave it', remedy);
    }
    const remedy = `Once it is back: ${runCommand('add-server', cluster.name, { server: node })}`;
    const isOut = live ? live.leaving?.name === node : !objects && (snapshot ?? databaseBytes) !== undefined;
    return isOut ? left('the old data', remedy) : [];
  });
