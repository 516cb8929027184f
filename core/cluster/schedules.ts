import { z } from 'zod';
import { undefinedOn } from '../expected-errors.js';
import { slug } from '../fields.js';
import type { Finding } from '../finding.js';
import { invalid } from '../yaml-source.js';

export const scheduleSchema = z.strictObject({
  name: slug.optional().describe("Default: the runbook's name, and a number from its second schedule on."),
  runbook: z.string(),
  cron: z.string().describe('Minute, hour, day of month, month and day of week; or @daily, or @every 6h.'),
  timezone: z.string().optional().describe('An IANA name, such as Europe/Berlin. Default: UTC.'),
  inputs: z.record(z.string(), z.unknown()).optional(),
});

export interface Schedule extends z.infer<typeof scheduleSchema> {
  name: string;
  /** Its file and line. */
  at: string;
}

export const namedSchedules = (given: z.infer<typeof scheduleSchema>[], at: (index: number) => string): Schedule[] =>
  given.map((schedule, index) => {
    const before = given.slice(0, index).filter(({ name, runbook }) => !name && runbook === schedule.runbook).length;
    return { ...schedule, name: schedule.name ?? schedule.runbook + (before ? `-${before + 1}` : ''), at: at(index) };
  });

const CRON = /^(@(yearly|annually|monthly|weekly|daily|midnight|hourly|every \S+)|([\w*?,/-]+ +){4,6}[\w*?,/-]+)$/;

/** Temporal needs the name in the letter case of the zone database, and takes no offset. Intl is more lenient. */
function isZone(name: string): boolean {
  const format = undefinedOn([RangeError], () => new Intl.DateTimeFormat('en', { timeZone: name }));
  const known = format?.resolvedOptions().timeZone;
  return !!known && /^[A-Z]/.test(name) && (known === name || known.toLowerCase() !== name.toLowerCase());
}

/** The ranges in a cron line are left to Temporal, which is the one to read it. */
export function scheduleProblems({ name, cron, timezone, at }: Schedule, index: number, all: Schedule[]): Finding[] {
  return [
    !CRON.test(cron.trim()) &&
      invalid(at, `"${cron}" is not a cron line`, 'Write five fields, as in "0 3 * * 0" for Sundays at 03:00.'),
    timezone !== undefined &&
      !isZone(timezone) &&
      invalid(at, `"${timezone}" is not a time zone`, 'Write its IANA name, as in Europe/Berlin or UTC.'),
    all.findIndex((other) => other.name === name) < index &&
      invalid(at, `two schedules are named "${name}"`, 'Give each a "name" of its own.'),
  ].filter((found) => typeof found === 'object');
}
