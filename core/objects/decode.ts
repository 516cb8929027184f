// From an object as the API server stores it to the JSON that Go would write of it.
// No package has Kubernetes' descriptors, nor Go's rules for their JSON.
import protobuf from 'protobufjs';
import type { Json, JsonMap } from '../json.js';
import { fieldsOf, type Field } from './fields.js';
import { exactInteger, parseExact } from './json.js';
import { CannotOpen } from './stored.js';

export const PROTOBUF_MAGIC = 'k8s\0';

const SCALARS = ['string', 'bytes', 'bool', 'int32', 'int64'];
const ZEROS: Record<string, unknown> = { string: '', bool: false, int32: 0, int64: 0 };
const NOTHING = Buffer.alloc(0);

interface Decoding {
  nullTimes: boolean;
  unknownFields: string[];
}

type Wire = Record<string, unknown> & { $unknowns?: Uint8Array[] };

/** A decoder of one message. Those inside it stay bytes, so that each is decoded by its own rules. */
function wireType(fields: Pick<Field, 'number' | 'shape' | 'type'>[]) {
  const described = fields.map(({ number, shape, type }) => {
    const rule = shape === '[]' || shape === '{}' ? 'repeated' : 'optional';
    return `${rule} ${shape !== '{}' && SCALARS.includes(type) ? type : 'bytes'} f${number} = ${number};`;
  });
  return protobuf.parse(`syntax = "proto2"; message Wire { ${described.join(' ')} }`).root.lookupType('Wire');
}

const numbered = (...types: string[]) => wireType(types.map((type, at) => ({ number: at + 1, shape: '', type })));

function read(type: protobuf.Type, bytes: unknown, path: string, { unknownFields }: Decoding): Wire {
  const reader = protobuf.Reader.create(bytes as Buffer);
  reader.discardUnknown = false;
  const wire = type.decode(reader) as unknown as Wire;
  for (const unknown of wire.$unknowns ?? []) {
    const field = protobuf.Reader.create(unknown);
    unknownFields.push(`${path}#${field.uint32() >>> 3}`);
  }
  return wire;
}

const [ENVELOPE, TYPE_META] = [numbered('bytes', 'bytes', 'string', 'string'), numbered('string', 'string')];
const [TIME, INT_OR_STRING] = [numbered('int64', 'int32'), numbered('int64', 'int32', 'string')];
const [TEXT, RAW, STRINGS] = [
  numbered('string'),
  numbered('bytes'),
  wireType([{ number: 1, shape: '[]', type: 'string' }]),
];

const messages = new Map<string, { fields: Field[]; type: protobuf.Type }>();
const mapEntries = new Map<string, protobuf.Type>();

function messageOf(name: string) {
  let message = messages.get(name);
  if (message) return message;
  const fields = fieldsOf(name);
  if (!fields) throw new CannotOpen('unknown-kind');
  messages.set(name, (message = { fields, type: wireType(fields) }));
  return message;
}

function toJson(type: string, value: unknown, path: string, decoding: Decoding): Json {
  const as = (wire: protobuf.Type) => read(wire, value, `${path}.`, decoding);
  switch (type) {
    case 'string':
    case 'bool':
    case 'int32':
      return value as Json;
    case 'int64':
      return exactInteger(String(value));
    case 'bytes':
      return (value as Buffer).toString('base64');
    case 'Quantity':
      return (as(TEXT).f1 as string) || '0';
    case 'Strings':
      return [...(as(STRINGS).f1 as string[])];
    case 'IntOrString': {
      const { f1: isString, f2: number, f3: text } = as(INT_OR_STRING);
      return (String(isString) === '0' ? number : text) as Json;
    }
    case 'Time':
    case 'MicroTime': {
      if (!(value as Buffer).length) return null;
      const { f1: seconds, f2: nanos } = as(TIME);
      const micros = type === 'Time' ? '' : `.${String(Math.floor(Number(nanos) / 1000)).padStart(6, '0')}`;
      return new Date(Number(String(seconds)) * 1000).toISOString().replace('.000', micros);
    }
    case 'RawExtension':
    case 'FieldsV1': {
      const raw = as(RAW).f1 as Buffer;
      return raw.length ? parseExact(raw.toString()) : null;
    }
    default:
      return struct(type, value, `${path}.`, decoding);
  }
}

function map(type: string, entries: unknown[], path: string, decoding: Decoding): JsonMap {
  const entry = mapEntries.get(type) ?? numbered('string', type);
  mapEntries.set(type, entry);
  // Assignment would lose a key named __proto__.
  return Object.fromEntries(
    entries.map((bytes) => {
      const wire = read(entry, bytes, `${path}.`, decoding);
      const value = Object.hasOwn(wire, 'f2') ? wire.f2 : (ZEROS[type] ?? NOTHING);
      return [wire.f1 as string, toJson(type, value, `${path}[]`, decoding)];
    }),
  );
}

function struct(message: string, bytes: unknown, path: string, decoding: Decoding): JsonMap {
  const { fields, type: decoder } = messageOf(message);
  const wire = read(decoder, bytes, path, decoding);
  const json: JsonMap = {};
  for (const { number, name, omit, shape, type } of fields) {
    const value = wire[`f${number}`];
    const isMany = shape === '[]' || shape === '{}';
    if (isMany ? !(value as unknown[]).length : !Object.hasOwn(wire, `f${number}`)) {
      // Go writes every field but a nil one. So any other that is absent is newer than the server that wrote this.
      if (name && !omit && (shape || type === 'bytes')) json[name] = null;
    } else if (!name) Object.assign(json, struct(type, value, path, decoding));
    else if (shape === '[]')
      json[name] = (value as unknown[]).map((one) => toJson(type, one, `${path}${name}[]`, decoding));
    else if (shape === '{}') json[name] = map(type, value as unknown[], path + name, decoding);
    else {
      const one = toJson(type, value, path + name, decoding);
      const isOmitted =
        omit === '!' ? isZero(one) && !(decoding.nullTimes && type === 'Time') : omit && SCALARS.includes(type) && !one;
      if (shape || !isOmitted) json[name] = one;
    }
  }
  return json;
}

const isZero = (value: Json | undefined): boolean =>
  !value || (typeof value === 'object' && Object.values(value).every(isZero));

/**
 * Throws CannotOpen. `nullTimes` writes an unset creationTimestamp as null, as Kubernetes did before 1.34.
 */
export function decodeObject(value: Buffer, nullTimes = false): { object: Json; unknownFields: string[] } {
  const decoding: Decoding = { nullTimes, unknownFields: [] };
  try {
    if (value.toString('latin1', 0, 4) !== PROTOBUF_MAGIC)
      return { object: parseExact(value.toString()), unknownFields: [] };
    const { f1: typeMeta, f2: raw } = read(ENVELOPE, value.subarray(4), '', decoding);
    const { f1: apiVersion, f2: kind } = read(TYPE_META, typeMeta, '', decoding) as Record<'f1' | 'f2', string>;
    const object = { apiVersion, kind, ...struct(`${apiVersion}.${kind}`, raw, '', decoding) };
    return { object, unknownFields: decoding.unknownFields };
  } catch (thrown) {
    // protobufjs has no type of error for a message that is malformed, and the JSON parser's quotes the text.
    throw thrown instanceof CannotOpen ? thrown : new CannotOpen('damaged');
  }
}
