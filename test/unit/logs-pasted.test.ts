import { describe, expect, test } from 'vitest';
import { LogReader } from '../../core/logs/index.js';
import { klog, logrus, STARTING, UP, zap } from './support/logs.js';

const read = (text: string) => new LogReader().write(text).end();
const journal = (...log: string[]) => log.map((line, n) => `Mar 01 10:00:0${n} cp-1 k3s[812]: ${line}`).join('\n');
const eachLine = (change: (line: string) => string) => (text: string) => text.split('\n').map(change).join('\n');
const byColumn = (width: number) => eachLine((line) => line.replace(new RegExp(`.{${width}}(?!$)`, 'g'), '$&\n'));
const byWord = (width: number) =>
  eachLine((line) => line.replace(new RegExp(`(.{1,${width}}|\\S+)( |$)`, 'g'), '$1\n').trimEnd());

const TOKEN = logrus('fatal', 'preparing server: bootstrap data already found and encrypted with different token');
const LOGS = {
  'token-mismatch': journal(STARTING, TOKEN),
  'database-damaged': journal(STARTING, zap('fatal', 'cannot start', { error: 'walpb: crc mismatch' })),
  'setting-invalid': journal(STARTING, 'Error: unknown flag: --insecure-port'),
  'port-in-use': journal(
    STARTING,
    klog('F', 'failed to serve: listen tcp 0.0.0.0:10250: bind: address already in use'),
  ),
};

const PASTES: Record<string, (text: string) => string> = {
  'no-break spaces': (text) => text.replaceAll(' ', '\u00a0'),
  'zero-width spaces': (text) => text.replaceAll(':', ':\u200b'),
  'curly quotes and long dashes': (text) => text.replace(/"([^"\n]*)"/g, '“$1”').replaceAll('--', '—'),
  'HTML entities': (text) => text.replaceAll('"', '&quot;'),
  'a code fence and a question': (text) => `It does not start:\n\`\`\`console\n${text}\n\`\`\`\nAny idea?`,
  'nested quote marks': eachLine((line) => `> > ${line}`),
  'an indent': eachLine((line) => `    ${line}`),
  'the newest line first': (text) => text.split('\n').reverse().join('\n'),
};

describe.each(Object.entries(LOGS))('a log of %s', (code, log) => {
  test.each(Object.entries(PASTES))('gives the same result with %s', (_, paste) => {
    expect(read(log).findings).toMatchObject([{ code }]);
    expect(read(paste(log))).toEqual(read(log));
  });

  test('gives the same finding when it is wrapped at any width, and quoted too', () => {
    for (let width = 60; width <= 200; width++) {
      const trimmed = byColumn(width)(log).replace(/ $/gm, '');
      for (const text of [byColumn(width)(log), trimmed, byWord(width)(log), byWord(width)(log).replace(/^/gm, '> ')])
        expect(read(text).findings, text).toMatchObject([{ code }]);
    }
  });
});

test('a journal that runs backwards is read by its times', () => {
  const reversed = journal(TOKEN, STARTING, UP).split('\n').reverse().join('\n');
  expect(read(reversed)).toMatchObject({ troubled: false, findings: [{ code: 'recovered' }] });
});

test('a phrase that a pager has cut is completed, unless that could lead to a wipe', () => {
  const cut = (line: string, after: string) => read(`${line.slice(0, line.indexOf(after) + after.length)}>`).findings;
  const remedy = expect.stringContaining('--no-pager');
  expect(cut(TOKEN, 'bootstrap data already f')).toMatchObject([{ code: 'token-mismatch', remedy }]);
  expect(cut(logrus('fatal', 'failed to recover v3 backend'), 'v3 back')).toMatchObject([
    { code: 'not-recognised', remedy },
  ]);
});

test('lines that are cut before their messages are not called healthy', () => {
  expect(read(eachLine((line) => `${line.slice(0, 66)}>`)(LOGS['token-mismatch']))).toMatchObject({
    troubled: true,
    findings: [{ code: 'not-recognised', remedy: expect.stringContaining('--no-pager') }],
  });
});
