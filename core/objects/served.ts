// What the API server does to a stored object before it serves it.
import { isJsonMap, valueAt, type Json, type JsonMap } from './json.js';
import { CannotOpen, type ApiObject } from './stored.js';

/** Objects that nobody has written since these versions were removed are still stored in them. v1 has the same fields. */
const SAME_AS_V1 = `
  apiregistration.k8s.io/v1beta1 batch/v1beta1 coordination.k8s.io/v1beta1 node.k8s.io/v1beta1
  rbac.authorization.k8s.io/v1beta1 scheduling.k8s.io/v1beta1`
  .trim()
  .split(/\s+/);

const defined = (map: JsonMap): JsonMap =>
  Object.fromEntries(Object.entries(map).filter(([, one]) => one !== undefined));

export const mapsIn = (list: Json | undefined) => (Array.isArray(list) ? list.filter(isJsonMap) : []);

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

/** Throws CannotOpen for what is no object. */
export function asServed(stored: Json, revision: number): ApiObject {
  const named = [['apiVersion'], ['kind'], ['metadata', 'name']].every(
    (path) => typeof valueAt(stored, ...path) === 'string',
  );
  if (!named) throw new CannotOpen('damaged');
  const object = stored as ApiObject;
  object.metadata.resourceVersion = String(revision);
  delete object.metadata.selfLink;
  if (SAME_AS_V1.includes(object.apiVersion)) object.apiVersion = object.apiVersion.replace(/beta1$/, '');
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
