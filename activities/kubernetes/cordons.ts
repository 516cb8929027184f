import { findingsOf, reasonOf, warning, type Finding } from '../../core/finding.js';
import { serversOf, type Operation } from '../../core/plan/plan.js';
import type { Session } from '../session.js';
import { Api } from './api.js';

/** Labels a Node that a run has cordoned with the operation's id. A Node that a person has cordoned never gets it. */
export const CORDON_LABEL = 'requorum/cordoned-by';

export const cordonPatch = (operation: string | null) => ({
  metadata: { labels: { [CORDON_LABEL]: operation } },
  spec: { unschedulable: operation ? true : null },
});

export async function uncordonAll(api: Api, ...filters: string[]): Promise<void> {
  for (const { metadata } of await api.list('nodes', ...filters))
    await api.patch({ resource: 'nodes', name: metadata.name }, cordonPatch(null));
}

/** For an operation that ends before its own uncordon. */
export async function liftCordons(session: Session, operation: Operation): Promise<Finding[]> {
  const selector = `--selector=${CORDON_LABEL}=${operation.id}`;
  try {
    await uncordonAll(new Api(session, serversOf(operation)), selector);
    return [];
  } catch (thrown) {
    const message = 'whether this run has left a Node cordoned is not checked';
    const evidence = session.scrub(findingsOf(thrown)).map(reasonOf);
    return [warning('not-checked', message, `Run "kubectl uncordon ${selector}".`, { evidence })];
  }
}
