// What the API server does to a stored object before it serves it.
import { fieldsOf, TABLE_KINDS, type Field } from './fields.js';
import { isJsonMap, valueAt, type Json, type JsonMap } from '../json.js';
import { CannotOpen, type ApiObject } from './stored.js';

const defined = (map: JsonMap): JsonMap =>
  Object.fromEntries(Object.entries(map).filter(([, one]) => one !== undefined));

const mapsIn = (list: Json | undefined) => (Array.isArray(list) ? list.filter(isJsonMap) : []);

/** Definitions are stored as v1beta1, which says once what all their versions share. */
function definitionV1(stored: ApiObject): ApiObject {
  if (!isJsonMap(stored.spec)) return stored;
  const { version, validation, subresources, additionalPrinterColumns, selectableFields, ...spec } = stored.spec;
  const versions = spec.versions ? mapsIn(spec.versions) : [{ name: version, served: true, storage: true }];
  spec.versions = versions.map((one: JsonMap) => {
    const columns = mapsIn(additionalPrinterColumns ?? one.additionalPrinterColumns).map(({ JSONPath, ...column }) => ({
      ...column,
      jsonPath: JSONPath,
    }));
    const shared = defined({ schema: validation, subresources, selectableFields });
    return { ...one, ...shared, ...(columns.length ? { additionalPrinterColumns: columns } : {}) };
  });
  if (isJsonMap(spec.conversion)) {
    const { webhookClientConfig: clientConfig, conversionReviewVersions = null, ...conversion } = spec.conversion;
    const webhook = defined({ clientConfig, conversionReviewVersions });
    spec.conversion = clientConfig || conversionReviewVersions ? { ...conversion, webhook } : conversion;
  }
  if (spec.preserveUnknownFields === false) delete spec.preserveUnknownFields;
  return { ...stored, apiVersion: 'apiextensions.k8s.io/v1', spec };
}

const flatFields = (message: string): Field[] =>
  (fieldsOf(message) ?? []).flatMap((field) => (field.name ? field : flatFields(field.type)));

/** Whether a message has a place for every value. */
function fits(value: Json | undefined, message: string): boolean {
  if (!message.includes('.') || !isJsonMap(value)) return true;
  const fields = flatFields(message);
  return Object.entries(value).every(([name, inner]) => {
    const field = fields.find((one) => one.name === name);
    const items = field?.shape === '{}' && isJsonMap(inner) ? Object.values(inner) : [inner].flat();
    return field ? items.every((item) => fits(item, field.type)) : inner === null;
  });
}

/**
 * A kind is stored as beta for one release after it has become stable, and an object stays so until it is written
 * again. It is given the stable version where nothing else would change.
 */
function stableVersion({ apiVersion, kind, ...content }: ApiObject, minor: number): string {
  // The only built-in kind that is not in the table, and has a beta version with the same fields.
  if (apiVersion === 'apiregistration.k8s.io/v1beta1') return 'apiregistration.k8s.io/v1';
  const stable = /^(.*\/v\d+)(?:alpha|beta)\d+$/.exec(apiVersion)?.[1];
  const target = stable && TABLE_KINDS.find((one) => one.apiVersion === stable && one.kind === kind);
  return target && target.since <= minor && fits(content, `${stable}.${kind}`) ? stable : apiVersion;
}

const PLACEHOLDER = 'pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match';

/** In beta a budget's empty selector took no pod, and in v1 it takes all. Each says the other by a label that no pod has. */
function selectorV1(selector: JsonMap): JsonMap {
  const { matchExpressions, ...rest } = selector;
  if (!Object.keys(selector).length) return { matchExpressions: [{ key: PLACEHOLDER, operator: 'Exists' }] };
  const own = mapsIn(matchExpressions).filter(({ key }) => key !== PLACEHOLDER);
  return own.length ? { ...rest, matchExpressions: own } : rest;
}

/** Most defaults are stored. These are not, since the server changes the object after it has set them. */
function fillBuiltIn({ apiVersion, kind, metadata, spec, status }: ApiObject): void {
  const type = `${apiVersion} ${kind}`;
  if (/^v1 PersistentVolume(Claim)?$/.test(type) && isJsonMap(status)) status.phase ??= 'Pending';
  const labels = type === 'batch/v1 Job' && valueAt(spec, 'template', 'metadata', 'labels');
  if (isJsonMap(labels)) metadata.labels ??= { ...labels } as Record<string, string>;
  // Older releases add the volume of the account's token without a mode.
  if (type === 'v1 Pod')
    for (const { projected } of mapsIn(valueAt(spec, 'volumes')))
      if (isJsonMap(projected)) projected.defaultMode ??= 0o644;
  // Protobuf has no place for the kind of an object inside another.
  if (type === 'apps/v1 StatefulSet')
    for (const claim of mapsIn(valueAt(spec, 'volumeClaimTemplates')))
      Object.assign(claim, { apiVersion: 'v1', kind: 'PersistentVolumeClaim' });
}

/** `minor` is that of the cluster's Kubernetes. Throws CannotOpen for what is no object. */
export function asServed(stored: Json, revision: number, minor: number): ApiObject {
  const named = [['apiVersion'], ['kind'], ['metadata', 'name']].every(
    (path) => typeof valueAt(stored, ...path) === 'string',
  );
  if (!named) throw new CannotOpen('damaged');
  const object = stored as ApiObject;
  object.metadata.resourceVersion = String(revision);
  delete object.metadata.selfLink;
  const { apiVersion: storedAs, spec } = object;
  object.apiVersion = stableVersion(object, minor);
  if (storedAs === 'policy/v1beta1' && object.apiVersion === 'policy/v1' && isJsonMap(spec) && isJsonMap(spec.selector))
    spec.selector = selectorV1(spec.selector);
  fillBuiltIn(object);
  return object.apiVersion === 'apiextensions.k8s.io/v1beta1' ? definitionV1(object) : object;
}

/** A schema's defaults are filled in on reading too, for objects that are older than they. */
function fillDefaults(value: Json | undefined, schema: Json | undefined): void {
  if (Array.isArray(value)) for (const item of value) fillDefaults(item, valueAt(schema, 'items'));
  if (!isJsonMap(value) || !isJsonMap(schema)) return;
  for (const [name, property] of Object.entries(isJsonMap(schema.properties) ? schema.properties : {})) {
    const [own, fallback] = [valueAt(value, name), valueAt(property, 'default')];
    const isUnset = own === undefined || (own === null && !valueAt(property, 'nullable'));
    if (isUnset && fallback !== undefined)
      Object.defineProperty(value, name, {
        value: structuredClone(fallback),
        enumerable: true,
        writable: true,
        configurable: true,
      });
  }
  for (const [name, inner] of Object.entries(value))
    fillDefaults(inner, valueAt(schema, 'properties', name) ?? schema.additionalProperties);
}

/** A custom resource keeps the version that it is stored in, unless that is not served and no webhook converts it. */
export function applyDefinition(object: ApiObject, definition: ApiObject): void {
  const [group, stored] = object.apiVersion.split('/');
  const versions = mapsIn(valueAt(definition.spec, 'versions'));
  const own = versions.find(({ name }) => name === stored);
  fillDefaults(object, valueAt(own, 'schema', 'openAPIV3Schema'));
  if (own?.served || valueAt(definition.spec, 'conversion', 'strategy') === 'Webhook') return;
  const served = versions.filter((one) => one.served);
  const name = (served.find(({ storage }) => storage) ?? served[0])?.name;
  if (typeof name === 'string') object.apiVersion = `${group}/${name}`;
}
