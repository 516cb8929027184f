import { inspect } from 'node:util';
import { Redactor } from '../core/secrets.js';

/** Writes an error that nobody expected to standard error, with its stack and causes, and without secrets. */
export const logUnexpected = (what: string) => (thrown: unknown) =>
  console.error(new Redactor().scrub(`${what}: ${inspect(thrown)}`));
