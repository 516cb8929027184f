// The stand-ins' own way to an API server. Nothing in this folder imports the product.
import { once } from 'node:events';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import type { Lab } from '../../../../dist/lab/index.js';

export const encode = (plain: string) => Buffer.from(plain).toString('base64');
export const decode = (encoded = '') => Buffer.from(encoded, 'base64').toString();

export const pluralOf = (kind: string) => `${kind.toLowerCase()}s`;

export function pathOf(apiVersion: string, plural: string, namespace = '', name = '') {
  const parts = [
    apiVersion === 'v1' ? 'api' : 'apis',
    apiVersion,
    namespace && `namespaces/${namespace}`,
    plural,
    name,
  ];
  return `/${parts.filter(Boolean).join('/')}`;
}

const pathTo = ({ apiVersion, kind, metadata }) =>
  pathOf(apiVersion, pluralOf(kind), metadata.namespace, metadata.name);

export class Kube {
  private constructor(
    readonly url: string,
    readonly ca: string,
    private readonly agent: Agent,
  ) {}

  static async of({ distro, servers: [host] }: Lab) {
    const { clusters, users } = parse(String(await host.readFile(host.path(`/etc/rancher/${distro}/${distro}.yaml`))));
    const [{ cluster }, { user }] = [clusters[0], users[0]];
    const ca = decode(cluster['certificate-authority-data']);
    const [cert, key] = [decode(user['client-certificate-data']), decode(user['client-key-data'])];
    return new Kube(cluster.server, ca, new Agent({ ca, cert, key, keepAlive: true }));
  }

  /** Undefined if what is asked for does not exist. */
  async call(method: string, path: string, body?: object) {
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    const sent = request(this.url + path, { method, agent: this.agent, headers: { 'content-type': type } });
    const [response] = await once(sent.end(body && JSON.stringify(body)), 'response');
    const answer = await text(response);
    if (response.statusCode === 404 && method !== 'POST') return undefined;
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${response.statusCode} ${answer}`);
    return JSON.parse(answer);
  }

  get(apiVersion: string, plural: string, namespace: string, name: string) {
    return this.call('GET', pathOf(apiVersion, plural, namespace, name));
  }

  async list(apiVersion: string, plural: string, query = '') {
    const { kind = '', items = [] } = (await this.call('GET', pathOf(apiVersion, plural) + query)) ?? {};
    return items.map((item) => ({ ...item, apiVersion, kind: kind.replace(/List$/, '') }));
  }

  patch(object, patch: object, subresource = '') {
    return this.call('PATCH', pathTo(object) + subresource, patch);
  }

  remove(object) {
    return this.call('DELETE', `${pathTo(object)}?propagationPolicy=Background`);
  }

  /** Creates it unless it exists, and gives what is there. */
  async ensure(object) {
    const collection = pathTo({ ...object, metadata: { namespace: object.metadata.namespace } });
    return (await this.call('GET', pathTo(object))) ?? this.call('POST', collection, object);
  }

  /** Creates it or changes it, with its status. */
  async put(object) {
    await this.ensure(object);
    await this.patch(object, object);
    if (object.status) await this.patch(object, { status: object.status }, '/status');
  }

  async uid() {
    return (await this.get('v1', 'namespaces', '', 'kube-system')).metadata.uid as string;
  }
}

export const namespace = (name: string) => ({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });

export const secret = (metadata: object, fields: Record<string, string>, type = 'Opaque') => ({
  ...{ apiVersion: 'v1', kind: 'Secret', metadata, type },
  data: Object.fromEntries(Object.entries(fields).map(([key, value]) => [key, encode(value)])),
});

export function deployment(namespace: string, name: string, image: string) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name, image }] } };
  const spec = { replicas: 1, selector: { matchLabels: labels }, template };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { namespace, name }, spec };
}

export const timestamp = () => new Date().toISOString().replace(/\.\d+/, '');

/** Runs controllers until the returned function is called. Like real ones, they try again after an error. */
export function reconcile(...controllers: (() => Promise<unknown>)[]) {
  let stopped = false;
  const said = new Set<string>();
  const loops = controllers.map(async (controller) => {
    for (; !stopped; await sleep(500)) {
      await controller().catch(({ message }) => {
        if (!said.has(message) && !stopped) console.warn(`A stand-in controller: ${message}`);
        said.add(message);
      });
    }
  });
  return async () => {
    stopped = true;
    await Promise.all(loops);
  };
}
