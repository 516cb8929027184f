// Objects of any kind, through the API of the first server that answers.
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { undefinedOn } from '../../../core/expected-errors.js';
import { error, Fault, messageOf } from '../../../core/finding.js';
import type { ReachedNode } from '../../../core/host/observation.js';
import { exactJson, parseExact } from '../../../core/objects/json.js';
import { idOfRef, versionedType, type Ref, type Resource } from '../../../core/objects/restore/resource.js';
import { groupBy } from '../../../core/text.js';
import { AT_ONCE, KubernetesLink } from '../../../remote/kubernetes.js';
import { onFirstServer } from '../../first-server.js';
import { noApiAnswers } from '../../kubernetes/api.js';
import type { Context } from '../../session.js';

export interface ApiType extends Pick<Ref, 'apiVersion' | 'kind'> {
  plural: string;
  namespaced: boolean;
  hasStatus: boolean;
  verbs: string[];
}

/** An object, or the server's reason for a refusal. Its `message` may quote the object's content. */
export type Answer = { object: Resource } | { object?: undefined; status: number; reason: string; message: string };

interface Options {
  body?: unknown;
  query?: Record<string, string | undefined>;
  subresource?: string;
  metadataOnly?: boolean | undefined;
}

interface Discovery {
  resources?: { name: string; kind: string; namespaced: boolean; verbs?: string[] }[];
  groups?: { preferredVersion: { groupVersion: string } }[];
}

/** From this many objects of a kind in a namespace, one list costs less than a request for each. */
const LIST_FROM = 20;

export const each = <Item, Result>(items: Iterable<Item>, work: (item: Item) => Promise<Result>) =>
  // The others end first, so that nothing is written behind the back of the next attempt.
  pMap(items, work, { concurrency: AT_ONCE, stopOnError: false }).catch((thrown: AggregateError) => {
    throw thrown.errors[0];
  });

const rootOf = (apiVersion: string) =>
  `/${apiVersion.includes('/') ? 'apis' : 'api'}/${apiVersion.split('/').map(encodeURIComponent).join('/')}`;

export async function withApi<T>(context: Context, servers: ReachedNode[], use: (api: ObjectApi) => Promise<T>) {
  const { session, signal } = context;
  const serving = servers.filter(({ seen }) => seen.runsApi);
  const tried = await onFirstServer(session, serving, async ({ node, install }) => {
    const api = new ObjectApi(await KubernetesLink.open(session.host(node), install.kubeconfig), signal);
    await api.read('/api/v1/namespaces/kube-system').catch((thrown: unknown) => {
      api.link.close();
      throw thrown;
    });
    return api;
  });
  if ('evidence' in tried) throw noApiAnswers(tried.evidence);
  return use(tried.result).finally(() => tried.result.link.close());
}

export class ObjectApi {
  private readonly types = new Map<string, Promise<ApiType[]>>();
  private failure: Fault | undefined;

  constructor(
    readonly link: KubernetesLink,
    private readonly signal: AbortSignal,
  ) {}

  /** For when a definition has been created. */
  forgetTypes(): void {
    this.types.clear();
  }

  async typeOf({ apiVersion, kind }: Pick<Ref, 'apiVersion' | 'kind'>): Promise<ApiType | undefined> {
    return (await this.typesIn(apiVersion)).find((one) => one.kind === kind);
  }

  /** Every type, in its preferred version, and the groups that do not answer. */
  async allTypes(): Promise<{ types: ApiType[]; unlisted: string[] }> {
    const { groups = [] } = (await this.read<Discovery>('/apis')) ?? {};
    const unlisted: string[] = [];
    const types = await each(['v1', ...groups.map((one) => one.preferredVersion.groupVersion)], async (version) => {
      // An aggregated API answers so while its Pods are down.
      if ((await this.exchange('GET', rootOf(version))).status !== 503) return this.typesIn(version);
      unlisted.push(version);
      return [];
    });
    return { types: types.flat(), unlisted };
  }

  async send(method: string, ref: Ref, options: Options = {}): Promise<Answer> {
    const type = await this.typeOf(ref);
    const message = `the cluster does not serve ${ref.kind} in ${ref.apiVersion}`;
    if (!type) return { status: 404, reason: 'NotFound', message };
    const path = [this.pathOf(type, ref.namespace), ...(method === 'POST' ? [] : [encodeURIComponent(ref.name)])];
    const { status, json } = await this.exchange(
      method,
      [...path, options.subresource ?? []].flat().join('/'),
      options,
    );
    const { apiVersion, kind } = ref;
    if (status < 300) return { object: { ...(json as Resource), apiVersion, kind } };
    const { reason = '', message: words = `status ${status}` } = (json ?? {}) as { reason?: string; message?: string };
    // Nobody knows whether such a request took effect. A webhook's failure, though, is an answer about this object.
    if (
      status > 500 ||
      (status === 500 && /etcdserver|rpc error|context deadline/.test(words) && !/webhook/.test(words))
    )
      throw (this.failure = noApiAnswers([`${method} of ${kind} ${ref.name}: status ${status} ${reason}`]));
    return { status, reason, message: words };
  }

  async get(ref: Ref, metadataOnly?: boolean): Promise<Resource | undefined> {
    const type = await this.typeOf(ref);
    const path = type && `${this.pathOf(type, ref.namespace)}/${encodeURIComponent(ref.name)}`;
    const found = path && (await this.read<Resource>(path, { metadataOnly }));
    return found ? { ...found, apiVersion: ref.apiVersion, kind: ref.kind } : undefined;
  }

  /** Without a namespace, those of all. */
  async list(of: Pick<Ref, 'apiVersion' | 'kind' | 'namespace'>, { query, metadataOnly }: Options = {}) {
    const [type, { apiVersion, kind }] = [await this.typeOf(of), of];
    const all: Resource[] = [];
    for (let next: string | undefined = ''; type && next !== undefined;) {
      const page: { items?: Resource[] | null; metadata: { continue?: string } } | undefined = await this.read(
        this.pathOf(type, of.namespace),
        { metadataOnly, query: { ...query, limit: '500', continue: next } },
      );
      all.push(...(page?.items ?? []).map((one) => ({ ...one, apiVersion, kind })));
      next = page?.metadata.continue || undefined;
    }
    return all;
  }

  /** Those of them that exist, by the ids of the refs. */
  async find(refs: Ref[], metadataOnly?: boolean): Promise<Map<string, Resource>> {
    const found = new Map<string, Resource>();
    const distinct = new Map(refs.map((ref) => [idOfRef(ref), ref])).values();
    const groups = [...groupBy(distinct, (ref) => `${versionedType(ref)} ${ref.namespace}`).values()];
    const requests = groups.flatMap((same) =>
      same.length < LIST_FROM ? same.map((ref) => [ref] as typeof same) : [same],
    );
    await each(requests, async (same) => {
      const objects = same[1] ? await this.list(same[0], { metadataOnly }) : [await this.get(same[0], metadataOnly)];
      const byName = new Map(objects.map((one) => [one?.metadata.name, one]));
      for (const ref of same) {
        const object = byName.get(ref.name);
        if (object) found.set(idOfRef(ref), object);
      }
    });
    return found;
  }

  /** Undefined if there is no such thing. */
  async read<T>(path: string, options?: Options): Promise<T | undefined> {
    const { status, json } = await this.exchange('GET', path, options);
    if (status === 404) return undefined;
    if (status < 300 && json) return json as T;
    const evidence = [`status ${status}: ${(json as { message?: string } | undefined)?.message ?? ''}`];
    const remedy = "Fix the cause that the server's words name.";
    throw new Fault(error('kubectl-failed', `the API server did not give ${path}`, remedy, { evidence }), true);
  }

  private pathOf({ apiVersion, plural, namespaced }: ApiType, namespace: Ref['namespace']): string {
    const scope = namespaced && namespace ? `/namespaces/${encodeURIComponent(namespace)}` : '';
    return `${rootOf(apiVersion)}${scope}/${plural}`;
  }

  private typesIn(apiVersion: string): Promise<ApiType[]> {
    const discover = async () => {
      const { resources = [] } = (await this.read<Discovery>(rootOf(apiVersion))) ?? {};
      return resources
        .filter(({ name }) => !name.includes('/'))
        .map(({ name: plural, kind, namespaced, verbs = [] }) => {
          const hasStatus = resources.some(({ name }) => name === `${plural}/status`);
          return { apiVersion, kind, plural, namespaced, hasStatus, verbs };
        });
    };
    const types = this.types.get(apiVersion) ?? discover();
    this.types.set(apiVersion, types);
    return types;
  }

  private async exchange(method: string, path: string, { body, query = {}, metadataOnly }: Options = {}) {
    const partial = `application/json;as=PartialObjectMetadata${query.limit ? 'List' : ''};g=meta.k8s.io;v=v1,`;
    const patch = Array.isArray(body) ? 'json-patch+json' : 'merge-patch+json';
    const headers = {
      accept: `${metadataOnly ? partial : ''}application/json`,
      'content-type': `application/${method === 'PATCH' ? patch : 'json'}`,
    };
    const search = new URLSearchParams(Object.entries(query).filter((pair): pair is [string, string] => !!pair[1]));
    const url = search.size ? `${path}?${search.toString()}` : path;
    for (let tries = 1; ; tries++) {
      this.signal.throwIfAborted();
      // One failure must not be followed by thousands that each wait for their timeout.
      if (this.failure) throw this.failure;
      const reply = await this.link
        .send(method, url, headers, body === undefined ? undefined : exactJson(body))
        .catch((thrown: unknown) => {
          throw (this.failure ??= noApiAnswers([messageOf(thrown)]));
        });
      if (reply.status === 429 && tries < 10) await sleep(reply.retryAfterMs);
      else return { status: reply.status, json: undefinedOn([SyntaxError], () => parseExact(reply.body)) as unknown };
    }
  }
}
