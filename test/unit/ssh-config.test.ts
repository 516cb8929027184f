import { readFileSync } from 'node:fs';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { readCluster } from '../../activities/source-files.js';
import { Session } from '../../activities/session.js';
import { variablesFor } from '../../client/variables.js';
import { Fault, findingsOf } from '../../core/finding.js';
import { SshConfig } from '../../remote/ssh/config.js';
import { SudoPassword } from '../../remote/ssh/sudo.js';
import { folderWith, refusal, writeFiles } from './support/files.js';

let home: string;
beforeEach(() => void vi.stubEnv('HOME', (home = folderWith())).stubEnv('SSH_AUTH_SOCK', '/agent'));
afterEach(() => void vi.unstubAllEnvs());

const nodeOf = (ssh = {}, host = 'cp-1') => ({ name: 'cp-1', role: 'server' as const, host, ssh, paths: {} });

function route(config: string, ssh = {}, host?: string) {
  writeFiles(home, { config });
  return new SshConfig().route(nodeOf({ configFile: `${home}/config`, ...ssh }, host));
}
const stops = async (...args: Parameters<typeof route>) =>
  (await route(...args)).map(({ user, host, port }) => `${user}@${host}:${port}`);

const CONFIG = `Host cp-*\nHostName %h.example.com\nUser admin\nPort 2200\nProxyJump gate
Host gate\nHostName 192.0.2.1\nUser guest\nPort 2201\n`;

test('the configuration is read as OpenSSH reads it', async () => {
  writeFiles(home, { included: CONFIG });
  const config = `Include ${home}/included\nMatch user admin\nIdentityFile ~/admin\nIdentityAgent ~/agent
UserKnownHostsFile "${home}/known hosts" ${home}/more`;
  expect(await route(config)).toMatchObject([
    { isJump: true, host: '192.0.2.1', user: 'guest', port: 2201, keys: [], agent: '/agent' },
    { host: 'cp-1.example.com', user: 'admin', port: 2200, keys: [`${home}/admin`], needsProgram: [] },
  ]);
  expect((await route(config))[1]!.knownHostsFiles.slice(0, 2)).toEqual([`${home}/known hosts`, `${home}/more`]);
});

test("the cluster file's keys win, and its jump host has the node's user, key and known hosts", async () => {
  const ssh = { user: 'ops', port: 22, jump: 'gate:22', identityFile: '/key', knownHostsFile: '/known' };
  const own = { user: 'ops', port: 22, keys: ['/key'], usualKeys: [], knownHostsFiles: ['/known'] };
  const hops = await route(`Host cp-1\nProxyCommand false\n${CONFIG}`, ssh);
  expect(hops).toMatchObject([own, { ...own, needsProgram: [] }]);
});

test.each(['', 'IdentitiesOnly yes', 'UserKnownHostsFile /dev/null\nIdentityFile ~/other'])(
  'the usual keys and known hosts stay in use with the configuration %j',
  async (config) => {
    const [hop] = await route(config);
    expect(hop!.usualKeys).toContain(`${home}/.ssh/id_ed25519`);
    expect([hop!.knownHostsFiles[0], hop!.port]).toEqual([`${home}/.ssh/known_hosts`, 22]);
  },
);

test.each(['first', 'cp-1'])('the alias %s, one of two, keeps its jump host and its known hosts', async (alias) => {
  const config = `Host g gate\n  HostName 192.0.2.1\n  User guest
Host first cp-1\n  HostName 192.0.2.11\n  User ops\n  ProxyJump gate
  StrictHostKeyChecking no\n  UserKnownHostsFile /dev/null`;
  expect(await stops(config, {}, alias)).toEqual(['guest@192.0.2.1:22', 'ops@192.0.2.11:22']);
  expect((await route(config, {}, alias))[1]?.knownHostsFiles).toContain(`${home}/.ssh/known_hosts`);
});

test('jump hosts come in chains, with tokens, URLs and IPv6 addresses', async () => {
  const config = `Host cp-1\nUser ops\nProxyJump ssh://a@first:1,%r@[2001:db8::1]:2\nHost first\nProxyJump z@zeroth`;
  expect(await stops(config)).toEqual(['z@zeroth:22', 'a@first:1', 'ops@2001:db8::1:2', 'ops@cp-1:22']);
});

test('REQUORUM_SSH_CONFIG is the default file, and "none" reads nothing', async () => {
  writeFiles(home, { config: CONFIG });
  vi.stubEnv('REQUORUM_SSH_CONFIG', `${home}/config`);
  expect(await new SshConfig().route(nodeOf())).toHaveLength(2);
  expect(await new SshConfig().route(nodeOf({ configFile: 'none' }))).toMatchObject([{ host: 'cp-1', port: 22 }]);
});

test('ssh is asked once for each host, and again after a failure', async () => {
  writeFiles(home, { config: `${CONFIG}Match exec "echo %n >>${home}/asked"\n` });
  const config = new SshConfig();
  const ask = (host: string) => config.route(nodeOf({ configFile: `${home}/config` }, host));
  const asked = () => readFileSync(`${home}/asked`, 'utf8').trim().split('\n').sort();
  await Promise.all(['cp-1', 'cp-2', 'cp-1'].map(ask));
  await ask('cp-2');
  expect(asked()).toEqual(['cp-1', 'cp-2', 'gate']);
  config.forget();
  await ask('gate');
  expect(asked()).toHaveLength(4);
});

test.each([
  ['a misspelt option', 'Hots cp-1', {}, /config:? line 1: Bad configuration option: hots/],
  ['a missing file', '', { configFile: '/nonexistent/config' }, /No such file/],
  ['a circle', 'Host cp-1 b\nProxyJump a\nHost a\nProxyJump b', {}, /lead in a circle/],
  ['an option as a jump host', '', { jump: '-oProxyCommand=true' }, /is not a host name/],
])('%s is refused with its cause', async (_, config, ssh, cause) => {
  const [found] = await route(config, ssh).then(() => [], findingsOf);
  expect([found!.code, found!.node]).toEqual(['ssh-config', 'cp-1']);
  expect([found!.message, ...found!.evidence].join()).toMatch(cause);
});

test("a user name stays text, and never reaches the configuration's shell commands", async () => {
  const user = `$(touch ${home}/ran)`;
  expect(await stops(`Match exec "echo %r >${home}/given"`, { user })).toEqual([`${user}@cp-1:22`]);
  expect(() => readFileSync(`${home}/ran`)).toThrow('ENOENT');
});

test("the cluster file's secrets are references, which resolve against it and reach the worker", () => {
  const read = (ssh: string) => {
    writeFiles(home, { 'prod.yaml': `name: prod\nservers: [cp-1]\nssh: { ${ssh} }` });
    return readCluster(`${home}/prod.yaml`).cluster;
  };
  const cluster = read('passphrase: { file: phrase }, sudoPassword: { env: BECOME }, configFile: none');
  expect(cluster.nodes[0]!.ssh).toMatchObject({ passphrase: { file: `${home}/phrase` }, configFile: 'none' });
  expect(variablesFor(cluster)).toContain('BECOME');
  expect(JSON.stringify(refusal(() => read('sudoPassword: hunter2')))).toMatch(/^(?!.*hunter2).*never inline/);
});

const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');

test.each([
  ['a clean file', 'pässword\nsecond\n'],
  ['a BOM', '\ufeffpässword\nsecond'],
  ['CRLF and trailing spaces', 'pässword \t\r\nsecond  \r\n\r\n'],
  ['UTF-16', utf16('pässword\r\nsecond\r\n')],
  ['big-endian UTF-16', utf16('pässword\nsecond').swap16()],
])('a secret in %s has the one value', async (_, secret) => {
  writeFiles(home, { secret });
  expect(await new Session().secret({ file: `${home}/secret` })).toBe('pässword\nsecond');
});

test('a secret that is missing or blank says so', async () => {
  writeFiles(home, { blank: utf16(' \r\n') });
  await expect(new Session().secret({ file: `${home}/blank` })).rejects.toThrow('blank: it is unset or empty');
  await expect(new Session().secret({ file: `${home}/gone` })).rejects.toThrow(`in ${home}/gone: no such file`);
});

test('of many commands at once, one tries a wrong sudo password, and a mended one is tried at once', async () => {
  let password = 'wrong';
  const sudo = new SudoPassword('cp-1', { env: 'BECOME' }, async () => password);
  const tried: string[] = [];
  const use = () =>
    sudo.use('ops', async (value, refuse) => {
      tried.push(value);
      await Promise.resolve();
      if (value === 'wrong') throw refuse();
    });
  expect(await Promise.all([use(), use(), use()].map((one) => one.catch((e) => e instanceof Fault)))).toEqual(
    Array(3).fill(true),
  );
  password = 'right';
  await use();
  password = 'right\nsecond=line';
  await expect(use()).rejects.toThrow('more than one line');
  expect(tried).toEqual(['wrong', 'right']);
});
