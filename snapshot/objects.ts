// Kubernetes' objects in a snapshot, with no etcd or API server.
import type { Token } from '../core/cluster/token.js';
import { undefinedOn } from '../core/expected-errors.js';
import { decodeObject } from '../core/objects/decode.js';
import { deletionSpans, lastDeletion, type Span } from '../core/objects/deletion.js';
import { valueAt } from '../core/json.js';
import { builtInKinds, customKind, fullName, refOf, storedName, type Kind } from '../core/objects/kinds.js';
import { parseSelector } from '../core/objects/labels.js';
import { selects, type Selection } from '../core/objects/selection.js';
import { applyDefinition, asServed } from '../core/objects/served.js';
import {
  CannotOpen,
  type ApiObject,
  type History,
  type ObjectRef,
  type StoredObject,
  type Unopened,
} from '../core/objects/stored.js';
import { toSecond } from '../core/text.js';
import { BOOTSTRAP } from './content.js';
import { decrypter } from './encryption.js';
import { NODES, readNode } from './nodes.js';
import { paced } from './paced.js';
import { withVersions, type Index, type Version } from './versions.js';

const [LEASES, NAMESPACES] = ['/registry/leases/', '/registry/namespaces/'];
const DEFINITIONS = '/registry/apiextensions.k8s.io/customresourcedefinitions/';

export interface Wanted {
  /** Everything by default. A function is asked before an object is opened. */
  wants?: Selection | ((ref: ObjectRef) => boolean) | undefined;
  /** In place of the live objects: those deleted or terminating, each as it was before its deletion began. */
  deleted?: boolean | undefined;
}

export interface Opening {
  /** Opens encrypted Secrets. Of several, any that fits is used. */
  token?: Token | Token[] | undefined;
  /** Saves memory: other namespaces are as if they were empty. */
  namespaces?: string[] | undefined;
}

export interface ObjectReading {
  /** In the order of their keys. */
  objects: StoredObject[];
  unopened: Unopened[];
  history: History;
}

/** `path` is an unpacked snapshot. Several readings share one pass over the file. */
export function withObjects<T>(path: string, opening: Opening, use: (objects: SnapshotObjects) => Promise<T>) {
  const { namespaces = [], token = [] } = opening;
  const keeps = (key: string) => {
    if (!namespaces.length || key.startsWith(LEASES)) return true;
    const namespace = storedName(key)?.namespace;
    return !namespace || namespaces.includes(namespace);
  };
  return withVersions(path, keeps, async (index) => use(await SnapshotObjects.of(index, [token].flat())));
}

export class SnapshotObjects {
  readonly history: History;
  /** The built-in kinds, and those that the snapshot defines or holds. */
  readonly kinds: Kind[] = [];
  private readonly versions: Map<string, Version[]>;
  private readonly valueIn: Index['read'];
  private readonly refs: [key: string, ref: ObjectRef][] = [];
  private readonly decrypt: (value: Buffer) => Buffer;
  /** Of the cluster's Kubernetes. With no Node to tell it, the latest is assumed. */
  private readonly minor: number;
  private readonly spans = new Map<string, Span[]>();
  /** Keys are read in order, so the objects of one kind come together. */
  private definition?: { key: string; object: ApiObject | undefined };

  private constructor({ versions, compacted, revision, read }: Index, tokens: Token[]) {
    this.versions = versions;
    this.valueIn = read;
    const bootstraps = this.writesUnder(BOOTSTRAP).map(([key, one]): [string, string] => [key, read(one).toString()]);
    this.decrypt = decrypter(
      bootstraps.filter(([, value]) => value),
      tokens,
    );

    // No kubelet is newer than the API server.
    const minors = [...new Map(this.writesUnder(NODES))].flatMap(
      ([name, one]) => /^v1\.(\d+)/.exec(readNode(name, read(one)).version)?.[1] ?? [],
    );
    this.minor = minors.length ? Math.max(...new Set(minors.map(Number))) : Infinity;

    const renewals = this.writesUnder(LEASES)
      .map(([, one]) => one)
      .filter((one) => one.revision > compacted)
      .sort((a, b) => a.revision - b.revision);
    const [since, until] = [this.firstRenewal(renewals), this.firstRenewal(renewals.toReversed())];
    this.history = { fromRevision: compacted, toRevision: revision, since, until };
  }

  static async of(index: Index, tokens: Token[]): Promise<SnapshotObjects> {
    const objects = new SnapshotObjects(index, tokens);
    const kinds = new Map(builtInKinds().map((kind) => [kind.stored, kind]));
    for await (const [name, one] of paced(new Map(objects.writesUnder(DEFINITIONS))))
      kinds.set(name, customKind(name, valueAt(objects.tryOpen(one)?.spec, 'names')));
    for await (const key of paced([...index.versions.keys()].sort())) {
      const name = storedName(key);
      if (!name) continue;
      const kind = kinds.get(name.kind) ?? customKind(name.kind);
      kinds.set(name.kind, kind);
      objects.refs.push([key, refOf(key, name, kind)]);
    }
    objects.kinds.push(...kinds.values());
    return objects;
  }

  /** Whether any key, live or deleted, is of that namespace. */
  readonly hasNamespace = (name: string) =>
    this.versions.has(NAMESPACES + name) || this.refs.some(([, { namespace }]) => namespace === name);

  async read(wanted: Wanted = {}): Promise<ObjectReading> {
    const reading: ObjectReading = { objects: [], unopened: [], history: this.history };
    for await (const one of this.each(wanted))
      if ('object' in one) reading.objects.push(one);
      else reading.unopened.push(one);
    return reading;
  }

  /** One at a time, for more objects than memory holds. A lower `rank` comes earlier. */
  async *each(
    { wants = {}, deleted = false }: Wanted = {},
    rank: (ref: ObjectRef) => number = () => 0,
  ): AsyncGenerator<StoredObject | Unopened> {
    const isWanted = typeof wants === 'function' ? wants : selects(wants, this.kinds);
    const selector = typeof wants === 'function' ? '' : (wants.selector?.trim() ?? '');
    const hasLabels = parseSelector(selector);
    const wanted = this.refs.filter(([, ref]) => isWanted(ref)).sort(([, a], [, b]) => rank(a) - rank(b));
    for await (const [key, ref] of paced(wanted)) {
      const found = this.find(key, ref, deleted);
      if (!found) continue;
      if ('reason' in found) yield { ...found, isDoubtful: found.isDoubtful || !!selector };
      else if (hasLabels(found.object.metadata.labels)) yield found;
    }
  }

  private find(key: string, ref: ObjectRef, deleted: boolean): StoredObject | Unopened | undefined {
    const writes = this.versions.get(key) ?? [];
    const owners = deleted ? [NAMESPACES + ref.namespace, DEFINITIONS + fullName(ref)] : [];
    const gone = deleted
      ? lastDeletion(
          writes,
          this.isTerminating,
          owners.flatMap((one) => this.spansOf(one)),
        )
      : undefined;
    const version = gone ? gone.version : writes.at(-1);
    if (!version?.length) return gone && { ...ref, reason: 'compacted', isDoubtful: false };
    const isDoubtful = deleted && !gone;
    try {
      const { object, unknownFields } = this.open(version);
      if (isDoubtful) return undefined;
      const definition = this.definitionOf(ref);
      if (definition) applyDefinition(object, definition);
      const found = { ...ref, kind: object.kind, object, revision: version.revision, unknownFields };
      return gone ? { ...found, deletion: gone.deletion } : found;
    } catch (thrown) {
      if (thrown instanceof CannotOpen) return { ...ref, reason: thrown.reason, isDoubtful };
      throw thrown;
    }
  }

  private readonly isTerminating = (version: Version) => !!this.tryOpen(version)?.metadata.deletionTimestamp;

  private open(version: Version) {
    const { object, unknownFields } = decodeObject(this.decrypt(this.valueIn(version)), this.minor < 34);
    return { object: asServed(object, version.revision, this.minor), unknownFields };
  }

  private tryOpen(version: Version | undefined) {
    return version && undefinedOn([CannotOpen], () => this.open(version).object);
  }

  /** Each write but the deletions, with the rest of its key. */
  private writesUnder(prefix: string): [name: string, Version][] {
    const found: [string, Version][] = [];
    for (const [key, writes] of this.versions)
      if (key.startsWith(prefix)) for (const one of writes) if (one.length) found.push([key.slice(prefix.length), one]);
    return found;
  }

  private spansOf(key: string): Span[] {
    const spans = this.spans.get(key) ?? deletionSpans(this.versions.get(key) ?? [], this.isTerminating);
    this.spans.set(key, spans);
    return spans;
  }

  private definitionOf(ref: ObjectRef) {
    const key = DEFINITIONS + fullName(ref);
    if (this.definition?.key !== key)
      this.definition = { key, object: this.tryOpen(this.versions.get(key)?.findLast(({ length }) => length)) };
    return this.definition.object;
  }

  private firstRenewal(leases: Version[]): string | null {
    for (const lease of leases) {
      const time = valueAt(this.tryOpen(lease)?.spec, 'renewTime');
      if (typeof time === 'string') return toSecond(time);
    }
    return null;
  }
}
