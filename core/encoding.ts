/** For text that begins with these bytes: UTF-8, or UTF-16 where a byte-order mark says so. It drops the mark. */
export const decoderFor = (start: Buffer) =>
  new TextDecoder({ fffe: 'utf-16le', feff: 'utf-16be' }[start.toString('hex', 0, 2)] ?? 'utf-8');

export const decodeText = (bytes: Buffer) => decoderFor(bytes).decode(bytes);

/** Finds characters that an editor has slipped into a value. In a quoted value they are taken to be meant. */
export function typingMistake(value: string, isBare = true): [cause: string, remedy: string] | undefined {
  if (value.includes('\ufffd')) return ['is not UTF-8 text', 'Save the file as UTF-8.'];
  if (isBare && /^[“”„‘’].*[“”‘’]$/.test(value))
    return ['is in typographic quotes', 'Type straight quotes in their place.'];
  if (isBare && /^[\u00a0\u200b\ufeff]|[\u00a0\u200b\ufeff]$/.test(value))
    return ['begins or ends with an invisible character', 'Type it again.'];
  return undefined;
}
