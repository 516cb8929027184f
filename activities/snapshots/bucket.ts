import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { isLoopback } from '../../core/cluster/network.js';
import { error, Fault, messageOf } from '../../core/finding.js';
import type { ReachedNode, Source } from '../../core/host/observation.js';
import type { SecretRef } from '../../core/secrets.js';
import { hostOf, isLoopbackUrl, parseProxy, portOf, proxyFor } from '../../remote/proxy.js';
import type { Route } from '../../remote/s3-agents.js';
import type { S3 } from '../../remote/s3.js';
import type { Session } from '../session.js';

interface NamedRoute extends Route {
  /** Undefined for the worker's own network. */
  server?: string;
  /** Why the proxy that is set for it cannot be used. */
  unusable?: string;
}

type Bucket = Awaited<ReturnType<typeof s3Settings>>;

/** Which route worked last, so that a run waits out a dead one only once. */
const memories = new WeakMap<Session, { route?: NamedRoute }>();

/** The server through which this run last reached the bucket, if the worker itself could not. */
export async function reachedThrough({ memory, insecureUrl }: Bucket): Promise<string | undefined> {
  const server = memory.route?.server;
  if (!server || !insecureUrl) return server;
  // A connection that carries nothing shows that the worker has a way there.
  const socket = connect({ host: hostOf(insecureUrl), port: portOf(insecureUrl), signal: AbortSignal.timeout(10_000) });
  const [connecting] = await Promise.allSettled([once(socket, 'connect')]);
  // An error after this point would otherwise end the process.
  socket.on('error', () => undefined).destroy();
  return connecting.status === 'fulfilled' ? undefined : server;
}

/** The first server that has S3 settings gives them, and the cluster file overrides them key by key. */
export async function s3Settings(session: Session, { s3 = {} }: Source['cluster'], servers: ReachedNode[]) {
  const source = servers.find(({ install }) => install.settings.get('etcd-s3-bucket'));
  const get = (key: string) => source?.install.settings.get(`etcd-s3-${key}`);
  const enabled = (key: string) => source?.install.settings.enabled(`etcd-s3-${key}`) ?? false;
  const secret = async (ref: SecretRef | undefined, key: string) => (ref ? session.secret(ref) : get(key));

  const theirs = get('endpoint') ?? 's3.amazonaws.com';
  const host = s3.endpoint ?? theirs;
  // The servers' choice of plain HTTP, or of no verification, holds only for their own endpoint.
  const isTheirs = host.replace(/^https:\/\/|\/$/g, '').toLowerCase() === theirs.toLowerCase();
  const inheritsHttp = isTheirs && !host.includes('://') && enabled('insecure');
  const endpoint = host.includes('://') ? host : `${inheritsHttp ? 'http' : 'https'}://${host}`;
  const lookup = s3.addressing ?? { path: 'path', dns: 'virtual-host' }[get('bucket-lookup-type')?.toLowerCase() ?? ''];
  const accessKeyId = await secret(s3.accessKey, 'access-key');
  const secretAccessKey = await secret(s3.secretKey, 'secret-key');
  // A session token belongs to one pair of keys.
  const sessionToken = s3.accessKey && !s3.sessionToken ? undefined : await secret(s3.sessionToken, 'session-token');
  const [bucket, region] = [s3.bucket ?? get('bucket'), s3.region ?? get('region') ?? 'us-east-1'];
  const isAws = endpoint === 'https://s3.amazonaws.com';
  const target = () => new URL(isAws ? `https://${bucket ?? 'bucket'}.s3.${region}.amazonaws.com` : endpoint);
  const fromWorker: NamedRoute[] =
    inheritsHttp && !(isOnWorker(endpoint) && isOnWorker(`ssh://${source?.node.host}`))
      ? [{ unusable: `the worker uses plain HTTP only if "s3.endpoint" in the cluster file is ${endpoint}` }]
      : routesFrom({}, () => proxyFor(target()));
  const fromServers = servers.flatMap((server) =>
    routesFrom({ server: server.node.name, host: session.host(server.node) }, () => serversProxy(server, target())),
  );
  const verifyTls = !!s3.caFile || !isTheirs || !enabled('skip-ssl-verify');
  const isInsecure = (inheritsHttp || !verifyTls) && s3.via !== 'servers' && URL.canParse(endpoint);
  const memory = memories.get(session) ?? {};
  memories.set(session, memory);

  return {
    endpoint: isAws ? undefined : endpoint,
    bucket,
    folder: (s3.folder ?? get('folder') ?? '').replace(/^\/+|\/+$/g, ''),
    region,
    pathStyle: lookup ? lookup === 'path' : !hasVirtualHosts(endpoint),
    ca: s3.caFile ? await workersCa(s3.caFile) : source && (await serversCa(session, source)),
    verifyTls,
    /** Its address, if the worker avoids it only because the servers use plain HTTP or do not verify its certificate. */
    insecureUrl: isInsecure ? new URL(endpoint) : undefined,
    credentials:
      accessKeyId && secretAccessKey
        ? { accessKeyId, secretAccessKey, sessionToken: sessionToken || undefined }
        : undefined,
    /** The ways to reach it, in the order in which they are tried. */
    routes: [...(s3.via === 'servers' ? [] : fromWorker), ...(s3.via === 'worker' ? [] : fromServers)],
    memory,
  };
}

/** Where both the store and the server are on the worker's machine, no network lies between them. */
const isOnWorker = (url: string) => URL.canParse(url) && isLoopback(new URL(url).hostname);

/** The servers' own choice: `bucketLookupType` in K3s's pkg/etcd/s3/s3.go, then minio-go's `IsVirtualHostSupported`. */
function hasVirtualHosts(endpoint: string): boolean {
  const host = URL.canParse(endpoint) ? new URL(endpoint).hostname : '';
  // A load balancer or a machine at AWS has such a name too, and runs somebody's own store.
  const isAmazonS3 = /(^|\.)s3(express)?[.-](.*\.)?amazonaws\.com(\.cn)?$/.test(host) && !host.includes('.elb.');
  return isAmazonS3 || host === 'storage.googleapis.com' || host.includes('aliyun');
}

/** A proxy comes first. The direct route follows, since an internal bucket is often missing from NO_PROXY. */
function routesFrom(direct: NamedRoute, findProxy: () => URL | undefined): NamedRoute[] {
  try {
    const proxy = findProxy();
    return proxy ? [{ ...direct, proxy }, direct] : [direct];
  } catch (thrown) {
    return [{ ...direct, unusable: messageOf(thrown) }, direct];
  }
}

function serversProxy({ install }: ReachedNode, target: URL): URL | undefined {
  const fixed = install.settings.get('etcd-s3-proxy');
  if (!fixed) return proxyFor(target, install.env);
  return fixed === 'none' || isLoopbackUrl(target) ? undefined : parseProxy('etcd-s3-proxy', fixed);
}

const workersCa = (path: string) =>
  readFile(path, 'utf8').catch((thrown: unknown) => {
    const message = `cannot read s3.caFile: ${messageOf(thrown)}`;
    throw new Fault(error('s3-failed', message, 'Provide it where the worker runs.'), false, { cause: thrown });
  });

/** The setting is a path, or the certificate itself in base64. */
async function serversCa(session: Session, { node, install }: ReachedNode) {
  const ca = install.settings.get('etcd-s3-endpoint-ca');
  const inline = Buffer.from(ca ?? '', 'base64').toString();
  return inline.includes('-----BEGIN') ? inline : ca && session.host(node).run('read-file', { path: ca });
}

const NO_ROUTE = /^(ECONN(REFUSED|RESET)|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|E(HOST|NET)UNREACH|EPIPE|TimeoutError)$/;

const nameOf = ({ server, proxy }: NamedRoute) =>
  [server, proxy && `the proxy ${proxy.host}`].filter(Boolean).join(' and ');

export const withBucket = async <T>(session: Session, { cluster, servers }: Source, use: (s3: S3) => Promise<T>) =>
  withS3(await s3Settings(session, cluster, servers), use);

/**
 * `use` is called again on the next route if the bucket cannot be reached, so it must be repeatable. A caller with many
 * small requests keeps each route's client `open`, and closes them itself.
 */
export async function withS3<T>(bucket: Bucket, use: (s3: S3) => Promise<T>, open?: Map<Route, S3>): Promise<T> {
  // The SDK is slow to load, and most runs never need it.
  const { S3 } = await import('../../remote/s3.js');
  const { routes, memory } = bucket;
  const wasLast = (route: NamedRoute) => Number(!!memory.route && nameOf(route) === nameOf(memory.route));
  const failures: string[] = [];
  let cause: unknown;
  let remedy = 'Let the worker or a server reach it, or correct the endpoint under "s3" in the cluster file.';

  for (const route of routes.toSorted((a, b) => wasLast(b) - wasLast(a))) {
    const onRoute = (why: string) => (nameOf(route) ? `through ${nameOf(route)}: ${why}` : why);
    if (route.unusable) {
      failures.push(onRoute(route.unusable));
      continue;
    }
    // On the worker's own network a certificate is always verified.
    const verifyTls = bucket.verifyTls || !route.server;
    const s3 = open?.get(route) ?? new S3({ ...bucket, verifyTls }, route);
    open?.set(route, s3);
    try {
      const result = await use(s3);
      memory.route = route;
      return result;
    } catch (thrown) {
      const { code = '', name, Code: refusal } = thrown as NodeJS.ErrnoException & { Code?: string };
      if (code === 'ENOSPC' || name === 'AbortError' || thrown instanceof Fault) throw thrown;
      cause = (await s3.tunnelFailure()) ?? thrown;
      const why = messageOf(cause) || code;
      const isUntrusted = /certificate/i.test(why);
      if (isUntrusted) remedy = 'Give its CA as "s3.caFile" in the cluster file.';
      // A proxy fails in words of its own, so behind one only an error in S3's form is final.
      const isBlocked = route.proxy ? !refusal : NO_ROUTE.test(code) || NO_ROUTE.test(name);
      if (isBlocked || (isUntrusted && verifyTls !== bucket.verifyTls)) failures.push(onRoute(why));
      else {
        failures.unshift(onRoute(why));
        if (!isUntrusted) remedy = 'Check the bucket and the keys, which "s3" in the cluster file can override.';
        break;
      }
    } finally {
      if (!open) await s3.close();
    }
  }
  const [first = 'no server answers, and "s3.via" allows no other way', ...evidence] = failures;
  const message = `the request to ${bucket.endpoint ?? 'AWS S3'} failed: ${first}`;
  throw new Fault(error('s3-failed', message, remedy, { evidence }), true, { cause });
}
