// A disaster takes the hosts' own token and S3 settings with it.
import { fingerprint } from '../../core/cluster/token.js';
import { noBootstrap, wrongToken } from '../../core/diagnosis/snapshot-fit.js';
import { Fault, warning, type Finding } from '../../core/finding.js';
import { inWords } from '../../core/text.js';
import { openWithToken } from '../../snapshot/bootstrap.js';
import type { Content } from '../../snapshot/content.js';
import { reachedThrough, s3Settings } from '../snapshots/bucket.js';
import type { Look } from '../cluster/observe.js';
import type { Session } from '../session.js';
import { clusterFileToken, tokensOn } from '../cluster/tokens.js';

/** The cluster file's token must open the snapshot. Only if there is none do the hosts' stand in. */
export async function proveOffHostToken(
  session: Session,
  { cluster, servers }: Look,
  name: string,
  { bootstrap }: Content,
) {
  if (!bootstrap.size) throw new Fault(noBootstrap(name));
  const candidates = cluster.token ? await clusterFileToken(session, cluster) : servers.flatMap(tokensOn);
  const token = candidates.find((one) => openWithToken(bootstrap, one));
  if (!token) {
    const tried = candidates.map(({ location, password }) => ({ location, fingerprint: fingerprint(password) }));
    const wrong = wrongToken(name, [...bootstrap.keys()], tried);
    const message = `${name} was taken under another token than the one that is held off the hosts`;
    throw new Fault(cluster.token ? { ...wrong, message, remedy: `Bring ${tried[0]!.location} up to date.` } : wrong);
  }
  const remedy = 'Keep a copy of server/token with the worker, and name it as "token" in the cluster file.';
  const findings = cluster.token
    ? []
    : [
        warning(
          'no-offsite-token',
          'only the hosts have the token, and without it no snapshot can be restored',
          remedy,
        ),
      ];
  return { detail: `${token.location} opens it`, findings };
}

export async function bucketOnlyOnHosts(session: Session, { cluster, servers }: Look): Promise<Finding[]> {
  const [own, used] = [await s3Settings(session, cluster, []), await s3Settings(session, cluster, servers)];
  const traits = { endpoint: 'endpoint', bucket: 'name', folder: 'folder', ca: 'CA', credentials: 'keys' } as const;
  const missing = (Object.keys(traits) as (keyof typeof traits)[]).filter(
    (key) => JSON.stringify(own[key]) !== JSON.stringify(used[key]),
  );
  const through = reachedThrough(session);
  return [
    missing.length > 0 &&
      warning(
        'no-offsite-credentials',
        `only the hosts have the bucket's ${inWords(missing.map((key) => traits[key]))}`,
        'Give them under "s3" in the cluster file.',
      ),
    !!through &&
      warning(
        'no-offsite-route',
        `the bucket was reached only through ${through}`,
        'Let the worker reach it by itself.',
      ),
  ].filter((found) => typeof found === 'object');
}
