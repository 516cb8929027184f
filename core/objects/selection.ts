import { UsageFault } from '../finding.js';
import { fullName, resolveKind, type Kind } from './kinds.js';
import { parseSelector } from './labels.js';
import type { ObjectRef } from './stored.js';

/** An object is selected if it passes each part that is not empty. */
export interface Selection {
  /** KIND or KIND/NAME, with the kind as kubectl takes it. */
  kinds?: string[] | undefined;
  /** NAME or KIND/NAME. */
  names?: string[] | undefined;
  /** What is in them, the Namespaces themselves, and objects of the whole cluster that a KIND/NAME names. */
  namespaces?: string[] | undefined;
  selector?: string | undefined;
}

export const isUnfiltered = ({ kinds, names, namespaces, selector }: Selection) =>
  !kinds?.length && !names?.length && !namespaces?.length && !selector?.trim();

function parts(text: string, alone: 'kind' | 'name'): { kind?: string; name?: string } {
  const [first = '', name, ...more] = text.split('/');
  if (first && name !== '' && !more.length) return name ? { kind: first, name } : { [alone]: first };
  const remedy = 'Write KIND/NAME, as in deployment/web, and give the namespace by itself.';
  throw UsageFault.of('invalid-input', `"${text}" does not name ${alone === 'kind' ? 'a kind' : 'an object'}`, remedy);
}

function termsOf({ kinds = [], names = [] }: Selection) {
  return [
    kinds.flatMap((text) => text.split(',')).map((text) => parts(text.trim(), 'kind')),
    names.map((text) => parts(text, 'name')),
  ];
}

/** Throws a UsageFault for what is wrong whatever the snapshot holds. */
export function checkSelection(selection: Selection): void {
  termsOf(selection);
  parseSelector(selection.selector ?? '');
  const wrong = selection.namespaces?.find((name) => !/^[a-z\d]([a-z\d-]*[a-z\d])?$/.test(name));
  if (wrong !== undefined)
    throw UsageFault.of(
      'invalid-input',
      `"${wrong}" is not a namespace's name`,
      'It has lower-case letters, digits and hyphens.',
    );
}

/** All of a selection but its labels. Throws a UsageFault for a kind that is not one of `kinds`. */
export function selects(selection: Selection, kinds: Kind[]): (ref: ObjectRef) => boolean {
  const lists = termsOf(selection).map((terms) =>
    terms.map(({ kind, name }) => ({ meant: kind ? resolveKind(kind, kinds).map(fullName) : undefined, name })),
  );
  const { namespaces = [] } = selection;
  return (ref) => {
    const own = fullName(ref);
    const matches = lists.map((terms) =>
      terms.filter(({ meant, name = ref.name }) => name === ref.name && (!meant || meant.includes(own))),
    );
    if (lists.some((terms, at) => terms.length && !matches[at]?.length)) return false;
    if (!namespaces.length || namespaces.includes(own === 'namespaces' ? ref.name : ref.namespace)) return true;
    return !ref.namespace && matches.flat().some(({ meant, name }) => meant && name);
  };
}
