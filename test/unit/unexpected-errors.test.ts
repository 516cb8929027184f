import { expect, test, vi } from 'vitest';
import { Session } from '../../activities/session.js';
import { error, Fault, findingsOf } from '../../core/finding.js';

test('an unexpected error is logged once, with its stack and its cause and without secrets, and a fault is not', () => {
  const log = vi.spyOn(console, 'error').mockImplementation(() => undefined);
  const session = new Session();
  session.redactor.remember('open-sesame');
  const thrown = new TypeError('it choked on open-sesame', { cause: new Error('deeper, open-sesame again') });

  const findings = session.scrub(session.scrub(findingsOf(thrown, 'cp-1')));
  session.scrub(findingsOf(new Fault(error('unreachable', 'it does not answer', ''))));

  expect(log.mock.calls).toEqual([
    [expect.stringMatching(/TypeError: it choked on \[secret\]\n +at .*deeper, \[secret\]/s)],
  ]);
  expect(findings).toEqual([error('unexpected', 'it choked on [secret]', expect.any(String), { node: 'cp-1' })]);
});
