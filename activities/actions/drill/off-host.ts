// A disaster takes the hosts' own token and S3 settings with it, so a drill proves that there are others.
import { bucketProblems, tokenProblems } from '../../../core/actions/drill/findings.js';
import type { Token } from '../../../core/cluster/token.js';
import { Fault, messageOf, type Finding } from '../../../core/finding.js';
import type { ReachedCluster, Source } from '../../../core/host/observation.js';
import { noBootstrap, wrongToken } from '../../../core/preflight/snapshot-fit.js';
import type { Content } from '../../../core/snapshots/content.js';
import { openWithToken } from '../../../snapshot/bootstrap.js';
import { clusterFileToken, tokensOn } from '../../observe/tokens.js';
import type { Session } from '../../session.js';
import { reachedThrough, s3Settings, withS3 } from '../../snapshots/bucket.js';

export async function proveOffHostToken(session: Session, source: Source, name: string, { bootstrap }: Content) {
  if (!bootstrap.size) throw new Fault(noBootstrap(name));
  const token = await offHostToken(session, source, name, [...bootstrap.keys()], (one) =>
    openWithToken(bootstrap, one),
  );
  if (token.wrong) throw new Fault(token.wrong);
  return token;
}

/** The cluster file's token must open the snapshot. Only if there is none do the hosts' stand in. */
export async function offHostToken(
  session: Session,
  { cluster, servers }: Source,
  name: string,
  wanted: string[],
  opens: (token: Token) => unknown,
) {
  const candidates = cluster.token ? await clusterFileToken(session, cluster) : servers.flatMap(tokensOn);
  const token = candidates.find(opens);
  if (token) return { detail: `${token.location} opens it`, risks: tokenProblems(cluster.token) };
  const wrong = wrongToken(name, wanted, candidates);
  if (!cluster.token) return { wrong };
  const message = `${name} was taken under another token than the one that is held off the hosts`;
  const right = servers.flatMap(tokensOn).find(opens);
  const remedy = `Keep the token that you hold, since older snapshots may need it. Copy ${right?.location ?? 'the token of that time'} to a new file, and name that as "token" in the cluster file.`;
  return { wrong: { ...wrong, message, remedy } };
}

export async function bucketOnlyOnHosts(
  session: Session,
  { cluster, servers }: ReachedCluster,
  place: { bucket: string; key: string },
): Promise<Finding[]> {
  const [own, used] = [await s3Settings(session, cluster, []), await s3Settings(session, cluster, servers)];
  const traits = { endpoint: 'endpoint', bucket: 'name', folder: 'folder', ca: 'CA', credentials: 'keys' } as const;
  const onlyOnServers = (Object.keys(traits) as (keyof typeof traits)[])
    .filter((key) => JSON.stringify(own[key]) !== JSON.stringify(used[key]))
    .map((key) => traits[key]);
  const through = await reachedThrough(used);
  // With no endpoint or keys of its own, the request would go to AWS, or with the worker's own identity.
  const failure =
    through || onlyOnServers.length
      ? undefined
      : await withS3(own, (s3) => s3.find(place.bucket, place.key)).then(
          (found) => (found ? undefined : `it finds no ${place.key}`),
          messageOf,
        );
  return bucketProblems({ endpoint: used.endpoint, through, onlyOnServers, failure }, cluster.nodes);
}
