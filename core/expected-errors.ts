/** What `work` returns, or undefined if it throws an error of an expected class. Any other error is thrown on. */
export function undefinedOn<T>(expected: (new (...args: never[]) => Error)[], work: () => T): T | undefined {
  try {
    return work();
  } catch (thrown) {
    if (expected.some((type) => thrown instanceof type)) return undefined;
    throw thrown;
  }
}

/** Node gives a code to each error of the system, of a stream or of a program that it ran. With no `codes`, any will do. */
export const hasCode = (thrown: unknown, ...codes: string[]) =>
  thrown instanceof Error && 'code' in thrown && (!codes.length || codes.includes(String(thrown.code)));

/** For `catch`: gives undefined in place of such an error, and throws anything else on. */
export function ignoreCode(...codes: string[]) {
  return (thrown: unknown): undefined => {
    if (!hasCode(thrown, ...codes)) throw thrown;
  };
}

/** Undefined for what is not JSON. The parser's message is dropped, since it quotes the text, which may have secrets. */
export const parseJson = (text: string, reviver?: Parameters<typeof JSON.parse>[1]) =>
  undefinedOn([SyntaxError], (): unknown => JSON.parse(text, reviver));
