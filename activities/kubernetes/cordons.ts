import { findingsOf, reasonOf, warning, type Finding } from '../../core/finding.js';
import { viewOf, type ReachedNode } from '../../core/host/observation.js';
import { CORDON_LABEL } from '../../core/kubernetes/objects.js';
import type { Session } from '../session.js';
import { apiOf, type Api } from './api.js';

export const cordonPatch = (operation: string | null) => ({
  metadata: { labels: { [CORDON_LABEL]: operation } },
  spec: { unschedulable: operation ? true : null },
});

export async function uncordonAll(api: Api, ...filters: string[]): Promise<void> {
  for (const { metadata } of await api.list('nodes', ...filters))
    await api.patch({ resource: 'nodes', name: metadata.name }, cordonPatch(null));
}

/** Lifts the cordons of the operation `id`, which has ended before its own uncordon. */
export async function liftCordons(session: Session, servers: ReachedNode[], id: string): Promise<Finding[]> {
  const selector = `--selector=${CORDON_LABEL}=${id}`;
  const notLifted = (evidence: string[]) => {
    const message = `whether operation ${id} has left a Node cordoned is not checked`;
    return [warning('not-checked', message, `Once the API serves, run "kubectl uncordon ${selector}".`, { evidence })];
  };
  // Each API server would take until its deadline to say so.
  if (!servers.some(({ seen }) => viewOf(seen)?.serving)) return notLifted(['no etcd member serves']);
  return uncordonAll(apiOf(session, servers), selector).then(
    () => [],
    (thrown: unknown) => notLifted(session.scrub(findingsOf(thrown)).map(reasonOf)),
  );
}
