import type { Cluster } from '../../core/cluster/cluster-file.js';
import { fingerprint, parseToken, type Token } from '../../core/cluster/token.js';
import { Fault, findingsOf, type Finding } from '../../core/finding.js';
import type { LocatedToken } from '../../core/host/install.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { serversOf } from '../../core/plan/plan.js';
import { noBootstrap, unusedToken, wrongToken } from '../../core/preflight/snapshot-fit.js';
import { describeSecret } from '../../core/secrets.js';
import type { Content } from '../../core/snapshots/content.js';
import { openWithToken } from '../../snapshot/bootstrap.js';
import type { Context, OperationContext, Session } from '../session.js';
import { discover } from './observe.js';

export async function clusterFileToken(
  session: Session,
  { token: ref }: Pick<Cluster, 'token'>,
): Promise<LocatedToken[]> {
  if (!ref) return [];
  const token = parseToken(await session.secret(ref));
  if (!token) {
    const remedy = "Use the content of a server's server/token file, or the password that it ends in.";
    throw Fault.of('token-invalid', `${describeSecret(ref)} does not hold a server token`, remedy);
  }
  session.redactor.remember(token.password);
  return [{ ...token, location: describeSecret(ref) }];
}

export const tokensOn = ({ node, install }: ReachedNode): LocatedToken[] =>
  [install.storedToken, install.join.token].flatMap((token) =>
    token ? { ...token, location: `${token.location} on ${node.name}` } : [],
  );

/** The Plan holds only a fingerprint, and steps move token files, so the token is looked for anew each time. */
export async function operationToken({ session, operation }: OperationContext, seed: ReachedNode): Promise<Token> {
  const wanted = operation.token?.fingerprint;
  const sources = [
    () => tokensOn(seed),
    () => clusterFileToken(session, operation.cluster),
    ...serversOf(operation).map((node) => async () => tokensOn(await discover(session, node))),
  ];
  for (const source of sources) {
    const token = (await source()).find(({ password }) => !wanted || fingerprint(password) === wanted);
    // Only the seed's own token is sure to name the right CA.
    if (token)
      return token.location === tokensOn(seed)[0]?.location && seed.install.storedToken
        ? token
        : { ...token, caHash: '' };
  }
  const remedy = `Keep a copy of any token that is in ${operation.token?.location ?? 'server/token on the seed'} now, and then put this one back there.`;
  throw Fault.of('token-lost', 'the token that this operation needs can no longer be found', remedy);
}

export async function proveToken(
  { session }: Context,
  cluster: Pick<Cluster, 'token'>,
  servers: ReachedNode[],
  name: string,
  { bootstrap }: Content,
) {
  if (!bootstrap.size) return { problems: [noBootstrap(name)] };
  const problems: Finding[] = [];
  const given = await clusterFileToken(session, cluster).catch(
    (thrown: unknown) => void problems.push(...findingsOf(thrown)),
  );
  const candidates = [...(given ?? []), ...servers.flatMap(tokensOn)].map((token) => ({
    ...token,
    fingerprint: fingerprint(token.password),
  }));

  for (const { password, caHash, location, fingerprint: print } of candidates) {
    const data = openWithToken(bootstrap, { password, caHash });
    if (!data) continue;
    if (given?.[0] && given[0].password !== password) problems.push(unusedToken(name, given[0].location, location));
    return { token: { fingerprint: print, location }, files: data, problems };
  }
  return { problems: [...problems, wrongToken(name, [...bootstrap.keys()], candidates)] };
}
