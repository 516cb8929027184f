// Taking fields from a step's result, and giving them to a later step. A result is anybody's text, and only ever data.
import { z } from 'zod';
import { actionNamed } from '../actions/index.js';
import { parseJson, undefinedOn } from '../expected-errors.js';
import { error, Fault, type Finding } from '../finding.js';
import { isJsonMap, type Json } from '../json.js';
import { exactJson, parseExact } from '../objects/json.js';
import { describeReference, isField, keyOf, type Reference, type StepValues } from '../plan/late-values.js';
import type { Batch } from '../plan/plan.js';
import { fill, isSamePlace } from './references.js';
import { groupBy, inWords } from '../text.js';
import { plainMessage } from '../yaml-source.js';

/** Of a whole result, and of the fields that are kept of it, in history and on the servers. */
export const [MAX_RESULT_BYTES, MAX_VALUES_BYTES] = [2 ** 20, 8192];

const fieldOf = (result: Json, field: string) =>
  field.split('.').reduce<Json | undefined>((inner, key) => {
    if (Array.isArray(inner)) return /^\d+$/.test(key) ? inner[Number(key)] : undefined;
    return isJsonMap(inner) && Object.hasOwn(inner, key) ? inner[key] : undefined;
  }, result);

const bytesOf = (text: string) => new TextEncoder().encode(text).length;

/** The fields that can be kept, and a finding for each that cannot. No finding quotes the result: it may hold secrets. */
export function pickFields(step: string, text: string, fields: string[], scrub: (text: string) => string) {
  const [values, findings]: [StepValues, Finding[]] = [{}, []];
  const unfit = (what: string, remedy: string) =>
    findings.push(error('result-unfit', `the result of step ${step} ${what}`, remedy));
  const isLong = bytesOf(text) > MAX_RESULT_BYTES;
  const result = isLong ? undefined : undefinedOn([SyntaxError], () => parseExact(text.replace(/^\uFEFF/, '')));
  if (result === undefined) {
    const remedy = 'The step has been carried out. A script must print one JSON value, and all else to standard error.';
    unfit(isLong ? 'is longer than 1 MiB' : text.trim() ? 'is not JSON' : 'is empty', remedy);
    return { values, findings };
  }
  for (const field of fields) {
    const value = fieldOf(result, field) ?? null;
    const entry = { [keyOf({ step, field })]: exactJson(value) };
    const texts = [exactJson(value), typeof value === 'string' ? value : ''];
    const has = isJsonMap(result) ? Object.keys(result).map((key) => JSON.stringify(key.slice(0, 40))) : [];
    const done = 'The step has been carried out';
    if (value === null)
      unfit(`has no value for ${field}`, `${done}.${has.length ? ` Its fields are ${inWords(has, 10)}.` : ''}`);
    else if (bytesOf(JSON.stringify({ ...values, ...entry })) > MAX_VALUES_BYTES)
      unfit(`has more in ${field} than can be kept`, `${done}. The fields that are used may take 8 KiB together.`);
    else if (texts.some((one) => scrub(one) !== one))
      unfit(`has a secret in ${field}`, `${done}. Values are recorded, so pass secrets as { env } or { file }.`);
    else Object.assign(values, entry);
  }
  return { values, findings };
}

const storedValues = z.record(
  z.string(),
  z.string().refine((text) => (parseJson(text) ?? null) !== null),
);

/** What more than half of these servers have kept of a step. So root on one of several can neither change nor invent it. */
export function agreedValues(step: string, copies: (string | undefined)[]): StepValues {
  const [agreed] =
    [...groupBy(copies, (copy) => copy ?? '').values()].find((same) => same.length > copies.length / 2) ?? [];
  const { data = {} } = storedValues.safeParse(agreed && bytesOf(agreed) <= MAX_VALUES_BYTES && parseJson(agreed));
  return Object.fromEntries(Object.entries(data).filter(([key]) => key.startsWith(`${step}.`)));
}

export interface LateValue {
  json: string;
  /** Whether it has come back from the servers, and not from this run's own history. */
  isFromServers?: boolean;
}

/** Some proxies decode a path before they route it. */
const CLIMBS = /(^|[/\\])\.\.?([/\\;]|$)/;

/** The batch with a value in the place of each reference. It throws if one does not fit there. */
export function withValues(batch: Batch, valueOf: (reference: Reference) => LateValue): Batch {
  const { step, references = [] } = batch;
  const action = actionNamed(batch.action);
  const unfit = (reference: Reference | undefined, why: string) => {
    const message = `step ${step} cannot take ${reference ? describeReference(reference) : 'its values'}: ${why}`;
    return Fault.of('result-unfit', message, 'Do what this step does by hand.');
  };
  const values = fill(batch.with, references, (reference) => {
    const { json, isFromServers } = valueOf(reference);
    const [value, form] = [parseExact(json), isField(reference) && action.dataAt?.(reference.at)];
    if (form === 'segment' && typeof value === 'object') throw unfit(reference, 'it is a list or a map');
    if (form === 'segment' && isFromServers && typeof value === 'string' && CLIMBS.test(value))
      throw unfit(reference, 'it could lead to another path');
    // As text, a map such as { env: NAME } is no secret's name.
    return form === 'json' || typeof value === 'string' ? value : json;
  });
  const [issue] = action.inputs.safeParse(values, { error: plainMessage }).error?.issues ?? [];
  const culprit = issue && references.find(({ at }) => isSamePlace(at, issue.path));
  if (issue) throw unfit(culprit, `${issue.path.join('.')} ${issue.message}`);
  return { ...batch, with: values };
}
