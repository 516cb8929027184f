import { advise as decide } from '../../core/advice/advise.js';
import { readRunbook } from '../../core/advice/prove.js';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { diagnose } from '../../core/doctor/diagnose.js';
import { examine } from '../doctor/examine.js';
import { inRounds, observer } from '../observe/rounds.js';
import type { Context } from '../session.js';

const runbooks = observer(readRunbook, ({ catalog }, name) =>
  Promise.resolve(catalog.readRunbook(catalog.pathOf('runbook', name))),
);

/** They bring every action and Temporal's client with them, and a healthy cluster needs none. */
async function observersOfRuns() {
  const { OBSERVERS } = await import('./preflight.js');
  return [...OBSERVERS, runbooks];
}

/** Examines the cluster, and proves the repair that it needs. Commands call it `label`. Changes nothing. */
export async function advise(context: Context, cluster: Cluster, label = cluster.name, asker?: string) {
  const examination = await examine(context, cluster, label);
  const observers = diagnose(examination.facts).repair ? await observersOfRuns() : [];
  const advice = await inRounds(context, observers, () => decide(cluster, examination.facts, asker));
  const { session } = context;
  const verdict = { ...advice.verdict, summary: session.redactor.scrub(advice.verdict.summary) };
  return { ...examination, advice: { ...advice, verdict, findings: session.scrub(advice.findings) } };
}
