import * as declared from '../../core/actions/list.js';
import {
  agentProblems,
  chartProblems,
  inspectBackup,
  surveyDownstream,
  type Downstream,
} from '../../core/actions/rancher/planning.js';
import { Fault, type Finding } from '../../core/finding.js';
import { required } from '../../core/plan/plan.js';
import { RANCHER } from '../../core/rancher/inventory.js';
import { Api, apiOf } from '../kubernetes/api.js';
import { checkChart } from '../kubernetes/check-chart.js';
import { throughApi, type ApiStep } from '../kubernetes/step.js';
import { observer } from '../observe/rounds.js';
import { Agents, problemsOf } from '../rancher/agents.js';
import { awaitAgents, awaitDns, awaitTunnels, verifyAgents } from '../rancher/await.js';
import { inspect, occupied } from '../rancher/inspect.js';
import * as install from '../rancher/install.js';
import { backUp, installOperator, restore } from '../rancher/operator.js';
import { findAgents, reach } from '../rancher/reach.js';
import { reinstallAgents, replaceTokens } from '../rancher/repair.js';

const observers = [
  observer(surveyDownstream, findAgents),
  observer(inspectBackup, inspect),
  observer(chartProblems, (context, { servers, chart }) => checkChart(context, apiOf(context.session, servers), chart)),
  observer(agentProblems, async ({ session, catalog }, { servers, pinned }) => {
    const api = apiOf(session, servers);
    if (!(await api.get(RANCHER))) return undefined;
    const clusters = pinned.map((one) => reach(catalog, one));
    return pinned.some(({ nodes }) => nodes.length) ? problemsOf(await new Agents(session, api, clusters).all()) : [];
  }),
];

/** Preflight has inspected the backup. The cluster may have changed while the approval waited. */
async function requireVacant({ api }: ApiStep): Promise<void> {
  const findings = await occupied(api);
  if (findings.length) throw new Fault(findings);
}

const withAgents =
  <With>(act: (step: ApiStep<With, Downstream>, agents: Agents) => Promise<Finding[] | void>) =>
  (step: ApiStep<With, Downstream>) => {
    const clusters = step.planned.clusters.map((pinned) => reach(step.catalog, pinned));
    return act(step, new Agents(step.session, step.api, clusters));
  };

export const inspectRancherBackup = throughApi(declared.inspectRancherBackup, requireVacant, { observers });
export const stopRancher = throughApi(declared.stopRancher, (step) => {
  const previous = reach(step.catalog, required(step.planned.previous, 'previous cluster'));
  return install.stopRancher(step, new Api(step.session, previous.all));
});
export const installBackupOperator = throughApi(declared.installBackupOperator, installOperator);
export const restoreRancher = throughApi(declared.restoreRancher, restore);
export const adaptLocalCluster = throughApi(declared.adaptLocalCluster, install.adaptLocal);
export const provideRancherTls = throughApi(declared.provideRancherTls, install.provideTls);
export const installRancher = throughApi(declared.installRancher, install.installRancher);
export const awaitRancherDns = throughApi(declared.awaitRancherDns, withAgents(awaitDns));
export const awaitClusterAgents = throughApi(declared.awaitClusterAgents, withAgents(awaitTunnels));
export const awaitNodeAgents = throughApi(declared.awaitNodeAgents, withAgents(awaitAgents));
export const reinstallNodeAgents = throughApi(declared.reinstallNodeAgents, withAgents(reinstallAgents));
export const replaceAgentTokens = throughApi(declared.replaceAgentTokens, withAgents(replaceTokens));
export const verifyNodeAgents = throughApi(declared.verifyNodeAgents, withAgents(verifyAgents), { proof: true });
export const backUpRancher = throughApi(declared.backUpRancher, backUp);
