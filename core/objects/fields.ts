import { FIELD_TABLE } from './field-table.js';

export interface Field {
  number: number;
  /** Empty for a struct whose fields are inlined. */
  name: string;
  /** `?` is Go's omitempty, and `!` its omitzero. */
  omit: string;
  /** `*` is a pointer, `[]` a list and `{}` a map. */
  shape: string;
  /** A message's name, such as `apps/v1.Deployment`, or one with no dot that the decoder knows. */
  type: string;
}

const ROWS = new Map(
  FIELD_TABLE.trim()
    .split('\n')
    .map((row) => [row.split(/[@ ]/, 1).join(''), row]),
);

/** Undefined for a message that the table lacks. */
export function fieldsOf(named: string): Field[] | undefined {
  // Kinds that all groups share, such as Status, call themselves v1.
  const message = ROWS.has(named) ? named : `meta/${named}`;
  const apiVersion = message.slice(0, message.lastIndexOf('.'));
  const words = ROWS.get(message)?.split(' ').slice(1);
  return words?.map((word) => {
    const [, number, name = '', omit = '', shape = '', type = ''] =
      /^(\d+):(.*?)([?!]?):(\*|\[]|{}|)(.+)$/.exec(word) ?? [];
    return { number: Number(number), name, omit, shape, type: type.startsWith('.') ? apiVersion + type : type };
  });
}

/** Each version of each kind of object, and the first minor release that has it. */
export const TABLE_KINDS = [...ROWS.values()].flatMap((row) => {
  const [, apiVersion = '', group = '', kind, since] = /^((?:(\S*)\/)?\w+)\.(\w+)@(\d+) /.exec(row) ?? [];
  return kind && / 1:metadata\??:meta\/v1\.ObjectMeta/.test(row)
    ? { apiVersion, group, kind, since: Number(since) }
    : [];
});
