import protobuf from 'protobufjs';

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
