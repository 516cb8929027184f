import type { Planning } from '../plan/rounds.js';
import { readHostFile } from './observables.js';
import { reachedServers, type Survey } from './survey.js';
import { nodePassword, parsePasswords } from '../cluster/passwords.js';
import { fingerprint } from '../cluster/token.js';
import { error, type Finding } from '../finding.js';

/**
 * A server rewrites `cred/passwd` from its `agent-token`, the reset too. Its next start finds the file newer than the
 * restored cluster's copy, and ends there: https://github.com/rancher/rke2/issues/5785
 */
export function agentTokenProblems(
  snapshot: string,
  passwordFile: string | undefined,
  servers: { name: string; agentToken: string | undefined }[],
): Finding[] {
  const passwords = parsePasswords(passwordFile);
  const [wanted, serverPassword] = [passwords.get('node'), passwords.get('server')];
  if (!wanted || !serverPassword) return [];
  const differing = servers.filter(({ agentToken }) => (nodePassword(agentToken ?? '') || serverPassword) !== wanted);
  if (!differing.length) return [];

  const hadNone = wanted === serverPassword;
  const remedy = hadNone
    ? 'Remove "agent-token" and "agent-token-file" from them.'
    : 'Give them the "agent-token" of that time, which is the "token" that the agents had. If it is lost, a server starts only after its server/cred/passwd has been deleted, each time.';
  const evidence = [
    `${snapshot} has ${hadNone ? 'none' : `#${fingerprint(wanted)}`}`,
    ...differing.map(
      ({ name, agentToken }) => `${name} has ${agentToken ? `#${fingerprint(nodePassword(agentToken))}` : 'none'}`,
    ),
  ];
  const message = `servers have another agent-token than ${snapshot}, so they would not start on its data`;
  return [error('agent-token-differs', message, remedy, { evidence })];
}

export const agentTokensOf = (survey: Survey) =>
  reachedServers(survey).map(({ node, install }) => ({ name: node.name, agentToken: install.agentToken }));

/** For a rebuild from the seed's own data, by the password file that goes with that: a `kept` one, or its present one. */
export function* seedAgentTokenProblems(survey: Survey, kept?: string): Planning<Finding[]> {
  const seed = reachedServers(survey).find(({ node }) => node.name === survey.seed);
  if (!seed) return [];
  const passwords = yield* readHostFile({
    node: seed.node,
    path: kept ?? `${seed.install.dataDir}/server/cred/passwd`,
  });
  return passwords === undefined
    ? []
    : agentTokenProblems(`the database of ${seed.node.name}`, passwords, agentTokensOf(survey));
}
