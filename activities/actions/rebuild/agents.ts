import * as declared from '../../../core/actions/list.js';
import { formatEndpoint, parseEndpoint } from '../../../core/cluster/network.js';
import { Fault, info, type Finding } from '../../../core/finding.js';
import { agentOverride } from '../../../core/host/join.js';
import { required, seedOf } from '../../../core/plan/plan.js';
import { unique } from '../../../core/text.js';
import { leadsTo } from '../../../remote/leads-to.js';
import { discover } from '../../observe/observe.js';
import { replacing } from '../../steps/join-address.js';
import { onHost, type Step } from '../../steps/step.js';
import { formerOverrideVars, serviceVars } from '../../steps/vars.js';

export const pointAgent = onHost(declared.pointAgent, async (step) => {
  const findings = await point(step);
  await step.change('restart', serviceVars(step));
  return findings;
});

/** It throws if the agent cannot reach the seed, since a restart would then only stop its kubelet. */
async function point(step: Step): Promise<Finding[]> {
  const { session, operation, node, install } = step;
  const seed = await discover(session, seedOf(operation));
  const ca = required(seed.install.serverCa, 'authority on the seed');
  const host = session.host(node);
  // An old server has a certificate of the same authority.
  const old = (operation.newServers?.oldServers ?? []).flatMap(({ addresses, aliases }) => [...addresses, ...aliases]);
  const own = parseEndpoint(install.ownJoin.server ?? '');
  const change = (files: ReturnType<typeof agentOverride>) =>
    step.change('override', replacing(operation, step, files), { suffix: 'join', repeat: 'always' });
  if (own && !old.includes(own.host) && (await leadsTo(host, own, ca))) {
    if (install.join.server !== install.ownJoin.server) await change([]);
    return [];
  }

  const { joinEndpoint, settings } = seed.install;
  const ways = unique([joinEndpoint.host, ...settings.list('node-external-ip'), seed.node.host]).map((address) => ({
    ...joinEndpoint,
    host: address,
  }));
  for (const way of ways) {
    if (!(await leadsTo(host, way, ca))) continue;
    const server = `https://${formatEndpoint(way)}`;
    const files = agentOverride(node, install, server);
    await change(files);
    const remedy =
      'Once its own "server" leads to the new servers, delete these files and run "systemctl daemon-reload".';
    const message = `it now joins through ${server}, since ${install.ownJoin.server ?? 'its own configuration'} leads to none of the new servers`;
    return [info('agent-pointed', message, remedy, { node: node.name, evidence: files.map(({ path }) => path) })];
  }
  const message = `it cannot reach the seed at ${ways.map(formatEndpoint).join(' or ')}`;
  throw Fault.of('join-unreachable', message, 'Open that port, or give it a "server" that it can reach.', {
    node: node.name,
  });
}

export const putBackAgent = onHost(declared.putBackAgent, (step) => {
  const { operation } = required(step.operation.undo, 'operation to undo');
  return step.change('put-back-agent', formerOverrideVars(step.operation, operation, step));
});
