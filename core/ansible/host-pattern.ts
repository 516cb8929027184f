export const MAX_HOSTS = 5000;

const RANGE = /\[(?:(\d*):(\d+)|([a-z]):([a-z]))(?::(\d+))?\]/i;
const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';

/** The hosts that `cp-[01:03]`, `[a:e:2].example.com:2222` or `[2001:db8::1]:2222` stands for. */
export function expandHosts(pattern: string, refuse: (message: string, remedy: string) => Error) {
  if (pattern.length > 300) throw refuse("a host's name is over 300 characters long", 'Put one host on each line.');
  const [, bracketed, plain, port] = /^(?:\[(.*:.*:.*)\]|((?:[^:[\]]|\[[^\]]*\])+)):(\d+)$/.exec(pattern) ?? [];
  let names = [bracketed ?? plain ?? pattern];

  for (let range; (range = RANGE.exec(names[0]!));) {
    const [, from = '', to = '', fromLetter, toLetter = '', stride = 1] = range;
    const [first, last] = fromLetter ? [LETTERS.indexOf(fromLetter), LETTERS.indexOf(toLetter)] : [+from, +to];
    const count = Math.floor((last - first) / +stride) + 1;
    if (first > last || !+stride)
      throw refuse(`the range ${range[0]} holds no host`, 'Write it as [FIRST:LAST] or [FIRST:LAST:STEP].');
    if (!(count * names.length <= MAX_HOSTS))
      throw refuse(`the range ${range[0]} makes more than ${MAX_HOSTS} hosts`, 'Narrow it.');
    const items = Array.from({ length: count }, (_, index) => first + index * +stride).map((item) =>
      fromLetter ? LETTERS[item]! : String(item).padStart(from.startsWith('0') ? from.length : 0, '0'),
    );
    names = names.flatMap((name) => items.map((item) => name.replace(RANGE, item)));
  }
  return { names, port };
}
