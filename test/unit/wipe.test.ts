import { lstatSync, readdirSync, readlinkSync, renameSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { usersCredentials } from '../../activities/steps/vars.js';
import { discover, k3s, rke2, RKE2_CONFIG } from './support/hosts.js';
import { SHELLS, testsUnder, type LocalHost } from './support/local-host.js';

const DISTROS_FILES = [
  ...['token', 'cred/passwd', 'cred/ipsec.psk', 'cred/admin.kubeconfig', 'cred/encryption-config.json'],
  ...['tls/server-ca.crt', 'tls/server-ca.nochain.crt', 'tls/service.key', 'tls/client-rke2-controller.key'],
  ...['tls/dynamic-cert.json', 'tls/etcd/peer-ca.key', 'tls/kube-scheduler/kube-scheduler.crt'],
];
const USERS_FILES = [
  ...['tls/root-ca.pem', 'tls/intermediate-ca.key', 'tls/client-oidc.crt', 'tls/.hidden', 'tls/my certs/server-ca.crt'],
  ...['tls/etcd/monitoring.crt', 'cred/kms.yaml', 'cred/audit.kubeconfig'],
];
const ALL = [...DISTROS_FILES, ...USERS_FILES].sort();

/** Each file holds its own name. */
function server(host: LocalHost) {
  host.write({ fenced: '', ...Object.fromEntries(ALL.map((name) => [`data/server/${name}`, name])) });
  const paths = {
    fence_file: 'fenced',
    data_dir: 'data',
    kept_database: 'db',
    kept_credentials: 'kept',
    step_dir: 'step',
  };
  return { unit: 'k3s', ...Object.fromEntries(Object.entries(paths).map(([name, path]) => [name, host.path(path)])) };
}

const intactIn = (host: LocalHost, folder: string) => ALL.filter((name) => host.read(`${folder}/${name}`) === name);

function moveAndLink(host: LocalHost, name: string, to: string) {
  renameSync(host.path(`data/server/${name}`), host.path(to));
  symlinkSync(host.path(to), host.path(`data/server/${name}`));
}

describe.concurrent.each(SHELLS)('under %s', (shell) => {
  const test = testsUnder(shell);

  test("a wipe leaves the user's files in place, and keeps a copy of everything", async ({ host, expect }) => {
    const vars = server(host);
    symlinkSync('../../../gone.crt', host.path('data/server/tls/link.crt'));
    await host.run('wipe', vars);
    expect(intactIn(host, 'data/server')).toEqual(USERS_FILES.toSorted());
    expect(intactIn(host, 'kept')).toEqual(ALL);
    for (const folder of ['data/server', 'kept'])
      expect(readlinkSync(host.path(`${folder}/tls/link.crt`))).toBe('../../../gone.crt');
  });

  test("a wipe spares those of the usual names that are the user's", async ({ host, expect }) => {
    const spared = ['token', 'cred/encryption-config.json'];
    await host.run('wipe', { ...server(host), users_credentials: spared.join(' ') });
    expect(intactIn(host, 'data/server')).toEqual([...USERS_FILES, ...spared].sort());
  });

  test('a second wipe keeps what a join left, beside the first copy', async ({ host, expect }) => {
    const vars = server(host);
    await host.run('wipe', vars);
    host.write({ 'data/server/tls/server-ca.crt': 'later' });
    await host.run('wipe', vars);
    expect(intactIn(host, 'kept')).toEqual(ALL);
    expect([host.read('kept/tls.2/server-ca.crt'), host.has('data/server/tls/server-ca.crt')]).toEqual([
      'later',
      false,
    ]);
  });

  test('a wipe deletes nothing behind a link that the kept copy lacks', async ({ host, expect }) => {
    const vars = server(host);
    moveAndLink(host, 'tls/etcd', 'etcd-certs');
    moveAndLink(host, 'tls/server-ca.crt', 'ca.crt');
    moveAndLink(host, 'cred', 'vault');
    await host.run('wipe', vars);
    expect(intactIn(host, 'data/server')).toEqual(USERS_FILES.toSorted());
    expect(intactIn(host, 'kept')).toEqual(ALL);
    expect(readdirSync(host.path('etcd-certs'))).toEqual(['monitoring.crt', 'peer-ca.key']);
    expect(lstatSync(host.path('data/server/cred')).isSymbolicLink()).toBe(true);
  });

  test('a reset does not write through a link into a file of the user', async ({ host, expect }) => {
    const vars = server(host);
    moveAndLink(host, 'tls/server-ca.crt', 'ca.crt');
    host.write({ 'step/log': 'done' });
    const argv = ['sh', '-c', 'printf ", restored" >>~/data/server/tls/server-ca.crt'];
    const reset = { argv, env: [], from: 'staged', holds_snapshot_data: false, member: '', success_phrase: 'done' };
    await host.run('reset', { ...vars, ...reset, manifests: [], killall: '' });
    expect(host.read('data/server/tls/server-ca.crt')).toBe('tls/server-ca.crt, restored');
    expect(intactIn(host, 'kept')).toEqual(ALL);
  });

  test('a wipe that is cut off after any change ends the same when run again', async ({ host, expect }) => {
    const cutting = `#!/bin/sh
PATH=/usr/bin:/bin "\${0##*/}" "$@" || exit
read -r left <~/left; echo $((left - 1)) >~/left
[ "$left" != 1 ] || kill -KILL 0
`;
    host.write(Object.fromEntries(['cp', 'mv', 'rm'].map((name) => [`bin/${name}`, cutting])), 0o755);
    let cuts = 0;
    for (let wasCut = true; wasCut; cuts++) {
      const vars = server(host);
      moveAndLink(host, 'tls/etcd', 'etcd-certs');
      host.write({ left: `${cuts + 1}\n` });
      wasCut = await host.run('wipe', vars).then(
        () => false,
        () => true,
      );
      if (wasCut) await host.run('wipe', vars);
      expect(intactIn(host, 'data/server'), `cut ${cuts}`).toEqual(USERS_FILES.toSorted());
      expect(intactIn(host, 'kept'), `cut ${cuts}`).toEqual(ALL);
      for (const folder of ['data', 'kept', 'etcd-certs']) host.remove(folder);
    }
    expect(cuts).toBeGreaterThan(6);
  }, 120_000);
});

const ENCRYPTION = ['cred/encryption-config.json', 'cred/encryption-state.json'];

test.each([
  ['RKE2', rke2(), []],
  ['K3s that encrypts Secrets', k3s(['--secrets-encryption']), []],
  ['K3s that leaves encryption to the user', k3s(), ENCRYPTION],
  ['a token-file of its own', rke2({ [RKE2_CONFIG]: 'token-file: /etc/token' }), []],
  ['the stored token', rke2({ [RKE2_CONFIG]: 'token-file: /var/lib/rancher/rke2/server/token' }), ['token']],
  ['a link to it', rke2({ [RKE2_CONFIG]: 'agent-token-file: /var/lib/rancher/rke2/server/agent-token' }), ['token']],
])('what a join would not bring back, with %s', (_, host, expected) => {
  expect(usersCredentials(discover(host))).toEqual(expected);
});
