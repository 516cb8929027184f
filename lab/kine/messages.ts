// Between rows and etcd's messages.
import { COMPACT_ROW, type Row } from './table.js';

/** The API server keeps a key of the name that kine uses itself, so that one is stored under another. */
export const API_COMPACT_ROW = Buffer.from(`${COMPACT_ROW}_apiserver`);

export const storedName = (key: Buffer) => (key.toString() === COMPACT_ROW ? API_COMPACT_ROW : key);

/** Only that key has a version, which is kept in front of its value. */
export function versioned(stored: Buffer | null | undefined) {
  const [version, value = '0'] = (stored?.toString() ?? '').split('|');
  return { key: Buffer.from(COMPACT_ROW), version: Number(version), value: Buffer.from(value) };
}

export const keyValue = ({ id, name, created, create_revision, lease, value }: Row) => ({
  key: name,
  value,
  lease,
  mod_revision: id,
  create_revision: created ? id : create_revision,
  ...(name.equals(API_COMPACT_ROW) && versioned(value)),
});

export const event = (row: Row) => ({
  type: row.deleted ? 'Delete' : 'Put',
  kv: keyValue(row),
  prev_kv: row.created ? undefined : keyValue({ ...row, id: row.prev_revision, value: row.old_value ?? null }),
});
