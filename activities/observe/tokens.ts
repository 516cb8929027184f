import { fingerprint, parseToken, type Token } from '../../core/cluster/token.js';
import { Fault, findingsOf, type Finding } from '../../core/finding.js';
import type { ReachedNode, Source } from '../../core/host/observation.js';
import { serversOf } from '../../core/plan/plan.js';
import { noBootstrap, unusedToken, wrongToken } from '../../core/preflight/snapshot-fit.js';
import { describeSecret, type SecretRef } from '../../core/secrets.js';
import type { Content } from '../../core/snapshots/content.js';
import { openWithToken } from '../../snapshot/bootstrap.js';
import type { Context, OperationContext, Session } from '../session.js';
import { discover } from './observe.js';

const located = (token: Token, location: string) => ({ ...token, location, fingerprint: fingerprint(token.password) });

export async function clusterFileToken(session: Session, { token: ref }: { token?: SecretRef | undefined }) {
  if (!ref) return [];
  const token = parseToken(await session.secret(ref));
  if (!token) {
    const remedy = "Use the content of a server's server/token file, or the password that it ends in.";
    throw Fault.of('token-invalid', `${describeSecret(ref)} does not hold a server token`, remedy);
  }
  session.redactor.remember(token.password);
  return [located(token, describeSecret(ref))];
}

export const tokensOn = ({ node, install }: ReachedNode) =>
  [install.storedToken, install.join.token].flatMap((token) =>
    token ? located(token, `${token.location} on ${node.name}`) : [],
  );

/** Every token that may open a snapshot, the cluster file's first. `ifUnreadable` is for going on without that one. */
export const knownTokens = async (
  session: Session,
  { cluster, servers }: Source,
  ifUnreadable?: (thrown: unknown) => never[],
) => [...(await clusterFileToken(session, cluster).catch(ifUnreadable)), ...servers.flatMap(tokensOn)];

/** The Plan holds only a fingerprint, and steps move token files, so the token is looked for anew each time. */
export async function operationToken({ session, operation }: OperationContext, seed: ReachedNode): Promise<Token> {
  const wanted = operation.token?.fingerprint;
  const sources = [
    () => tokensOn(seed),
    () => clusterFileToken(session, operation.cluster),
    ...serversOf(operation).map((node) => async () => tokensOn(await discover(session, node))),
  ];
  for (const source of sources) {
    const token = (await source()).find((one) => !wanted || one.fingerprint === wanted);
    if (!token) continue;
    // Only the seed's own token is sure to name the right CA.
    const isSeeds = seed.install.storedToken && token.location === tokensOn(seed)[0]?.location;
    return isSeeds ? token : { ...token, caHash: '' };
  }
  const remedy = `Keep a copy of any token that is in ${operation.token?.location ?? 'server/token on the seed'} now, and then put this one back there.`;
  throw Fault.of('token-lost', 'the token that this operation needs can no longer be found', remedy);
}

export async function proveToken(
  { session }: Context,
  source: Source,
  name: string,
  { bootstrap }: Pick<Content, 'bootstrap'>,
) {
  if (!bootstrap.size) return { problems: [noBootstrap(name)] };
  const problems: Finding[] = [];
  const given = await clusterFileToken(session, source.cluster).catch((thrown: unknown) => {
    problems.push(...findingsOf(thrown));
    return [];
  });
  const candidates = [...given, ...source.servers.flatMap(tokensOn)];
  for (const token of candidates) {
    const files = openWithToken(bootstrap, token);
    if (!files) continue;
    if (given[0] && given[0].password !== token.password)
      problems.push(unusedToken(name, given[0].location, token.location));
    return { token: { fingerprint: token.fingerprint, location: token.location }, files, problems };
  }
  return { problems: [...problems, wrongToken(name, [...bootstrap.keys()], candidates)] };
}
