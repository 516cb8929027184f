import { createHash } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { expect, test, vi } from 'vitest';
import { doctorLog } from '../../cli/commands/doctor-log.js';
import { Output } from '../../cli/output.js';
import { UsageFault } from '../../core/finding.js';
import { folderWith } from './support/files.js';
import { BUSY, doctor, doctorBig, logrus, STARTING, UP, zap } from './support/logs.js';

const LOG = `${STARTING}\n${logrus('fatal', 'etcdserver: mvcc: database space exceeded')}\n`;
const fileOf = (content: string | Buffer) => `${folderWith({ log: content })}/log`;
const utf16 = (text: string) => Buffer.from(text, 'utf16le');
const random = Buffer.concat(Array.from({ length: 999 }, (_, n) => createHash('sha256').update(`${n}`).digest()));

test.each([
  ['plain text', LOG],
  ['UTF-8 with a BOM', `\ufeff${LOG}`],
  ['UTF-16', utf16(`\ufeff${LOG}`)],
  ['big-endian UTF-16', utf16(`\ufeff${LOG}`).swap16()],
  ['Latin-1', Buffer.from(`März ${LOG}`, 'latin1')],
  ['gzip', gzipSync(LOG)],
  ['the zeros of a power cut', `${STARTING}\n${'\0'.repeat(4000)}${LOG}`],
])('a log in %s is read from a file, and byte by byte from standard input', async (_, content) => {
  const expected = { code: 1, recommended: null, findings: [{ code: 'nospace' }] };
  expect(await doctor(fileOf(content))).toMatchObject(expected);
  expect(await doctor([...Buffer.from(content)].map((byte) => Buffer.of(byte)))).toMatchObject(expected);
});

test.each([
  ['a healthy log', `${STARTING}\n${UP}`, 0],
  ['a slow disk', zap('warn', 'slow fdatasync'), 0],
  ['a finished reset', logrus('error', 'Shutdown request received: restart without --cluster-reset flag now'), 0],
  ['a symptom that lasts', zap('warn', 'etcdserver: no leader'), 1],
  ['an unknown error', logrus('error', 'something new'), 1],
])('the exit code of %s', async (_, log, code) => {
  expect((await doctor(fileOf(log))).code).toBe(code);
});

test('a person sees the finding, its line and what to do', async () => {
  const output = new Output();
  const say = vi.spyOn(output, 'say').mockImplementation(() => {});
  await doctorLog(output, fileOf(LOG));
  expect(say.mock.calls.flatMap(([lines]) => lines).join('\n')).toMatch(
    /^error \[nospace\] .*\n +\| .*space exceeded"\n +Next: Save a snapshot.*reclaim-space/,
  );
});

test.each([
  ['an empty file', () => fileOf(''), 'empty-log'],
  ['a blank file', () => fileOf('\ufeff \r\n\n'), 'empty-log'],
  ['empty input', () => [], 'empty-log'],
  ['random bytes', () => fileOf(random), 'binary-log'],
  ['a database', () => fileOf(Buffer.concat([Buffer.alloc(4096), Buffer.from(LOG)])), 'binary-log'],
  ['UTF-16 without a BOM', () => fileOf(utf16(LOG)), 'binary-log'],
  ['compressed random bytes', () => fileOf(gzipSync(random)), 'binary-log'],
  ['a cut-off gzip', () => fileOf(gzipSync(LOG).subarray(0, 40)), 'unreadable-file'],
  ['a missing file', () => `${folderWith()}/none`, 'unreadable-file'],
  ['a folder', () => folderWith(), 'unreadable-file'],
])('%s is bad usage', async (_, source, code) => {
  const thrown: unknown = await doctor(source()).catch((fault: unknown) => fault);
  expect(thrown).toBeInstanceOf(UsageFault);
  expect(thrown).toMatchObject({ findings: [{ code, remedy: expect.stringMatching(/\w/) }] });
});

// test/scenarios/big-log.test.ts has the full gigabyte.
test.each([
  ['many lines', BUSY],
  ['one endless line', 'x'],
])(
  '128 MiB of %s take little memory',
  async (_, filler) => {
    const { findings, grownMiB } = await doctorBig(filler, 2 ** 27);
    expect(findings[0]!.code).toBe('database-damaged');
    expect(grownMiB).toBeLessThan(100);
  },
  60_000,
);
