// Objects as YAML that `kubectl apply` takes.
import { Document, visit } from 'yaml';
import { escapeControls } from '../text.js';
import { isJsonMap, valueAt, type Json } from '../json.js';
import { withoutToken } from './restore/bodies.js';
import { withoutJobUid } from './restore/compare.js';
import { FIRST } from './restore/order.js';
import { isTokenSecret, lastingFinalizers, versionedType, type Resource } from './restore/resource.js';
import type { ApiObject, ObjectRef } from './stored.js';

const RANKS = new Map(FIRST.flat().map((kind, at) => [kind, at]));

/** What other objects need comes before them. */
export const applyRank = ({ kind }: ObjectRef) => RANKS.get(kind) ?? RANKS.size;

/** With the uid of an owner that is gone, the garbage collector would delete the object at once. */
const OF_THE_SERVER = `uid resourceVersion generation creationTimestamp deletionTimestamp deletionGracePeriodSeconds
  managedFields ownerReferences`.split(/\s+/);

function drop(from: Json | undefined, ...names: string[]): void {
  if (isJsonMap(from)) for (const name of names) delete from[name];
}

/**
 * Without what ties it to the object that it was, and would have it refused or deleted. People also read this, and no
 * cluster is at hand to compare with, so it keeps what a restore's `bodyOf` may drop: status, and a Pod's node.
 */
export function forApply(stored: ApiObject): ApiObject {
  const object = structuredClone(stored);
  const { metadata, spec } = object;
  const type = versionedType(object);
  drop(metadata, ...OF_THE_SERVER);
  const finalizers = lastingFinalizers(object as Resource);
  if (finalizers?.length) metadata.finalizers = finalizers;
  else drop(metadata, 'finalizers');
  if (type === 'v1 Pod') drop(spec, 'ephemeralContainers');
  if (type === 'v1 PersistentVolume') drop(valueAt(spec, 'claimRef'), 'uid', 'resourceVersion');
  if (type === 'v1 PersistentVolumeClaim') drop(metadata.annotations, 'pv.kubernetes.io/bind-completed');
  // The API serves null for none, which older releases of kubectl refuse.
  if (type === 'discovery.k8s.io/v1 EndpointSlice') object.endpoints ??= [];
  if (isTokenSecret(object as Resource)) return withoutToken(object as Resource) as ApiObject;
  return type === 'batch/v1 Job' ? (withoutJobUid(object as Resource) as ApiObject) : object;
}

// Readers of YAML disagree on what is a number, a date or a truth value. So only what none could mistake is left bare.
const isBare = (text: string) =>
  /^[A-Za-z/]([\w./:@-]*[\w/])?$/.test(text) && !/^(y|n|yes|no|on|off|true|false|null|e[-\d]\d*)$/i.test(text);
const isLines = (text: string) => /^\S.*\n/.test(text) && !/[^\P{C}\n]|[\u2028\u2029]| \n| $|\n\n$/u.test(text);

export function toYaml(object: Json): string {
  const document = new Document(object, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(place, node) {
      if (typeof node.value !== 'string') return;
      node.type = isBare(node.value)
        ? 'PLAIN'
        : place !== 'key' && isLines(node.value)
          ? 'BLOCK_LITERAL'
          : 'QUOTE_DOUBLE';
    },
  });
  return escapeControls(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true, indentSeq: false }));
}
