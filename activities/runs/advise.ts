import { advise as decide } from '../../core/advice/advise.js';
import { readRunbook } from '../../core/advice/prove.js';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { examine } from '../doctor/examine.js';
import { inRounds, observer } from '../observe/rounds.js';
import type { Context } from '../session.js';
import { OBSERVERS } from './preflight.js';
import { RESUME_OBSERVERS } from './reopen.js';

const runbooks = observer(readRunbook, ({ catalog }, name) =>
  Promise.resolve(catalog.readRunbook(catalog.pathOf('runbook', name))),
);

/** Examines the cluster, and proves the repair that it needs. Commands call it `label`. Changes nothing. */
export async function advise(context: Context, cluster: Cluster, label = cluster.name, asker?: string) {
  const examination = await examine(context, cluster, label);
  const advice = await inRounds(context, [...OBSERVERS, ...RESUME_OBSERVERS, runbooks], () =>
    decide(cluster, examination.facts, asker),
  );
  const { session } = context;
  const verdict = { ...advice.verdict, summary: session.redactor.scrub(advice.verdict.summary) };
  return { ...examination, advice: { ...advice, verdict, findings: session.scrub(advice.findings) } };
}
