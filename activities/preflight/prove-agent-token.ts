import { agentTokenProblems } from '../../core/preflight/agent-token.js';
import type { Finding } from '../../core/finding.js';
import type { Context } from '../session.js';
import type { Survey } from './survey.js';

/** For a rebuild from the seed's own data, by the password file that goes with that: a `kept` one, or its present one. */
export async function seedAgentTokenProblems({ session }: Context, survey: Survey, kept?: string): Promise<Finding[]> {
  const servers = survey.reached.filter(({ seen }) => seen.role === 'server');
  const seed = servers.find(({ node }) => node.name === survey.seed);
  if (!seed) return [];
  const [host, path] = [session.host(seed.node), kept ?? `${seed.install.dataDir}/server/cred/passwd`];
  if (!(await host.run('list-files', { paths: [path], depth: 0 }))) return [];
  return agentTokenProblems(
    `the database of ${seed.node.name}`,
    await host.run('read-file', { path }),
    servers.map(({ node, install }) => ({ name: node.name, agentToken: install.agentToken })),
  );
}
