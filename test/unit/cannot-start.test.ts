import { describe, expect, test } from 'vitest';
import { preparationOf } from '../../core/host/preparation.js';
import { parseRecords } from '../../core/host/records.js';
import { agentTokenProblems } from '../../core/preflight/agent-token.js';
import { cannotStart, etcdOlderThanCluster } from '../../core/preflight/cannot-start.js';
import { unfitServers } from '../../core/preflight/servers.js';
import { strandedAgents } from '../../core/preflight/snapshot-fit.js';
import { surveyed } from '../../core/host/surveyed-server.js';
import { discover, k3s, K3S_CONFIG, rke2, RKE2_CONFIG } from './support/hosts.js';
import { SHELLS, testsUnder } from './support/local-host.js';
import { brief, server } from './support/nodes.js';

const SYSCTLS = ['vm/overcommit_memory:1', 'vm/panic_on_oom:0', 'kernel/panic:10', 'kernel/panic_on_oops:1']
  .concat('kernel/keys/root_maxkeys:1000000', 'kernel/keys/root_maxbytes:25000000')
  .map((line) => `/proc/sys/${line}\n`)
  .join('');
const PREPARED = {
  version: 'v1.34.3+rke2r1',
  'etcd-accounts': '/etc/passwd\n/etc/group\n',
  sysctls: SYSCTLS,
  unpacked: '2000 /data/data/v1.34.3-rke2r1-0a1b2c3d4e5f/bin\n',
  containerd: 'yes',
};

const ofRke2 = (config: string, files = {}) => discover(rke2({ [RKE2_CONFIG]: config, ...files }));
const ofK3s = (config: string) => discover(k3s([], { [K3S_CONFIG]: config }));
const host = (install, records = {}, n = 1) =>
  surveyed({ ...server(n), distro: install.distro }, install, new Map(Object.entries({ ...PREPARED, ...records })), 0);
const problems = (one, ...others) => brief(cannotStart([one], [one, ...others]));

describe('hardening', () => {
  const UNPREPARED = ['error host-unprepared cp-1'];
  const panics = { sysctls: SYSCTLS.replace('panic:10', 'panic:0') };

  test.each([
    ['profile: cis', {}, []],
    ['', { ...panics, 'etcd-accounts': '' }, []],
    ['profile: cis', { 'etcd-accounts': '/etc/passwd\n' }, UNPREPARED],
    ['profile: etcd', { 'etcd-accounts': '/etc/group\n' }, UNPREPARED],
    ['profile: cis', panics, UNPREPARED],
    ['profile: etcd', panics, []],
    ['profile: cis\nprotect-kernel-defaults: false', {}, UNPREPARED],
    ['profile: cis', { sysctls: '' }, ['warning not-checked cp-1']],
  ])('RKE2 with %j and %j', (config, records, expected) => {
    expect(problems(host(ofRke2(config), records))).toEqual(expected);
  });

  test.each(['protect-kernel-defaults: true', 'kubelet-arg: protect-kernel-defaults=true'])('K3s with %s', (config) => {
    expect(problems(host(ofK3s(config)))).toEqual([]);
    const one = host(ofK3s(config), { sysctls: SYSCTLS.replace('maxkeys:1000000', 'maxkeys:200') });
    expect(cannotStart([one], [])[0].remedy).toContain('sysctl -w kernel.keys.root_maxkeys=1000000"');
    expect(problems({ ...one, runsKubelet: false })).toEqual([]);
  });

  test('a profile in the environment counts', () => {
    const install = ofRke2('', { '/etc/default/rke2-server': 'RKE2_CIS_PROFILE=cis\n' });
    expect(problems(host(install, panics))).toEqual(UNPREPARED);
  });

  test.each([
    ['cis-1.6', 'v1.24.17', 'v1.25.0'],
    ['cis-1.23', 'v1.29.15', 'v1.30.0'],
    ['cis', 'v1.26.10', 'v1.27.6'],
    ['cis', 'v1.29.0', 'v1.24.17'],
    ['etcd', 'v1.31.10', 'v1.32.5'],
    ['etcd', 'v1.34.1', 'v1.29.15'],
  ])('the profile %s is known to %s, and not to %s', (profile, knows, not) => {
    const on = (version: string) => problems(host(ofRke2(`profile: ${profile}`), { version, unpacked: '1 /bin' }));
    expect([on(knows), on(not)]).toEqual([[], ['error unknown-profile cp-1']]);
  });
});

describe('images', () => {
  const ARCHIVE = { 'image-archives': '1000 /data/agent/images/rke2-images.linux-amd64.tar.zst\n' };
  const MIRRORS = { mirrors: '/etc/rancher/rke2/registries.yaml\n' };
  const NEW = { unpacked: '', containerd: '' };
  const UPGRADED = { version: 'v1.34.30+rke2r1' };
  const MISSING = ['error images-missing cp-1'];

  test.each([
    ['a new host beside one with archives', NEW, ARCHIVE, MISSING],
    ['a new host beside one with a mirror', NEW, MIRRORS, MISSING],
    ['a new host with archives', { ...NEW, ...ARCHIVE }, ARCHIVE, []],
    ['a new host with a mirror', { ...NEW, ...MIRRORS }, ARCHIVE, []],
    ['a new host, and no sign of an air gap', NEW, {}, ['warning not-checked cp-1']],
    ['a host that has run, and whose archives were deleted', {}, ARCHIVE, []],
    ['a new release with the archives of the old one', { ...UPGRADED, ...ARCHIVE }, {}, MISSING],
    ['a new release with new archives', { ...UPGRADED, 'image-archives': '3000 /data/agent/images/a.tar' }, {}, []],
  ])('%s', (_, own, other, expected) => {
    expect(problems(host(ofRke2(''), own), host(ofRke2(''), other, 2))).toEqual(expected);
  });

  test('K3s starts without them', () => {
    expect(problems(host(ofK3s(''), NEW), host(ofK3s(''), ARCHIVE, 2))).toEqual(['error images-missing cp-1']);
    expect(problems(host(ofK3s(''), NEW))).toEqual([]);
  });

  describe.each(SHELLS)('under %s', (shell) => {
    testsUnder(shell)('a host reports archives and mirrors, but no list of images to pull', async ({ host: local }) => {
      const [data, registries] = [local.path('my data'), local.path('registries.yaml')];
      const vars = { binary: 'true', folders: [], data_dir: data, own_data_dir: data, sets_data_dir: false };
      const survey = async () => {
        const records = parseRecords(await local.run('survey', { ...vars, read_members: false, registries }));
        return surveyed(server(1), ofRke2(''), records, 0).preparation;
      };
      local.write({ 'my data/agent/images/etcd-image.txt': '', 'registries.yaml': '# endpoint: none\nconfigs: {}' });
      expect(await survey()).toMatchObject({ hasImages: false, imageSources: [] });
      expect(Object.keys((await survey()).sysctls)).toContain('vm.overcommit_memory');

      local.write({ 'my data/agent/images/a.tar.zst': '', 'registries.yaml': 'mirrors:\n  "*":\n    endpoint: [a]' });
      local.write({ 'my data/bin/kubectl': '' });
      expect(await survey()).toMatchObject({
        hasImages: true,
        imageSources: [`${data}/agent/images/a.tar.zst`, registries],
      });
    });
  });
});

test('image archives from before the last release count after a rollback, and not after an upgrade', () => {
  const facts = { unpacked: '200 /data/v1.31.4-rke2r1-ab/bin', 'image-archives': '100 /images/a.tar.zst' };
  const sources = (version: string) => preparationOf(ofRke2(''), version, (name) => facts[name] ?? '').imageSources;
  expect([sources('v1.30.9+rke2r1'), sources('v1.32.1+rke2r1')]).toEqual([['/images/a.tar.zst'], []]);
});

test('a server cannot join members that all have a later etcd', () => {
  const [old, older, recent] = ['v1.33.10', 'v1.32.4', 'v1.33.11'].map((version, index) =>
    host(ofRke2(''), { version }, index + 1),
  );
  expect(brief(etcdOlderThanCluster([old], [recent]))).toEqual(['error etcd-versions-differ cp-1']);
  expect(etcdOlderThanCluster([older], [old, recent])).toEqual([]);
  expect(etcdOlderThanCluster([recent], [old])).toEqual([]);
});

describe("the servers' agent-token", () => {
  const passwd = (node: string) => `${node},node,node,rke2:agent\nserver-password,server,server,rke2:server\n`;

  test.each([
    ['server-password', undefined, true],
    ['server-password', 'server-password', true],
    ['old', 'old', true],
    ['old', `K10${'a'.repeat(64)}::node:old`, true],
    ['"a,""b"""', 'a,"b"', true],
    ['old', 'new', false],
    ['old', undefined, false],
    ['server-password', 'new', false],
  ])('a snapshot with %s, and a server with %s', (stored, agentToken, fits) => {
    const found = agentTokenProblems('s', passwd(stored), [{ name: 'cp-1', agentToken }]);
    expect(brief(found)).toEqual(fits ? [] : ['error agent-token-differs null']);
    expect(JSON.stringify(found)).not.toMatch(/\b(old|new|server-password)\b/);
  });

  test("an agent's token has to be a whole password", () => {
    const agents = ['a,"b"', 'server-password', 'password', 'node'].map((name) => ({
      name,
      token: { password: name },
    }));
    expect(strandedAgents(agents, { PasswdFile: passwd('"a,""b"""') })).toEqual(['password', 'node']);
  });
});

describe('settings that a join compares', () => {
  const differing = (first, second) =>
    unfitServers([host(first), host(second, {}, 2)]).map(({ message }) => /disagree on (.*), so/.exec(message)?.[1]);

  test.each([
    ['embedded-registry: true', true, true],
    ['supervisor-metrics: true', true, true],
    ['secrets-encryption-provider: secretbox', true, true],
    ['secrets-encryption-provider: aescbc', false, false],
    ['disable-helm-controller: true', false, true],
    ['flannel-ipv6-masq: true', false, true],
    ['flannel-external-ip: true', false, true],
    ['disable: [traefik, servicelb]', false, true],
    ['disable: traefik', false, false],
    ['enable-servicelb: true', true, false],
    ['disable-kube-proxy: true', false, false],
  ])('%s on one server', (config, onRke2, onK3s) => {
    const counts = [ofRke2, ofK3s].map((of) => differing(of(config), of('')).length);
    expect(counts).toEqual([Number(onRke2), Number(onK3s)]);
  });

  test('an agent-token is the same in its long form', () => {
    expect(differing(ofRke2('agent-token: a'), ofRke2(`agent-token: K10${'f'.repeat(64)}::node:a`))).toEqual([]);
  });
});
