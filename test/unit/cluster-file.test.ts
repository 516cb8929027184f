import { homedir } from 'node:os';
import { expect, test, vi } from 'vitest';
import { readCluster } from '../../activities/source-files.js';
import { folderWith, refusal, told } from './support/files.js';

const read = (text: string | Buffer) => readCluster(`${folderWith({ 'prod.yaml': text })}/prod.yaml`);
const problems = (text: string) => told(refusal(() => read(text)));
const MINIMAL = 'name: prod\nservers: [cp-1.example.com]\n';

test('a name and one server are enough', () => {
  expect(read(MINIMAL)).toEqual({
    cluster: {
      name: 'prod',
      schedules: [],
      nodes: [{ name: 'cp-1.example.com', host: 'cp-1.example.com', role: 'server', ssh: {}, paths: {} }],
      disposable: false,
    },
    findings: [],
  });
});

test("a node's settings override the cluster's key by key, and paths resolve against the file", () => {
  const folder = folderWith({
    'clusters/prod.yaml': `name: prod
ssh: { user: ops, identityFile: ~/.ssh/prod, knownHostsFile: known_hosts, jump: bastion.example.com }
servers:
  - cp-1.example.com
  - { name: cp-2, host: 192.0.2.12, unit: k3s-b, ssh: { port: 2222, identityFile: ../key }, paths: { dataDir: /data } }
agents: ['2001:db8::21']
token: { file: ./prod.token }
s3: { bucket: backups, accessKey: { env: S3_KEY }, secretKey: { file: ~/s3 } }
paths: { dataDir: /srv/rke2, stateDir: /srv/state }
disposable: true
`,
  });
  const ssh = {
    user: 'ops',
    identityFile: `${homedir()}/.ssh/prod`,
    knownHostsFile: `${folder}/clusters/known_hosts`,
    jump: 'bastion.example.com',
  };
  const paths = { dataDir: '/srv/rke2', stateDir: '/srv/state' };
  expect(readCluster(`${folder}/clusters/prod.yaml`).cluster).toEqual({
    name: 'prod',
    schedules: [],
    nodes: [
      { name: 'cp-1.example.com', host: 'cp-1.example.com', role: 'server', ssh, paths },
      {
        ...{ name: 'cp-2', host: '192.0.2.12', role: 'server', unit: 'k3s-b' },
        ssh: { ...ssh, port: 2222, identityFile: `${folder}/key` },
        paths: { ...paths, dataDir: '/data' },
      },
      { name: '2001:db8::21', host: '2001:db8::21', role: 'agent', ssh, paths },
    ],
    token: { file: `${folder}/clusters/prod.token` },
    s3: { bucket: 'backups', accessKey: { env: 'S3_KEY' }, secretKey: { file: `${homedir()}/s3` } },
    disposable: true,
  });
});

test.each([
  ['CRLF and a byte-order mark', Buffer.from(`\ufeff${MINIMAL.replaceAll('\n', '\r\n')}`)],
  ['UTF-16, as PowerShell redirects', Buffer.from(`\ufeff${MINIMAL}`, 'utf16le')],
  ['CR alone between lines', MINIMAL.replaceAll('\n', '\r')],
  ['JSON', '{"name": "prod", "servers": ["cp-1.example.com"]}'],
  ['an emptied list of agents', `${MINIMAL}agents:\n`],
  ['a separator at each end', `---\n${MINIMAL}---\n`],
])('a file with %s reads the same', (_, text) => {
  expect(read(text)).toEqual(read(MINIMAL));
});

test.each([
  ["{ runbook: drill, cron: 'on Sundays' }", '"on Sundays" is not a cron line'],
  ["{ runbook: drill, cron: '@daily', timezone: europe/berlin }", '"europe/berlin" is not a time zone'],
  ["{ runbook: drill, cron: '@daily', timezone: '+02:00' }", '"+02:00" is not a time zone'],
  ["{ runbook: drill, cron: '@daily' }, { name: drill, runbook: doctor, cron: '@daily' }", 'named "drill"'],
])('the slip in `%s` is found at its line, and the file still serves for a restore', (schedules, message) => {
  const { cluster, findings } = read(`${MINIMAL}schedules: [${schedules}]\n`);
  expect(findings.map((found) => found.message)).toEqual([expect.stringMatching(/prod\.yaml:3: /)]);
  expect([findings[0].message, cluster.nodes.length]).toEqual([expect.stringContaining(message), 1]);
});

test.each([
  'token: hunter2',
  'token: { hunter2 }',
  'token: { env: TOKEN, hunter2 }',
  'token: { env: "K10::server:hunter2" }',
  'token: {{ hunter2 }}',
  'token: "hunter2',
  'token: *hunter2',
  'token: !hunter2',
  'token: |hunter2',
  'token: @hunter2',
  's3: { secretKey: hunter2 }',
  'notify: { url: "https://example.com/hunter2" }',
])('the inline secret in `%s` is refused at its line, and not echoed', (line) => {
  const warn = vi.spyOn(process, 'emitWarning').mockClear();
  const found = problems(MINIMAL + line);
  expect(found[0]).toMatch(/^prod\.yaml:3: /);
  expect(JSON.stringify([found, warn.mock.calls])).not.toContain('hunter2');
  warn.mockRestore();
});

test('all problems come at once, each with its line', () => {
  const found = problems(`name: prod
ssh:
  identityfile: key
  port: 70000
servers:
  - cp-1:2222
  - ops@cp-2
  - { name: cp-3 }
agent: [worker-1]
paths: { dataDir: srv }
token: abc
`);
  expect(found.sort()).toEqual(
    [
      /^prod.yaml:10: paths.dataDir: must be an absolute path/,
      /^prod.yaml:11: token: a secret is \{ env: NAME \} or \{ file: PATH \}, never inline/,
      /^prod.yaml:3: unknown key "identityfile" \| Did you mean "identityFile"\?/,
      /^prod.yaml:4: ssh.port: .*65535/,
      /^prod.yaml:6: servers.0: must not have a port/,
      /^prod.yaml:7: servers.1: .*the user and port go under "ssh"/,
      /^prod.yaml:8: servers.2.host: is required/,
      /^prod.yaml:9: unknown key "agent" \| Did you mean "agents"\?/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test.each([
  ['an empty file', '', /:1: the file: is empty/],
  ['no servers', 'name: prod\nservers: []', /:2: servers: list at least one server/],
  ['a name that YAML takes for a number', 'name: 2026\nservers: [a]', /:1: name: must be text; put it in quotes/],
  ['a host that YAML takes for a number', 'name: prod\nservers: [101]', /:2: servers.0: must be text/],
  ['a misspelt key of a node', 'name: prod\nservers:\n  - { host: a, nmae: b }', /:3: .*Did you mean "name"/],
  ['a key given twice', `${MINIMAL}servers: [b]`, /:3: not valid YAML: .*unique/],
  ['tabs', 'name: prod\nservers:\n\t- a', /:3: not valid YAML: Tabs/],
  ['a second cluster', `${MINIMAL}---\n${MINIMAL}`, /:3: .*a second YAML document/],
  ["another tool's tag", 'name: prod\nservers:\n  - !env FIRST_SERVER', /:3: .*tag/],
  ['a later version', `${MINIMAL}version: 2`, /:3: version: must be the number 1/],
  ['a no-break space from a web page', `${MINIMAL}ssh:\n\u00a0\u00a0user: ops`, /:4: .*no-break space/],
  ['a pasted code fence', `\`\`\`yaml\n${MINIMAL}\`\`\``, /:1: .*Markdown code fence/],
])('%s is refused', (_, text, expected) => {
  expect(problems(text)).toEqual([expect.stringMatching(expected)]);
});

test.each([
  ['one host', 'a', 'a', 'a is listed twice'],
  ['one name', '{ name: a, host: b }', '{ name: a, host: c }', 'b and c are both named a'],
  ['one address', '{ name: a, host: c }', '{ name: b, host: c, ssh: { port: 22 } }', 'a and b have the same host, c'],
  ['one host in two cases', 'a', 'A', 'a and A have the same host'],
  ['one IPv6 address in two spellings', '{ name: a, host: "::1" }', '"0::1"', 'a and 0::1 have the same host'],
])('%s listed twice is refused', (_, server, agent, message) => {
  expect(problems(`name: prod\nservers: [${server}]\nagents: [${agent}]`)).toEqual([
    expect.stringContaining(`prod.yaml:3: ${message}`),
  ]);
});

test.each([
  ['ssh: { port: "22" }', 'ssh: { port: 22 }'],
  [
    "agents: [{ host: a, ssh: { port: '2222', allowSudoLog: On } }]",
    'agents: [{ host: a, ssh: { port: 2222, allowSudoLog: true } }]',
  ],
  ['disposable: no', 'disposable: false'],
  ['disposable: "false"', 'disposable: false'],
  ['disposable: yes', 'disposable: true'],
  ['version: "1"', 'version: 1'],
  ['ssh: { user: no, port: "22" }', 'ssh: { user: "no", port: 22 }'],
])('`%s` reads as `%s`', (typed, clean) => {
  expect(read(MINIMAL + typed)).toEqual(read(MINIMAL + clean));
});

test.each([
  ['ssh: { port: ssh }', /:3: ssh.port: must be a number \|/],
  ['ssh: { port: "" }', /:3: ssh.port: must be a number \|/],
  ['ssh: { port: "70000" }', /:3: ssh.port: .*65535/],
  ['disposable: maybe', /:3: disposable: must be true or false \|/],
])('`%s` is refused, and quotes are not blamed', (line, expected) => {
  expect(problems(MINIMAL + line)).toEqual([expect.stringMatching(expected)]);
});

test('nodes may share a host if their ports or jump hosts differ', () => {
  const { cluster } = read(`name: prod
servers:
  - { name: a, host: h }
  - { name: b, host: h, ssh: { port: 2222 } }
  - { name: c, host: h, ssh: { jump: j } }`);
  expect(cluster.nodes.map(({ name }) => name)).toEqual(['a', 'b', 'c']);
});

test("a schedule's inputs keep the spelling of what YAML takes for a number", () => {
  const { cluster } = read(
    `${MINIMAL}schedules: [{ runbook: mine, cron: '@daily', inputs: { a: 1.10, b: 007, c: 14 } }]`,
  );
  expect(cluster.schedules?.[0]?.inputs).toEqual({ a: '1.10', b: '007', c: 14 });
});
