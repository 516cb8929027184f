import { split } from 'shlex';
import { typingMistake } from '../encoding.js';
import { splitPair, suggest } from '../text.js';
import type { SourceFile } from '../yaml-source.js';
import { refuseAt, type Inventory, type Variables } from './inventory.js';

const SECTION = /^\[\s*([^:\]\s]+)(?::(\w+))?\s*\]\s*(?:[#;].*)?$/;
const KINDS = ['hosts', 'children', 'vars'];
const MAX_LINE = 65_536;

/** As in a shell, but a `#` ends the line in the middle of a word too. */
const BEFORE_COMMENT = /^(?:(?!\s;)[^'"#\\]|\\.|'[^']*'|"(?:\\.|[^"\\])*")*(?=#|\s;|$)/;

/** Ansible reads each value as a Python literal if it can. Of those, only strings matter here. */
function literal(text: string): string {
  const [, single, double] = /^(?:'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)")\s*(?:[#;].*)?$/.exec(text) ?? [];
  return (single ?? double)?.replace(/\\(['"\\])/g, '$1') ?? text.replace(/\s[#;].*/, '').trimEnd();
}

/** No message quotes a line, which may hold a password. */
export function readIni(inventory: Inventory, { path, text }: SourceFile): void {
  let [group, kind] = [inventory.group('ungrouped', path), 'hosts'];

  for (const [index, line] of text
    .split(/\r\n?|\n/)
    .map((one) => one.trim())
    .entries()) {
    const at = `${path}:${index + 1}`;
    if (!line || /^[#;]/.test(line)) continue;
    if (line.length > MAX_LINE) throw refuseAt(at, `the line is over ${MAX_LINE} characters long`, 'Shorten it.');
    const [, section, suffix = 'hosts'] = SECTION.exec(line) ?? [];

    if (section) {
      if (!KINDS.includes(suffix)) throw refuseAt(at, `unknown kind of section "${suffix}"`, suggest(suffix, KINDS));
      [group, kind] = [inventory.group(section, at, suffix !== 'vars'), suffix];
    } else if (/^\[([^\]]*|.*\])$/.test(line)) {
      throw refuseAt(at, 'the section heading is malformed', 'Write [GROUP], [GROUP:children] or [GROUP:vars].');
    } else if (kind === 'vars') {
      if (!line.includes('=')) throw refuseAt(at, 'a variable has no "="', 'Write NAME=VALUE.');
      const [name, value] = splitPair(line);
      group.vars.set(name.trim(), { value: literal(value.trim()), at });
    } else {
      const [name = '', ...rest] = wordsOf(line, at);
      if (kind === 'hosts') inventory.addHosts(group, name, at, hostVariables(name, rest, at));
      else if (rest.length) throw refuseAt(at, 'a child group is more than one word', 'Put one group on each line.');
      else inventory.add(group, inventory.group(name, at, false));
    }
  }
}

function wordsOf(line: string, at: string): string[] {
  const code = BEFORE_COMMENT.exec(line)?.[0];
  if (code === undefined)
    throw refuseAt(at, 'a quote is not closed, or the line ends in a backslash', 'Keep each host on one line.');
  if (/^\S*\u00a0/.test(code)) throw refuseAt(at, 'the line has a no-break space', 'Type an ordinary one.');
  return split(code);
}

function hostVariables(host: string, words: string[], at: string): Variables {
  const mistake = typingMistake(host);
  if (mistake) throw refuseAt(at, `the host's name ${mistake[0]}`, mistake[1]);
  if (host.includes('=')) throw refuseAt(at, 'a variable stands where a host should', 'Move it under [GROUP:vars].');
  if (words.some((word) => !/^[^=]+=/.test(word))) {
    const remedy = 'Write HOST NAME=VALUE NAME=VALUE, with no space beside "=" and quotes round a value that has one.';
    throw refuseAt(at, 'a word after the host is not NAME=VALUE', remedy);
  }
  return new Map(words.map(splitPair).map(([name, value]) => [name, { value: literal(value), at }]));
}
