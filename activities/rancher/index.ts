import { Fault, type Finding } from '../../core/finding.js';
import type { Move } from '../../core/rancher/move.js';
import type { Catalog } from '../catalog.js';
import { Api } from '../kubernetes/api.js';
import { throughApi, type ApiStep, type Register } from '../kubernetes/step.js';
import { Agents } from './agents.js';
import { awaitAgents, awaitDns, awaitTunnels, verifyAgents } from './await.js';
import { occupied } from './inspect.js';
import { adaptLocal, installRancher, provideTls, stopRancher } from './install.js';
import { backUp, installOperator, restore } from './operator.js';
import type { Downstream } from './preparers.js';
import { reach } from './reach.js';
import { reinstallAgents, replaceTokens } from './repair.js';

export { RANCHER_PREPARERS } from './preparers.js';

/** Preflight has inspected the backup. The cluster may have changed while the approval waited. */
async function requireVacant({ api }: ApiStep): Promise<void> {
  const findings = await occupied(api);
  if (findings.length) throw new Fault(findings);
}

export function rancherActivities(register: Register, catalog: Catalog) {
  const downstream = <With>(
    act: (step: ApiStep<With, Downstream>, agents: Agents) => Promise<Finding[] | void>,
    options?: { proof: boolean },
  ) =>
    register(
      throughApi((step: ApiStep<With, Downstream>) => {
        const clusters = step.prepared.clusters.map((pinned) => reach(catalog, pinned));
        return act(step, new Agents(step.session, step.api, clusters));
      }, options),
    );
  const stop = (step: ApiStep<unknown, Move>) =>
    stopRancher(step, new Api(step.session, reach(catalog, step.prepared.previous!).all));

  return {
    'inspect-rancher-backup': register(throughApi(requireVacant)),
    'stop-rancher': register(throughApi(stop)),
    'install-backup-operator': register(throughApi(installOperator)),
    'restore-rancher': register(throughApi(restore)),
    'adapt-local-cluster': register(throughApi(adaptLocal)),
    'provide-rancher-tls': register(throughApi(provideTls)),
    'install-rancher': register(throughApi(installRancher)),
    'await-rancher-dns': downstream(awaitDns),
    'await-cluster-agents': downstream(awaitTunnels),
    'await-node-agents': downstream(awaitAgents),
    'reinstall-node-agents': downstream(reinstallAgents),
    'replace-agent-tokens': downstream(replaceTokens),
    'verify-node-agents': downstream(verifyAgents, { proof: true }),
    'back-up-rancher': register(throughApi(backUp)),
  };
}
