import { readLogs } from '../../activities/observe/logs.js';
import { Session } from '../../activities/session.js';
import { Fault } from '../../core/finding.js';
import { discover, nodeOf, rke2, RKE2_CONFIG } from './support/hosts.js';
import { testsUnder } from './support/local-host.js';

testsUnder('dash')("a service's log file is read after its journal", async ({ host, expect }) => {
  host.write({ 'bin/journalctl': '#!/bin/sh\necho Started\n', 'rke2.log': 'level=fatal\n' }, 0o755);
  const session = Object.assign(new Session(), { host: () => host });
  const logsWith = (config: string) => {
    const install = discover(rke2({ [RKE2_CONFIG]: config }));
    return readLogs(session, { node: nodeOf({ paths: { root: host.root } }), install, seen: install });
  };
  expect(await logsWith(`log: ${host.path('rke2.log')}`)).toEqual({
    texts: { journal: 'Started\nlevel=fatal\n' },
    unread: [],
  });
  for (const config of ['', `log: ${host.path('gone.log')}`])
    expect(await logsWith(config)).toEqual({ texts: { journal: 'Started\n' }, unread: [] });

  host.write({ 'bin/journalctl': '#!/bin/sh\nexit 1\n' }, 0o755);
  expect((await logsWith('')).unread).toEqual(['its log could not be read: journalctl exited with status 1']);
  host.run = () => Promise.reject(Fault.of('ssh-lost', 'the SSH session broke', 'Try again.'));
  expect(await logsWith('')).toEqual({ texts: {}, unread: ['its log could not be read: the SSH session broke'] });
});
