import { isSecretRef, type SecretRef } from '../../core/secrets.js';
import type { Session } from '../session.js';

type Value = string | number | boolean | string[] | SecretRef;

export const asText = async (session: Session, value: Value) =>
  isSecretRef(value) ? session.secret(value) : String(value);

/** A runbook's map of values, with its secrets read. */
export const asTexts = (session: Session, values: Record<string, Value> = {}) =>
  Promise.all(Object.entries(values).map(async ([name, value]) => [name, await asText(session, value)] as const));
