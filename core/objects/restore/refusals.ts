// The API server's words on an object that it refuses, less whatever they quote of the object's content.
import { Redactor } from '../../secrets.js';
import { plain } from '../../text.js';
import { leavesOf } from './compare.js';
import { typeOf, type Resource } from './resource.js';

const MAX_LENGTH = 500;

/** Where the value ends that a validation error quotes. It is JSON, or Go's notation. */
function endOfValue(text: string, start: number): number {
  let depth = 0;
  for (const { 0: token, index } of text.slice(start).matchAll(/"(?:\\.|[^"\\])*"|[[{(]|[\]})]|: |, /g)) {
    if ('[{('.includes(token)) depth++;
    else if (']})'.includes(token)) depth--;
    if (depth < 0 || (depth === 0 && (token === ': ' || token === ', '))) return start + index;
  }
  return text.length;
}

function withoutQuoted(message: string): string {
  const found = /(Invalid|Unsupported|Duplicate) value: /.exec(message);
  if (!found) return message;
  const start = found.index + found[0].length;
  return message.slice(0, start - 2) + withoutQuoted(message.slice(endOfValue(message, start)));
}

/** These name other things, and a refusal makes no sense without them. */
const NAMES = /^(apiVersion|kind|type|metadata\.(?!annotations\.).*|spec\..*\b(\w*[nN]ame|image|kind|type))$/;

function contentOf(object: Resource): string[] {
  const texts = [...leavesOf({ ...object, data: undefined })].flatMap(([path, value]) =>
    typeof value === 'string' && value.length >= 8 && !NAMES.test(path) ? value : [],
  );
  const data = [...leavesOf(object.data).values()].map(String);
  const decoded = typeOf(object) === 'Secret' ? data.map((one) => Buffer.from(one, 'base64').toString()) : [];
  const { name, namespace } = object.metadata;
  return [...texts.filter((one) => one !== name && one !== namespace), ...data, ...decoded];
}

/** `objects` are the versions that the server has seen: the one sent, and the one that it has. */
export function wordsOf(message: string, ...objects: (Resource | undefined)[]): string {
  const redactor = new Redactor();
  for (const value of objects.flatMap((one) => (one ? contentOf(one) : []))) redactor.remember(value);
  const words = plain(redactor.scrub(withoutQuoted(message))).replace(/\s+/g, ' ');
  return words.length > MAX_LENGTH ? `${words.slice(0, MAX_LENGTH)}…` : words;
}

/** The fields that the cluster's schema lacks, and that it would drop. */
export const unknownFieldsIn = (message: string) =>
  [...message.matchAll(/unknown field "([^"]+)"/g)].map(([, path = '']) => path);
