import { Fault, warning } from '../../core/finding.js';
import { datastoreNameOf } from '../../core/host/datastore.js';
import type { Install } from '../../core/host/install.js';
import {
  joinUrl,
  lastingOverride,
  meetsTarget,
  overrideFiles,
  overridesOf,
  whyAddressIsWrong,
  type JoinTarget,
} from '../../core/host/join.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { seedOf, serversOf, type Operation } from '../../core/plan/plan.js';
import { discover } from '../observe/observe.js';
import { operationToken } from '../observe/tokens.js';
import type { OperationContext } from '../session.js';
import { runChange, type Step } from './step.js';
import { overrideVars } from './vars.js';

export async function seedAsTarget(context: OperationContext): Promise<JoinTarget> {
  const seed = await discover(context.session, seedOf(context.operation));
  return { server: joinUrl(seed.install), token: await operationToken(context, seed) };
}

/** The variables of override.sh. */
export const replacing = (
  operation: Operation,
  host: Pick<ReachedNode, 'node' | 'install'>,
  files: { path: string; text: string }[],
) => ({
  ...overrideVars(operation, host),
  remove: overridesOf(host.install).filter((old) => !files.some(({ path }) => path === old)),
  write: files.flatMap(({ path, text }) => [path, text]),
});

/** Overrides the node's join address and token where they differ, then works out its configuration again to be sure. */
export async function ensureJoinSettings(step: Step, target: JoinTarget): Promise<Install> {
  const { session, node, install, change } = step;
  // What an earlier operation has left may name files that this one replaces.
  if (!overridesOf(install).length && meetsTarget(install.join, target)) return install;
  await change('override', replacing(step.operation, step, overrideFiles(node, install, target)), {
    suffix: 'join',
    repeat: 'always',
  });

  const { install: after } = await discover(session, node);
  if (meetsTarget(after.join, target)) return after;
  const evidence = ['server', 'token', 'token-file'].map(
    (key) => `${key} comes from ${after.settings.sourceOf(key) ?? 'nowhere'}`,
  );
  const message = 'something overrides the join address or token that requorum gave it';
  throw Fault.of('join-overridden', message, 'Remove that setting.', { node: node.name, evidence });
}

/** Cuts each override down to what the user's own configuration cannot do without, and names what stays. */
export async function tidyOverrides(context: OperationContext, reached: ReachedNode[], order: number) {
  const { operation } = context;
  const servers = serversOf(operation).flatMap((node) =>
    reached.filter((one) => one.node.name === node.name).map((one) => ({ ...one, node })),
  );
  const overridden = servers.filter(({ install }) => overridesOf(install).length);
  if (!overridden.length) return [];

  const { token, server: seedsUrl } = await seedAsTarget(context);
  const leaving = operation.live?.leaving;
  const gone = [
    ...operation.fenced.flatMap(({ name, peerEndpoints }) => [name, ...peerEndpoints.map(({ host }) => host)]),
    ...(operation.newServers?.oldServers ?? []).flatMap(({ addresses, aliases }) => [...addresses, ...aliases]),
    ...(leaving?.forGood ? [leaving.name, ...leaving.addresses] : []),
  ];
  const findings = overridden.map(async ({ node, install, seen }) => {
    const kept = (why: string, remedy: string, evidence: string[]) => {
      const message = `requorum's join settings stay in place, because ${why}`;
      return warning('override-kept', message, remedy, { node: node.name, evidence });
    };
    if (seen.runsEtcd && seen.database !== datastoreNameOf(operation))
      return kept('it has not rejoined yet', 'Join it with add-server, which tidies them up.', overridesOf(install));

    // The reset has cancelled the seed's address, and its own may be that of a server which is gone.
    const peer = install.ownJoin.server ? servers.find((one) => one.node.runbookRole === 'peer') : undefined;
    const server = node.runbookRole === 'seed' ? install.join.server || (peer && joinUrl(peer.install)) : seedsUrl;
    const { reasons, files } = lastingOverride(node, install, { token, server, gone });
    if (!seen.closed) {
      await runChange(context, node, {
        step: '+tidy',
        action: 'tidy',
        order,
        script: 'override',
        vars: replacing(operation, { node, install }, files),
        timeoutMs: 60_000,
        repeat: 'always',
        resumedAt: 0,
      });
    }
    if (files.length) {
      const remedy = 'Put that right in your own configuration, delete these files, and run "systemctl daemon-reload".';
      const paths = files.map(({ path }) => path);
      return kept(reasons.join('; '), remedy, paths);
    }
    const deadEnd = install.ownJoin.server && whyAddressIsWrong(install, install.ownJoin.server, gone);
    const remedy = 'It can still start, as long as it has its database. Point "server" at a server that stays.';
    return deadEnd ? warning('join-address-gone', deadEnd, remedy, { node: node.name }) : [];
  });
  return (await Promise.all(findings)).flat();
}
