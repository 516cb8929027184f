/** The first length-delimited field with this number, or undefined if the message lacks it or is malformed. */
function field(message: Buffer, number: number): Buffer | undefined {
  let at = 0;
  const varint = () => {
    let value = 0;
    for (let scale = 1; at < message.length; scale *= 128) {
      const byte = message[at++] ?? 0;
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    return NaN;
  };
  while (at < message.length) {
    const tag = varint();
    const type = tag % 8;
    if (type === 0) varint();
    else if (type === 1 || type === 5) at += type === 1 ? 8 : 4;
    else if (type === 2) {
      const length = varint();
      if (!(at + length <= message.length)) return undefined;
      if (Math.floor(tag / 8) === number) return message.subarray(at, at + length);
      at += length;
    } else return undefined;
  }
  return undefined;
}

/** Follows field numbers down through nested messages. */
export const dig = (message: Buffer, ...path: number[]) =>
  path.reduce<Buffer | undefined>((inner, number) => inner && field(inner, number), message);
