import { split } from 'shlex';

/** The letters of ssh(1) that take a value. */
const TAKES_VALUE = 'BbcDEeFIiJLlmOoPpQRSWw';
const LONG: Record<string, string> = { i: 'identityfile', J: 'proxyjump', l: 'user', p: 'port' };

/** Options by their lower-case names, or as `-F`, and the other words. As for ssh, the first value counts. */
function parse(words: string[]) {
  const options = new Map<string, string>();
  const others: string[] = [];
  const rest = [...words];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    const [, letter, attached] = new RegExp(`^-[^${TAKES_VALUE}]*([${TAKES_VALUE}])(.*)`, 's').exec(word) ?? [];
    if (!letter) {
      if (!word.startsWith('-')) others.push(word);
      continue;
    }
    const value = attached || (rest.shift() ?? '');
    const [, name = '', setting = ''] = /^\s*(\w*)[\s=]*(.*)/s.exec(value) ?? [];
    const key = letter === 'o' ? name.toLowerCase() : (LONG[letter] ?? `-${letter}`);
    if (!options.has(key)) options.set(key, letter === 'o' ? setting : value);
  }
  return { options, others };
}

/** The jump host in a ProxyCommand that is a plain `ssh -W %h:%p HOST`. */
function jumpIn(command: string) {
  const [program = '', ...words] = split(command);
  const { options, others } = parse(words);
  const [target] = others;
  const isPlain = /(^|\/)ssh$/.test(program) && /^\[?%h\]?:%p$/.test(options.get('-W') ?? '') && others.length === 1;
  if (!target || !isPlain || ['proxyjump', 'proxycommand', '-F'].some((key) => options.has(key))) return undefined;
  const [user, port] = [options.get('user'), options.get('port')];
  const jump = `${user && !target.includes('@') ? `${user}@` : ''}${target}${port ? `:${port}` : ''}`;
  return { jump, hasOwnKey: options.has('identityfile') };
}

const KEYS = { user: 'user', port: 'port', identityfile: 'identityFile', userknownhostsfile: 'knownHostsFile' };
const HARMLESS = /^(control(master|path|persist)|serveralive\w+|connect(timeout|ionattempts)|forwardagent|loglevel)$/;

/**
 * What a cluster file can say of these arguments to ssh, and what it cannot. Nothing of the latter is quoted but an
 * option's name, since a ProxyCommand may hold a password. Throws if a quote is not closed.
 */
export function readSshArguments(text: string) {
  const settings: Record<string, string> = {};
  const dropped: string[] = [];
  for (const [key, value] of parse(split(text)).options) {
    const proxy = key === 'proxycommand' ? jumpIn(value) : undefined;
    if (key === 'stricthostkeychecking' || (key === 'userknownhostsfile' && value === '/dev/null')) {
      if (!/^(yes|ask)$/i.test(value)) dropped.push('an option that turns host key checks off');
    } else if (Object.hasOwn(KEYS, key)) settings[KEYS[key as keyof typeof KEYS]] = value;
    else if (key.startsWith('proxy') && value === 'none') continue;
    else if (key === 'proxyjump' || proxy) settings.jump ??= proxy?.jump ?? value;
    else if (!HARMLESS.test(key)) dropped.push(`the SSH option ${key}`);
    if (proxy?.hasOwnKey) dropped.push("the jump host's own key");
  }
  return { settings, dropped };
}
