import { expect, test } from 'vitest';
import { sudoLogProblem } from '../../core/host/sudo-log.js';

const listing = (defaults: string, rule = '(ALL) NOPASSWD: ALL') => `Matching Defaults entries for ops on cp-1:
    env_reset, mail_badpass, secure_path=/usr/sbin\\:/usr/bin,
    ${defaults}

Runas and Command-specific defaults for ops:
    Defaults!/usr/bin/sudoreplay !log_output

User ops may run the following commands on cp-1:
    ${rule}
`;

test.each([
  ['use_pty, logfile=/var/log/sudo.log', undefined, undefined],
  ['log_output', undefined, 'log_output'],
  ['log_input, log_output', undefined, 'log_input and log_output'],
  ['log_input, log_output, !log_input, !log_output', undefined, undefined],
  ['log_input, !log_stdin, log_ttyout', undefined, undefined],
  ['use_pty\n\n    Defaults>root log_input', undefined, 'log_input'],
  ['log_output\n\n    Defaults!/bin/sh !log_output', undefined, undefined],
  ['log_stdout', undefined, 'log_stdout'],
  ['use_pty', '(ALL) LOG_INPUT: NOPASSWD: ALL', 'log_input'],
  ['log_input', '(ALL) NOLOG_INPUT: NOPASSWD: ALL', undefined],
  ['use_pty', '(ALL) ALL\n    (root) LOG_OUTPUT: /usr/bin/psql', undefined],
])('with the defaults %s and the rule %s, what is on is %s', (defaults, rule, on) => {
  expect(/^sudo has (.*) on,/.exec(sudoLogProblem('cp-1', listing(defaults, rule))?.message ?? '')?.[1]).toBe(on);
});
