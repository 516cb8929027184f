import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { lastingOverride, meetsTarget, overrideFiles, type JoinTarget } from '../../core/host/join.js';
import { resetCommand } from '../../core/host/commands.js';
import { fingerprint, formatToken, parseToken } from '../../core/cluster/token.js';
import { unappliedEdits } from '../../core/host/unapplied.js';
import { expandVariables, formatCommand, parseService } from '../../core/host/unit-file.js';
import { discover, k3s, K3S_CONFIG, K3S_UNIT, nodeOf, rke2, RKE2_CONFIG, type PaperHost } from './support/hosts.js';

const HASH = 'a'.repeat(64);
const token = { password: 'right: "$x" #1', caHash: HASH };
const target = { server: 'https://192.0.2.11:6443', token };

function overridden(host: PaperHost, to: JoinTarget = target): PaperHost {
  const written = overrideFiles(nodeOf(), discover(host), to).map(({ path, text }) => [path, text]);
  return { ...host, files: { ...host.files, ...Object.fromEntries(written) } };
}

describe('overrides', () => {
  test.each([
    ['nothing to join', rke2()],
    ['a dead server in its file', rke2({ [RKE2_CONFIG]: 'server: https://192.0.2.99:9345\ntoken: old' })],
    ['the environment', k3s([], { [`${K3S_UNIT}.env`]: 'K3S_URL=https://192.0.2.99:6443\nK3S_TOKEN=old' })],
    ['long flags', k3s(['--server', 'https://192.0.2.99:6443', '--token=old', '--node-label', 'a=b c%%'])],
    ['short flags', k3s(['-s', 'https://192.0.2.99:6443', '-t', 'old', '-d', '/srv'])],
    ['token-file as a flag', k3s(['--token-file', '/t'], { '/t': 'old' })],
    ['token-file in the environment', k3s([], { [`${K3S_UNIT}.env`]: 'K3S_TOKEN_FILE=/t', '/t': 'old' })],
    ['a config drop-in that sorts after ours', k3s([], { [`${K3S_CONFIG}.d/zzz.yml`]: 'token: old' })],
    [
      'a unit drop-in that sorts after ours',
      k3s([], { [`${K3S_UNIT}.d/~last.conf`]: '[Service]\nExecStart=\nExecStart=/usr/local/bin/k3s server -t old' }),
    ],
  ])('a server with %s gets the target, and keeps the rest', (_, host) => {
    const [before, after] = [discover(host), discover(overridden(host))];
    const rest = ({ settings }: typeof before) => settings.flags.filter(({ key }) => !/^(server|token)/.test(key));
    expect(meetsTarget(before.join, target)).toBe(false);
    expect(after.join).toMatchObject(target);
    expect(meetsTarget(after.join, target)).toBe(true);
    expect(after.ownJoin).toEqual(before.join);
    expect(rest(after)).toEqual(rest(before));
  });

  test("an earlier restore's override does not outrank the new one", () => {
    const host = k3s([], { [`${K3S_CONFIG}.d/zzz.yaml-zz-requorum-join.yaml`]: 'server: https://192.0.2.99:6443' });
    expect(discover(overridden(host)).join).toMatchObject(target);
  });

  test.each([
    ['no token', undefined, true],
    ['the bare password', token.password, true],
    ['another password', 'old', false],
    ["another CA's hash", formatToken({ ...token, caHash: 'b'.repeat(64) }), false],
  ])('a seed with %s', (_, own, expected) => {
    const host = rke2({ [RKE2_CONFIG]: JSON.stringify({ token: own }) });
    expect(meetsTarget(discover(host).join, { token })).toBe(expected);
  });
});

describe('what stays of an override', () => {
  const STORED = '/var/lib/rancher/k3s/server/token';
  const GONE = 'https://192.0.2.13:6443';
  function lasting(host: PaperHost) {
    const surroundings = { ...target, gone: ['CP-3', '192.0.2.13'] };
    const { reasons, files } = lastingOverride(nodeOf(), discover(overridden(host)), surroundings);
    const written = Object.fromEntries(files.map(({ path, text }) => [path, text]));
    /** The service as it is later, when the user's own files are these. */
    const under = ({ files: own }: PaperHost) => discover({ files: { ...own, ...written, [STORED]: 'stored' } });
    return { why: reasons.join(), text: Object.values(written).join(), under };
  }

  test.each([
    [{ server: 'https://vip.example.com:9345', token: token.password }, /^$/],
    [{ server: GONE, token: token.password }, /^$/],
    [{ server: 'https://192.0.2.11:9345', token: 'old' }, /token in .*config.yaml does not fit/],
    [{ server: 'https://192.0.2.11:9345', 'disable-etcd': true }, /no token/],
    [{ token: token.password }, /would start a second cluster/],
    [{ server: 'https://cp-2.example.com:9345', 'disable-apiserver': true }, /points at itself/],
    [{ server: 'https://[::1]:9345', 'disable-apiserver': true }, /points at itself/],
    [{ server: GONE, 'disable-apiserver': true }, /192.0.2.13, which is fenced/],
    [{ server: 'https://cp-3.example.com:9345', 'disable-etcd': true }, /cp-3.example.com, which is fenced/],
  ])('over %j: %s, and never the token', (config, expected) => {
    const { why, text } = lasting(rke2({ [RKE2_CONFIG]: JSON.stringify(config) }));
    expect(why).toMatch(expected);
    expect([!!text, text.includes('right')]).toEqual([!!why, false]);
  });

  test('a first server keeps something to join, and whatever the user sets later wins', () => {
    const { under } = lasting(rke2());
    expect(under(rke2()).join).toMatchObject({ server: target.server, token: undefined });
    const later = { server: 'https://vip.example.com:9345', token: { password: 'rotated' } };
    for (const files of [
      { [RKE2_CONFIG]: `server: ${later.server}\ntoken: rotated` },
      { '/etc/default/rke2-server': `RKE2_URL=${later.server}\nRKE2_TOKEN=rotated` },
    ])
      expect(under(rke2(files)).join).toMatchObject(later);
  });

  test('K3s with no token is kept from falling back to SQLite', () => {
    expect(lasting(k3s()).under(k3s()).env).toEqual({ K3S_URL: target.server, K3S_CLUSTER_INIT: 'true' });
  });

  test('a later edit counts in a unit whose arguments have a dead server and an old token', () => {
    const flags = ['--server', GONE, '--token', 'old'];
    const after = lasting(k3s(flags)).under(k3s([...flags, '--tls-san=new']));
    expect([after.settings.get('tls-san'), after.join.token?.password]).toEqual(['new', 'stored']);
  });

  test('a copy of the command has neither the token nor the value of a variable', () => {
    const flags = ['--disable-apiserver', '--server', GONE, '--token', 'hunter1', '--agent-token', '${AGENT}'];
    const host = k3s(flags, { [`${K3S_UNIT}.env`]: 'AGENT=hunter2' });
    const { text, under } = lasting(host);
    expect([text.includes('ExecStart='), text.includes('hunter')]).toEqual([true, false]);
    expect(under(host)).toMatchObject({
      agentToken: 'hunter2',
      join: { server: target.server, token: { password: 'stored' } },
    });
  });

  test('an edit that a replaced command hides is an error, and the next override takes it up', () => {
    const flags = ['--server', GONE];
    const before = overridden(k3s(flags));
    const edited = { files: { ...before.files, ...k3s([...flags, '--tls-san=new']).files } };
    const edits = (host: PaperHost) => unappliedEdits('cp-2', discover(host), new Map());
    expect(edits(before)).toEqual([]);
    expect(edits(edited)).toMatchObject([{ code: 'unit-edited', severity: 'error', evidence: ['--tls-san differs'] }]);
    expect(discover(overridden(edited)).settings.get('tls-san')).toBe('new');
  });
});

describe('the reset command', () => {
  test('carries unknown flags over, cancels the join address and S3, and moves secrets out of argv', () => {
    const flags = ['--server', 'https://192.0.2.11:6443', '--etcd-s3', '--cluster-init', '--new-flag', 'a b'];
    const secrets = ['-t', 'hunter1', '--agent-token=hunter2', '--etcd-s3-secret-key', '-hunter3'];
    const env = { [`${K3S_UNIT}.env`]: 'K3S_URL=https://192.0.2.11:6443\nHTTP_PROXY=proxy' };
    const command = resetCommand(discover(k3s([...flags, ...secrets], env)), token, '/staged');
    expect(command.argv).toEqual([
      ...['/usr/local/bin/k3s', 'server', '--new-flag', 'a b', '--cluster-init', '--server=', '--etcd-s3=false'],
      ...['--cluster-reset', '--cluster-reset-restore-path=/staged'],
    ]);
    expect(command.env.sort()).toEqual(['HTTP_PROXY=proxy', 'K3S_AGENT_TOKEN=hunter2', `K3S_TOKEN=${token.password}`]);
  });

  test('RKE2 from its current data gets neither a path nor --cluster-init', () => {
    expect(resetCommand(discover(rke2()), token, undefined)).toEqual({
      argv: ['/usr/local/bin/rke2', 'server', '--server=', '--etcd-s3=false', '--cluster-reset'],
      env: [`RKE2_TOKEN=${token.password}`],
    });
  });

  test.each<[string, PaperHost, string]>([
    ['its log goes to a file', k3s(['-l', '/var/log/k3s.log']), '--alsologtostderr'],
    ['the cluster file moves its data', { ...rke2(), node: { paths: { dataDir: '/srv/d/' } } }, '--data-dir=/srv/d'],
  ])('when %s', (_, host, argument) => {
    expect(resetCommand(discover(host), token, '/staged').argv).toContain(argument);
  });

  test.each(['agent-token', 'vpn-auth'])('an argument %s that hides another in the files is no argument', (key) => {
    const seed = { token, server: '' };
    const host = k3s([`--${key}=hunter2`], { [K3S_CONFIG]: `${key}: stale` });
    expect(meetsTarget(discover(host).join, seed)).toBe(false);
    const ready = overridden(host, seed);
    expect(meetsTarget(discover(ready).join, seed)).toBe(true);

    const { argv } = resetCommand(discover(ready), token, '/staged');

    expect(argv.join()).not.toContain('hunter2');
    const asReset = `[Service]\nExecStart=\nExecStart=${formatCommand(argv)}`;
    const reset = discover({ files: { ...ready.files, [`${K3S_UNIT}.d/~reset.conf`]: asReset } });
    expect(reset.settings.get(key)).toBe('hunter2');
  });

  test('a seed can be told to join nothing, wherever its join address is set', () => {
    const alone = { server: '', token };
    for (const host of [k3s(['-s', target.server]), k3s([], { [`${K3S_UNIT}.env`]: `K3S_URL=${target.server}` })]) {
      expect(meetsTarget(discover(host).join, alone)).toBe(false);
      expect(discover(overridden(host, alone)).join.server).toBeUndefined();
    }
  });

  test('a stale token in config.yaml, which only an argument hid, does not reach the reset', () => {
    const seed = { token: { password: 'right', caHash: '' } };
    let host = k3s(['--token', 'right'], { [K3S_CONFIG]: 'token: stale' });
    if (!meetsTarget(discover(host).join, seed)) host = overridden(host, seed);
    expect(meetsTarget(discover(host).join, seed)).toBe(true);

    const { argv, env } = resetCommand(discover(host), seed.token, '/staged');
    const asReset = `[Service]\nEnvironment=${env.join(' ')}\nExecStart=\nExecStart=${formatCommand(argv)}`;
    const reset = discover({ files: { ...host.files, [`${K3S_UNIT}.d/~reset.conf`]: asReset } });
    expect(reset.join.token?.password).toBe('right');
  });
});

test('any words survive being written to ExecStart and read back', () => {
  const piece = fc.constantFrom(...'a -=;#"\'\\\n\r\té', '$', '$A', '${A}', '%', '%n', '\\n');
  fc.assert(
    fc.property(fc.array(fc.string({ unit: piece })), (args) => {
      const words = ['/usr/bin/k3s', ...args];
      const { execStart } = parseService('k3s', [`[Service]\nExecStart=${formatCommand(words)}\nRestart=always\n`]);
      expect(expandVariables(execStart, { A: 'expanded' })).toEqual(words);
    }),
    { seed: 1, numRuns: 500 },
  );
});

describe('tokens', () => {
  test.each([
    ['secret\n', 'secret', ''],
    ['user:pass::word', 'user:pass::word', ''],
    [`K10${HASH}::server:secret`, 'secret', HASH],
    [`K10${HASH}::server:a::b:c`, 'a::b:c', HASH],
    ['K10::server:K10secret', 'K10secret', ''],
    ['K10server:secret', 'secret', ''],
  ])('%j has the password %j', (text, password, caHash) => {
    expect(parseToken(text)).toEqual({ password, caHash });
    expect(parseToken(formatToken({ password, caHash }))).toEqual({ password, caHash });
  });

  test.each([
    ' \n',
    `K10${HASH}::server:`,
    `K10${HASH}`,
    `K10${HASH.slice(1)}::server:secret`,
    'abcdef.0123456789abcdef',
    `K10${HASH}::abcdef.0123456789abcdef`,
  ])('%j is not a server token', (text) => {
    expect(parseToken(text)).toBeUndefined();
  });

  test("the fingerprint is upstream's", () => {
    expect(fingerprint('secret')).toBe('2bb80d537b1d');
  });
});
