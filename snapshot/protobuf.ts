// Picks one field from each of millions of entries, without decoding a whole message.
import protobuf from 'protobufjs';
import { parseJson, undefinedOn } from '../core/expected-errors.js';

const LENGTH_DELIMITED = 2;

/** The first length-delimited field with this number, or undefined if the message lacks it or is malformed. */
function field(message: Buffer, number: number): Buffer | undefined {
  const reader = new protobuf.BufferReader(message);
  try {
    while (reader.pos < reader.len) {
      const tag = reader.uint32();
      if (tag === number * 8 + LENGTH_DELIMITED) return reader.bytes() as Buffer;
      reader.skipType(tag % 8);
    }
  } catch {
    // protobufjs has no type of error for a message that is malformed.
  }
  return undefined;
}

/** Follows field numbers down through nested messages. */
export const dig = (message: Buffer, ...path: number[]) =>
  path.reduce<Buffer | undefined>((inner, number) => inner && field(inner, number), message);

/** An object as the API server stores it, by the field `raw` of the message `Unknown`. One that is encrypted is empty. */
export function decodeStored(root: protobuf.Root, value: Buffer): object {
  if (value.toString('latin1', 0, 4) !== 'k8s\0') return parseJson(value.toString()) ?? {};
  // protobufjs has no type of error for a message that is malformed.
  const stored = undefinedOn([Error], () => root.lookupType('Unknown').decode(value.subarray(4)) as { raw?: object });
  return stored?.raw ?? {};
}

/** Whether a stored object has `metadata.deletionTimestamp`. An encrypted one is taken not to. */
export function isMarkedForDeletion(value: Buffer): boolean {
  // Unknown.raw, its metadata, and ObjectMeta.deletionTimestamp
  if (value.toString('latin1', 0, 4) === 'k8s\0') return !!dig(value.subarray(4), 2, 1, 9)?.length;
  if (!value.includes('"deletionTimestamp"')) return false;
  return !!(parseJson(value.toString()) as { metadata?: { deletionTimestamp?: string } } | null)?.metadata
    ?.deletionTimestamp;
}
