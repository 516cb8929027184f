// In an outage, one look at a stopped server serves a step's check and the next step, and it begins as soon as the job has ended.
import { randomUUID } from 'node:crypto';
import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { CONDITIONS } from '../../core/conditions/index.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { datastoreOf } from '../../core/host/datastore.js';
import { serversOf } from '../../core/plan/plan.js';
import { observe, type ObservedNodes } from '../observe/observe.js';
import { readDatabaseState } from '../observe/restored.js';
import type { Look, Session } from '../session.js';
import type { BatchContext, WorkerStep } from './activity.js';

const FRESH_MS = 2000;

const isFresh = (at: number) => performance.now() - at <= FRESH_MS;

/** Such a server cannot change by itself. A step's script still tests the fence and the unit before it acts. */
export const isHeldStill = ({ seen }: ReachedNode) =>
  seen.hasFence && ['inactive', 'failed'].includes(seen.service.state);

/** After a job that leaves its server stopped, begins the check's look while Temporal is still starting that check. */
export function lookAhead({ session, operation, batch }: BatchContext, node: ClusterNode): void {
  const conditions = batch.checks.filter(({ nodes }) => nodes.includes(node.name)).map(({ condition }) => condition);
  if (!conditions.includes('service: stopped') && !conditions.includes('etcd: down')) return;
  const at = performance.now();
  const provesData = conditions.some((one) => CONDITIONS[one].probe === 'content');
  // In a step on several nodes, the others may still be at their own jobs.
  for (const server of serversOf(operation).filter(({ name }) => name === node.name || batch.nodes.length === 1)) {
    const reached = Promise.all([
      observe(session, [server], operation.id),
      provesData && server.name === node.name
        ? readDatabaseState(session.host(server), server.dataDir, datastoreOf(operation)).catch(session.passOver)
        : undefined,
    ]).then(
      ([
        {
          reached: [one],
        },
        databaseState,
      ]) => (one?.seen.dataDir === server.dataDir ? { ...one, databaseState } : undefined),
    );
    session.looksAhead.set(server.name, { step: batch.step, at, reached });
  }
}

/** Gives the function by which a check looks at every node. It passes over those that it has just seen held still, unless they are `awaited`. */
export function looksFor({ session, operation, batch }: BatchContext) {
  const known = new Map<string, Look>([...session.looksAhead].filter(([, { step }]) => step === batch.step));
  session.looksAhead.clear();
  return async (awaited: string[]): Promise<ObservedNodes & { at: number }> => {
    const still = new Map<string, ReachedNode>();
    let at = performance.now();
    for (const [name, look] of known) {
      const one = !awaited.includes(name) && isFresh(look.at) && (await look.reached);
      if (!one || !isHeldStill(one)) continue;
      still.set(name, one);
      at = Math.min(at, look.at);
    }

    const [rest, now] = [operation.nodes.filter(({ name }) => !still.has(name)), performance.now()];
    const observed = await observe(session, rest, operation.id, batch.settling);
    for (const one of observed.reached)
      known.set(one.node.name, { step: batch.step, at: now, reached: Promise.resolve(one) });

    const reached = operation.nodes.flatMap((node) => {
      const one = still.get(node.name) ?? observed.reached.find((other) => other.node.name === node.name);
      return one ? [{ ...one, node }] : [];
    });
    const nodes = operation.nodes.flatMap(
      ({ name }) => still.get(name)?.seen ?? observed.nodes.filter((one) => one.name === name),
    );
    return { nodes, reached, silent: observed.silent, at };
  };
}

/** Keeps what a check that has passed saw. The next step asks for it by its id. */
export function keepSight(session: Session, { at, reached: all }: { at: number; reached: ReachedNode[] }) {
  const reached = all.filter(isHeldStill);
  session.lastSight = reached.length ? { id: randomUUID(), at, reached, usedFor: new Set() } : undefined;
  return session.lastSight?.id;
}

/** The `targets` as the check just before this step saw them, if it saw them all held still. A second try looks anew. */
export function takeSight(step: WorkerStep, node: string, targets: ClusterNode[]): ObservedNodes | undefined {
  const sight = step.session.lastSight;
  if (!sight || sight.id !== step.sight || sight.usedFor.has(node)) return undefined;
  sight.usedFor.add(node);
  const reached = targets.flatMap((target) =>
    sight.reached.filter((one) => one.node.name === target.name).map((one) => ({ ...one, node: target })),
  );
  if (reached.length < targets.length || step.attempt > 1 || !isFresh(sight.at)) return undefined;
  return { nodes: reached.map(({ seen }) => seen), reached, silent: [] };
}
