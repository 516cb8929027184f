/** An integer that a number cannot hold is a bigint, so write this with `exactJson`. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonMap;

export interface JsonMap {
  [key: string]: Json | undefined;
}

export const isJsonMap = (value: Json | undefined): value is JsonMap =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** The value at a path of keys and indexes, if there is one. What an object inherits does not count. */
export function valueAt(value: Json | undefined, ...path: string[]): Json | undefined;
export function valueAt(value: unknown, ...path: PropertyKey[]): unknown;
export function valueAt(value: unknown, ...path: PropertyKey[]): unknown {
  const step = (inner: unknown, key: PropertyKey): unknown =>
    typeof inner === 'object' && inner !== null && Object.hasOwn(inner, key) ? Reflect.get(inner, key) : undefined;
  return path.reduce(step, value);
}
