import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { applyWaivers } from '../../core/preflight/waivers.js';
import { error, isError } from '../../core/finding.js';
import { commandToGoOn } from '../../core/run/command.js';
import { nextCommand } from '../../core/run/describe.js';

const found = (...codes: string[]) => codes.map((code) => error(code, '', 'Mend it.'));
const off = (node: string) => error('unreachable', '', '', { node, inputs: { fenced: node } });

test('the flag that a refusal gives waives all that can be waived, and keeps what was', () => {
  const all = found('disk-space', 'images-missing', 'settings-differ');
  for (const { remedy } of applyWaivers(all, ['settings-differ']).filter(isError)) {
    const accept = /--set accept=([\w,-]+)/.exec(remedy)![1].split(',');
    expect(applyWaivers(all, accept).filter(isError)).toEqual([]);
  }
});

test('one command answers every error, and a shell reads it as it was meant', () => {
  const findings = applyWaivers(
    [...found('disk-space', 'settings-differ'), off('cp-2'), off('cp-3')],
    ['settings-differ'],
  );
  const set = ["snapshot=/backups/it's $HOME.zip", 'fenced=cp-4', 'accept=settings-differ'];
  const command = commandToGoOn(findings, 'restore-snapshot', { cluster: './my prod.yaml', set });
  expect(
    execFileSync('sh', ['-c', `printf '%s\\n' ${command}`], { encoding: 'utf8' })
      .trim()
      .split('\n'),
  ).toEqual([
    ...['requorum', 'run', 'restore-snapshot', '-c', './my prod.yaml', '--set', set[0]],
    ...['--set', 'fenced=cp-4,cp-2,cp-3', '--set', 'accept=settings-differ,disk-space'],
  ]);
});

test('no command is offered while an error has to be mended, or where there is none', () => {
  const typed = { cluster: 'prod' };
  expect(commandToGoOn(applyWaivers(found('disk-space', 'token-mismatch'), []), 'undo', typed)).toBeUndefined();
  expect(commandToGoOn(applyWaivers(found('disk-space'), ['disk-space']), 'undo', typed)).toBeUndefined();
});

test.each([
  ['blocked', "requorum resume 'my run; id'"],
  ['awaiting-approval', "requorum approve 'my run; id' --confirm prod"],
])("a %s run's id stays one word in the command to paste", (state, command) => {
  expect(nextCommand({ id: 'my run; id', state, cluster: 'prod' })).toBe(command);
});
