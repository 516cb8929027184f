import { expect } from 'vitest';
import { Api } from '../../activities/kubernetes/api.js';
import { Session } from '../../activities/session.js';
import { findingsOf } from '../../core/finding.js';
import { nodeOf } from './support/hosts.js';
import { testsUnder, type LocalHost } from './support/local-host.js';

const test = testsUnder('dash');

/** Its clock is simulated: kubectl takes `takes.list` seconds for a list, and `takes.other` for anything else. */
function apiOn(host: LocalHost, takes: { list: number; other: number }) {
  const timeout = `#!/bin/sh
case "$*" in *--all-namespaces*) takes=${takes.list} ;; *) takes=${takes.other} ;; esac
if [ "$takes" -gt "$1" ]; then echo "$1" >>"$HOME/waited"; exit 124; fi
echo '{"items": [{"kind": "Machine"}]}'
`;
  host.write({ 'bin/timeout': timeout }, 0o755);
  const node = nodeOf({ name: 'cp-1' });
  const install = { distro: 'rke2', dataDir: host.root, kubeconfig: 'kubeconfig' };
  return new Api(Object.assign(new Session(), { host: () => host }), [node], [
    { node, install, seen: { runsApi: true } },
  ] as never);
}

test('a list of many pages may take minutes', async ({ host }) => {
  const api = apiOn(host, { list: 200, other: 1 });
  expect(await api.list('machines')).toEqual([{ kind: 'Machine' }]);
  expect(await api.secretsOfType('plan')).toHaveLength(1);
});

test('an API server that hangs is given up on after 20 s, even for a list', async ({ host }) => {
  const findings = await apiOn(host, { list: 9999, other: 9999 }).list('machines').catch(findingsOf);
  expect(findings).toMatchObject([{ code: 'api-unavailable', evidence: [expect.stringContaining('within 20 s')] }]);
  expect(host.read('waited')).toBe('20\n');
});
