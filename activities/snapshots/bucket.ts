import { readFile } from 'node:fs/promises';
import type { Cluster } from '../../core/cluster/cluster-file.js';
import { error, Fault, messageOf } from '../../core/finding.js';
import type { SecretRef } from '../../core/secrets.js';
import type { Host } from '../../remote/host.js';
import type { S3, S3Settings } from '../../remote/s3.js';
import type { Sighting } from '../cluster/observe.js';
import type { Session } from '../session.js';

interface Route {
  /** Undefined for the worker's own network. */
  server?: { name: string; host: Host };
}

export interface Bucket extends S3Settings {
  /** The ways to reach it, in the order in which they are tried. */
  routes: Route[];
  /** Which route worked last, so that a run waits out a dead one only once. */
  memory: { server?: string | undefined };
  /** Whether the servers reach it through a proxy, which requorum does not use. */
  isBehindProxy?: boolean;
}

const memories = new WeakMap<Session, Bucket['memory']>();

/** The server through which this run last reached the bucket, if the worker itself could not. */
export const reachedThrough = (session: Session) => memories.get(session)?.server;

/** The first server that has S3 settings gives them, and the cluster file overrides them key by key. */
export async function s3Settings(
  session: Session,
  { s3 = {} }: Pick<Cluster, 's3'>,
  servers: Sighting[],
): Promise<Bucket> {
  const source = servers.find(({ install }) => install.settings.get('etcd-s3-bucket'));
  const get = (key: string) => source?.install.settings.get(`etcd-s3-${key}`);
  const enabled = (key: string) => source?.install.settings.enabled(`etcd-s3-${key}`) ?? false;
  const secret = async (ref: SecretRef | undefined, key: string) => (ref ? session.secret(ref) : get(key));

  const host = s3.endpoint ?? get('endpoint') ?? 's3.amazonaws.com';
  const endpoint = host.includes('://') ? host : `${enabled('insecure') ? 'http' : 'https'}://${host}`;
  const lookup = s3.addressing ?? { path: 'path', dns: 'virtual-host' }[get('bucket-lookup-type')?.toLowerCase() ?? ''];
  const [accessKeyId, secretAccessKey] = [
    await secret(s3.accessKey, 'access-key'),
    await secret(s3.secretKey, 'secret-key'),
  ];
  // A session token belongs to one pair of keys.
  const sessionToken = s3.accessKey && !s3.sessionToken ? undefined : await secret(s3.sessionToken, 'session-token');
  const throughServers = servers.map(({ node }) => ({ server: { name: node.name, host: session.host(node) } }));
  if (!memories.has(session)) memories.set(session, {});

  return {
    endpoint: endpoint === 'https://s3.amazonaws.com' ? undefined : endpoint,
    bucket: s3.bucket ?? get('bucket'),
    folder: (s3.folder ?? get('folder') ?? '').replace(/^\/+|\/+$/g, ''),
    region: s3.region ?? get('region') ?? 'us-east-1',
    pathStyle: lookup ? lookup === 'path' : !/\.amazonaws\.com$/.test(host),
    ca: s3.caFile ? await workersCa(s3.caFile) : source && (await serversCa(session, source)),
    verifyTls: !!s3.caFile || !enabled('skip-ssl-verify'),
    credentials:
      accessKeyId && secretAccessKey
        ? { accessKeyId, secretAccessKey, ...(sessionToken ? { sessionToken } : {}) }
        : undefined,
    routes: [...(s3.via === 'servers' ? [] : [{}]), ...(s3.via === 'worker' ? [] : throughServers)],
    memory: memories.get(session)!,
    isBehindProxy: !['', 'none'].includes(get('proxy') ?? source?.install.env.HTTPS_PROXY ?? ''),
  };
}

const workersCa = (path: string) =>
  readFile(path, 'utf8').catch((thrown: unknown) => {
    throw new Fault(
      error('s3-failed', `cannot read s3.caFile: ${messageOf(thrown)}`, 'Provide it where the worker runs.'),
    );
  });

/** The setting is a path, or the certificate itself in base64. */
async function serversCa(session: Session, { node, install }: Sighting) {
  const ca = install.settings.get('etcd-s3-endpoint-ca');
  const inline = Buffer.from(ca ?? '', 'base64').toString();
  return inline.includes('-----BEGIN') ? inline : ca && session.host(node).run('read-file', { path: ca });
}

const NO_ROUTE = /^(ECONN(REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|E(HOST|NET)UNREACH|EPIPE|TimeoutError)$/;

/** `use` is called again on the next route if the bucket cannot be reached, so it must be repeatable. */
export async function withS3<T>(bucket: Bucket, use: (s3: S3) => Promise<T>): Promise<T> {
  // The SDK is slow to load, and most runs never need it.
  const { S3 } = await import('../../remote/s3.js');
  const { routes, memory } = bucket;
  const wasLast = ({ server }: Route) => Number(server?.name === memory.server);
  const failures: string[] = [];
  let remedy = 'Let the worker or a server reach it, or correct the endpoint under "s3" in the cluster file.';
  if (bucket.isBehindProxy) remedy += " The servers' proxy is not used.";

  for (const { server } of routes.toSorted((a, b) => wasLast(b) - wasLast(a))) {
    const s3 = new S3(bucket, server?.host);
    try {
      const result = await use(s3);
      memory.server = server?.name;
      return result;
    } catch (thrown) {
      const { code = '', name } = thrown as NodeJS.ErrnoException;
      if (code === 'ENOSPC' || name === 'AbortError' || thrown instanceof Fault) throw thrown;
      const why = messageOf((await s3.tunnelFailure()) ?? thrown) || code;
      const text = server ? `through ${server.name}: ${why}` : why;
      if (NO_ROUTE.test(code) || NO_ROUTE.test(name)) failures.push(text);
      else {
        failures.unshift(text);
        remedy = /certificate/i.test(why)
          ? 'Give its CA as "s3.caFile" in the cluster file.'
          : 'Check the bucket and the keys, which "s3" in the cluster file can override.';
        break;
      }
    } finally {
      await s3.close();
    }
  }
  const [first = 'no server answers, and "s3.via" allows no other way', ...evidence] = failures;
  const message = `the request to ${bucket.endpoint ?? 'AWS S3'} failed: ${first}`;
  throw new Fault(error('s3-failed', message, remedy, { evidence }), true);
}
