/** UTF-8, or UTF-16 where a byte-order mark says so. The mark is dropped. */
export function decodeText(bytes: Buffer): string {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)] ?? 'utf-8';
  return new TextDecoder(encoding).decode(bytes);
}

const TYPING_MISTAKES: [RegExp, cause: string, remedy: string][] = [
  [/^[“”„‘’].*[“”‘’]$/, 'is in typographic quotes', 'Type straight quotes in their place.'],
  [/^[\u00a0\u200b\ufeff]|[\u00a0\u200b\ufeff]$/, 'begins or ends with an invisible character', 'Type it again.'],
];

/** What an editor has done to a value, if it would otherwise pass for a part of it. Quoted text is as it is meant. */
export function typingMistake(value: string, isBare = true): [cause: string, remedy: string] | undefined {
  if (value.includes('\ufffd')) return ['is not UTF-8 text', 'Save the file as UTF-8.'];
  const [, cause, remedy = ''] = TYPING_MISTAKES.find(([pattern]) => isBare && pattern.test(value)) ?? [];
  return cause ? [cause, remedy] : undefined;
}
