import { isServer, type ClusterNode } from '../../core/cluster/cluster-file.js';
import { error, Fault, findingOf, findingsOf } from '../../core/finding.js';
import type { ReachedNode } from '../../core/host/observation.js';
import type { KubeObject, Metadata, Ref, Secret } from '../../core/kubernetes/objects.js';
import { lines } from '../../core/text.js';
import { kubectl, kubectlList } from '../../remote/kubectl.js';
import { onFirstServer } from '../first-server.js';
import { discover } from '../observe/observe.js';
import type { Session } from '../session.js';

const UNAVAILABLE = /Unable to connect|connection to the server|connection refused|ServiceUnavailable|etcdserver: /;
const NO_SUCH_TYPE = /doesn't have a resource type/;

type Server = { node: ClusterNode };

const scope = (namespace: string | undefined) => (namespace ? ['--namespace', namespace] : []);

export function noApiAnswers(evidence: string[]): Fault {
  const remedy = 'Fix an API server. "requorum doctor" says what is wrong.';
  return new Fault(error('api-unavailable', 'no API server answers', remedy, { evidence }), true);
}

/** A cluster's Kubernetes API, through the kubectl of the first of its servers that answers. */
export class Api {
  private readonly known: Map<string, ReachedNode>;
  private servers: Server[];

  constructor(
    private readonly session: Session,
    nodes: ClusterNode[],
    reached: ReachedNode[] = [],
  ) {
    this.servers = nodes.filter(isServer).map((node) => ({ node }));
    this.known = new Map(reached.map((one) => [one.node.name, one]));
  }

  /** Every failure is transient: a webhook or a type that is missing now may be there soon. */
  async run(args: string[], body?: string, ask = kubectl): Promise<string> {
    const askOn = async ({ node }: Server) => {
      const reached = this.known.get(node.name) ?? (await discover(this.session, node));
      this.known.set(node.name, reached);
      if (!reached.seen.runsApi) throw noApiAnswers(['it runs no API server']);
      return ask(this.session.host(node), reached.install, args, body);
    };
    const tried = await onFirstServer(this.session, this.servers, askOn, (thrown, server) => {
      const { code, message, evidence } = findingOf(thrown);
      if (code === 'script-failed' && message.endsWith('status 1') && !UNAVAILABLE.test(evidence.join())) {
        const remedy = "Fix the cause that kubectl's words name.";
        const failed = error('kubectl-failed', `kubectl ${args[0]} failed`, remedy, { evidence });
        throw new Fault(failed, true, { cause: thrown });
      }
      this.servers = [...this.servers.filter((other) => other !== server), server];
    });
    if ('evidence' in tried) throw noApiAnswers(tried.evidence);
    return tried.result;
  }

  /** Undefined if the object, or its type, does not exist. */
  async get<T extends KubeObject>({ resource, name, namespace }: Ref): Promise<T | undefined> {
    const text = await this.read([resource, name, ...scope(namespace), '--ignore-not-found', '--output=json']);
    return text ? (JSON.parse(text) as T) : undefined;
  }

  /** Lists the objects of all namespaces. */
  async list<T extends KubeObject>(resource: string, ...filters: string[]): Promise<T[]> {
    const text = await this.read([resource, '--all-namespaces', ...filters, '--output=json'], kubectlList);
    return text ? (JSON.parse(text) as { items: T[] }).items : [];
  }

  /** The content of these Secrets stays on the server. */
  async secretsOfType(type: string): Promise<Metadata[]> {
    const output = '--output=jsonpath={range .items[*]}{.metadata}{"\\n"}{end}';
    const text = await this.read(['secrets', '--all-namespaces', `--field-selector=type=${type}`, output], kubectlList);
    return lines(text).map((line) => JSON.parse(line) as Metadata);
  }

  /** It applies on the server's side, since kubectl would otherwise copy a Secret's content into an annotation. */
  async apply(...objects: object[]): Promise<void> {
    // A refusal may quote the value that it refuses.
    for (const { kind, data, stringData } of objects as (Secret & { kind?: string; stringData?: object })[]) {
      const values = kind === 'Secret' ? Object.values({ ...data, ...stringData }).map(String) : [];
      for (const value of values) this.session.redactor.remember(value);
    }
    await this.run(
      ['apply', '--server-side', '--field-manager=requorum', '--force-conflicts', '--filename=-'],
      JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects }),
    );
  }

  /** The patch becomes an argument, so it must hold no secret. */
  async patch({ resource, name, namespace }: Ref, patch: object): Promise<void> {
    await this.run(['patch', resource, name, ...scope(namespace), '--type=merge', '-p', JSON.stringify(patch)]);
  }

  async delete({ resource, name, namespace }: Ref): Promise<void> {
    await this.run(['delete', resource, name, ...scope(namespace), '--ignore-not-found', '--wait=false']);
  }

  /** A POST or a PUT, for subresources that an older kubectl has no command for. */
  async raw<T>(verb: 'create' | 'replace', path: string, body: object): Promise<T> {
    return JSON.parse(await this.run([verb, `--raw=${path}`, '--filename=-'], JSON.stringify(body))) as T;
  }

  private read(args: string[], ask = kubectl): Promise<string> {
    return this.run(['get', ...args], '', ask).catch((thrown: unknown) => {
      if (findingsOf(thrown).some(({ evidence }) => NO_SUCH_TYPE.test(evidence.join()))) return '';
      throw thrown;
    });
  }
}

/** For servers that have been observed already. */
export function apiOf(session: Session, servers: ReachedNode[]): Api {
  const nodes = servers.map(({ node }) => node);
  return new Api(session, nodes, servers);
}

export const secretObject = (metadata: Metadata, fields: Record<string, string>, type = 'Opaque') => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata,
  type,
  data: Object.fromEntries(Object.entries(fields).map(([key, text]) => [key, Buffer.from(text).toString('base64')])),
});
