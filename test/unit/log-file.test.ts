import { readLogs } from '../../activities/observe/logs.js';
import { Session } from '../../activities/session.js';
import { discover, nodeOf, rke2, RKE2_CONFIG } from './support/hosts.js';
import { testsUnder } from './support/local-host.js';

testsUnder('dash')("a service's log file is read after its journal", async ({ host, expect }) => {
  host.write({ 'bin/journalctl': '#!/bin/sh\necho Started\n', 'rke2.log': 'level=fatal\n' }, 0o755);
  const session = Object.assign(new Session(), { host: () => host });
  const logsWith = (config: string) => {
    const install = discover(rke2({ [RKE2_CONFIG]: config }));
    return readLogs(session, { node: nodeOf({ paths: { root: host.root } }), install, seen: install });
  };
  expect(await logsWith(`log: ${host.path('rke2.log')}`)).toEqual({ journal: 'Started\nlevel=fatal\n' });
  for (const config of ['', `log: ${host.path('gone.log')}`])
    expect(await logsWith(config)).toEqual({ journal: 'Started\n' });
});
