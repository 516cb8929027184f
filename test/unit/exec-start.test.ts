import { execFileSync } from 'node:child_process';
import { describe, expect, test } from 'vitest';
import { meetsTarget, overrideFiles } from '../../core/host/join.js';
import { summarise } from '../../core/host/observation.js';
import { resetCommand, saveCommand } from '../../core/host/commands.js';
import { commandInShell } from '../../core/host/shell-command.js';
import { unappliedEdits } from '../../core/host/unapplied.js';
import { unfitServers } from '../../core/preflight/servers.js';
import { discover, K3S_UNIT, nodeOf, rke2, RKE2_CONFIG, type PaperHost } from './support/hosts.js';
import { surveyed } from './support/nodes.js';

const DEFAULT = '/var/lib/rancher/k3s';
const token = { password: 'right', caHash: '' };
const [OLD, NEW] = ['v1.30.14+k3s2', 'v1.34.3+k3s1'];

const unit = (args: string, version = NEW, files = {}): PaperHost => ({
  files: { [K3S_UNIT]: `[Service]\nExecStart=/usr/local/bin/k3s ${args}\n`, ...files },
  facts: { version: version && `k3s version ${version} (0000000)\ngo version go1.24.2\n` },
});

describe('the data directory', () => {
  test.each([
    ['server --etcd-expose-metrics --data-dir /srv', '/srv', '/srv'],
    ['server --etcd-expose-metrics=true --data-dir /srv', '/srv', '/srv'],
    ['server --etcd-expose-metrics true --data-dir /srv', DEFAULT, DEFAULT],
    ['server --secrets-encryption yes --data-dir /srv', DEFAULT, DEFAULT],
    ['server --a-future-switch false --data-dir /srv', DEFAULT, DEFAULT],
    ['server --a-future-switch --a-future-flag value -d /srv', '/srv', '/srv'],
    ['server --node-name true -d /srv', '/srv', '/srv'],
    ['server --data-dir /srv --selinux true --data-dir /other', '/srv', '/srv'],
    ['server -- --data-dir /srv', DEFAULT, DEFAULT],
    ['--data-dir /srv server', DEFAULT, DEFAULT],
    ['--debug server -d /srv', '/srv', '/srv'],
    ['server --kubelet-arg a=b c=d --data-dir /srv', '/srv', DEFAULT],
    ['server server --data-dir /srv', '/srv', DEFAULT],
    ['server ${UNSET} --data-dir /srv', '/srv', DEFAULT],
    ['server - --data-dir /srv', '/srv', DEFAULT],
    ['server stray --docker true --data-dir /srv', DEFAULT, DEFAULT],
  ])('of "%s" is %s on an old release, and %s on a new one', (args, ...expected) => {
    expect([OLD, NEW].map((version) => discover(unit(args, version)).dataDir)).toEqual(expected);
  });

  test.each([
    ['v1.31.7+k3s1', '/srv'],
    ['v1.31.8+k3s1', DEFAULT],
    ['v1.32.3+k3s1', '/srv'],
    ['v1.32.4+k3s1', DEFAULT],
    ['v1.33.0+k3s1', DEFAULT],
  ])('after a stray word, on %s, is %s', (version, expected) => {
    expect(discover(unit('server stray -d /srv', version)).dataDir).toBe(expected);
  });

  test('is not guessed where it depends on a version that is unknown', () => {
    expect(() => discover(unit('server stray -d /srv', ''))).toThrow(/--version/);
    expect(discover(unit('server -d /srv stray', '')).dataDir).toBe('/srv');
  });

  test('is the default where an empty variable leaves a flag to swallow the next', () => {
    expect(discover(unit('server --tls-san $VIP --data-dir /srv')).dataDir).toBe(DEFAULT);
  });
});

test.each([OLD, NEW])('on %s, a second value after one flag is kept out of a reset', (version) => {
  const install = discover(unit('server -d /srv \\\n  --kubelet-arg "a=b" "c=d" \\\n  --kubelet-arg "e=f"', version));
  const { argv } = resetCommand(install, token, '/staged');
  expect([install.dataDir, argv.at(-1)]).toEqual(['/srv', '--cluster-reset-restore-path=/staged']);
  expect(argv.join(' ')).not.toContain('c=d');
  expect(install.settings.list('kubelet-arg')).toEqual(version === OLD ? ['a=b', 'e=f'] : ['a=b']);
});

test('a switch is on whatever word follows it', () => {
  expect(discover(unit('server --disable-etcd false')).settings.enabled('disable-etcd')).toBe(true);
});

describe('with flags that the service ignores', () => {
  const ignored = 'true --etcd-snapshot-dir /ignored --token hunter2 --config /own.yaml -c /second.yaml';
  const host = unit(`--debug server --token=old --etcd-expose-metrics ${ignored}`, NEW, {
    '/own.yaml': 'node-name: own',
  });

  test('the first --config still counts, since it is looked for apart', () => {
    expect(discover(host)).toMatchObject({ configFile: '/own.yaml', nodeName: 'own' });
  });

  test("no bare word comes before the reset's own flags", () => {
    expect(resetCommand(discover(host), token, '/staged').argv.slice(1)).toEqual([
      ...['server', '--config=/own.yaml', '--etcd-expose-metrics', '--cluster-init', '--server=', '--etcd-s3=false'],
      ...['--cluster-reset', '--cluster-reset-restore-path=/staged'],
    ]);
    expect(resetCommand(discover(unit('server a=b -d /srv', OLD)), token, '/staged').argv).not.toContain('a=b');
  });

  test('a snapshot is saved where the service saves them', () => {
    expect(saveCommand(discover(host), 'x').argv.slice(3)).toEqual([
      '--name=x',
      `--data-dir=${DEFAULT}`,
      '--config=/own.yaml',
    ]);
  });

  test('a join override puts none of them into effect', () => {
    const target = { server: 'https://192.0.2.11:6443', token };
    const written = overrideFiles(nodeOf(), discover(host), target).map(({ path, text }) => [path, text]);
    const after = discover({ ...host, files: { ...host.files, ...Object.fromEntries(written) } });
    expect(meetsTarget(after.join, target)).toBe(true);
    expect(after.execStart.slice(1).join(' ')).toBe(
      `--debug server --config=/own.yaml --etcd-expose-metrics ${ignored}`,
    );
  });

  test('they are named, without their values', () => {
    const findings = unappliedEdits('cp-2', discover(host), new Map());
    expect(findings).toMatchObject([{ code: 'flags-ignored', evidence: ['--etcd-snapshot-dir', '--token'] }]);
    expect(JSON.stringify(findings)).not.toContain('hunter2');
  });
});

test('a `log` setting hides the words of neither a reset nor a save', () => {
  const install = discover(rke2({ [RKE2_CONFIG]: 'log: /var/log/rke2.log' }));
  expect(resetCommand(install, token, '/staged').argv).toContain('--alsologtostderr');
  expect(saveCommand(install, 'x').argv).toContain('--alsologtostderr');
});

test('a datastore-endpoint that only the etcd database holds off is refused, since a wipe would put it into effect', () => {
  const host = unit('server --datastore-endpoint=postgres://db', NEW, {
    [`${DEFAULT}/server/db/etcd/member/wal/0`]: '',
  });
  const server = surveyed(2, summarise('cp-2', discover(host)));
  expect(server.database).toBe('etcd');
  expect(unfitServers([server])).toMatchObject([{ code: 'external-datastore', severity: 'error' }]);
});

describe('a command in a shell', () => {
  const wrapped = (script: string, shell = '/bin/sh -c'): PaperHost => ({
    files: {
      [K3S_UNIT]: `[Service]\nEnvironment=DIR=/srv "MORE= -d  /srv " EMPTY= KEY=hush\nExecStart=${shell} ${script}\n`,
    },
    status: { k3s: 'active enabled' },
  });

  test.each([
    `'/usr/local/bin/k3s server -d /srv'`,
    `'exec /usr/local/bin/k3s server -d /srv >>/var/log/k3s.log 2>&1'`,
    `'/usr/local/bin/k3s server --data-dir="$DIR" > "$DIR/log"'`,
    `'/usr/local/bin/k3s server -d \${DIR}'`,
    `'/usr/local/bin/k3s server $EMPTY $MORE'`,
  ])('is read from %s', (script) => {
    for (const shell of ['/bin/sh -c', '/usr/bin/bash -ec'])
      expect(discover(wrapped(script, shell))).toMatchObject({ binary: '/usr/local/bin/k3s', dataDir: '/srv' });
  });

  test.each([
    String.raw`a "b c" 'd $A' e\ f "" g$A"h"$A$E $E "$E" "\$A \n \"" x${'$'}{B}y --z=$B`,
    String.raw`a$A $A'' 2 "a>b" "\\"`,
  ])('has the words that a real shell makes of %s', (words) => {
    const env = { A: ' one  two ', B: '"q"', E: '' };
    const real = execFileSync('/bin/sh', ['-c', `printf '%s\\0' ${words}`], { env, encoding: 'utf8' });
    expect(commandInShell(['sh', '-c', `${words} >>log 2>&1`], env)).toEqual(real.split('\0').slice(0, -1));
  });

  test.each([
    [`'k3s server --node-ip $(hostname -I)'`],
    ["'k3s server --node-ip `hostname -I`'"],
    [`'k3s server --node-name $HOSTNAME'`],
    [`'. /etc/k3s.env; k3s server'`],
    [`'k3s server | logger'`],
    [`'k3s server -d /sr*'`],
    [`'K3S_DATA_DIR=/k3s k3s server'`],
    [`'k3s server'`, '/bin/bash -lc'],
    ['server', '/opt/start.sh'],
  ])('is refused, with the cause, where only running %s would tell', (script, shell?: string) => {
    expect(() => discover(wrapped(script, shell))).toThrow(/ExecStart of k3s .* cannot be read/);
  });

  test("is copied into an override without the shell, and without a variable's value", () => {
    const install = discover(wrapped(`'exec k3s server --server https://old:6443 --agent-token="$KEY" -d /srv >log'`));
    const files = overrideFiles(nodeOf(), install, { server: 'https://new:6443', token });
    expect(files.at(-1)?.text).toContain('ExecStart=k3s server "--agent-token=${KEY}" -d /srv\n');
  });
});
