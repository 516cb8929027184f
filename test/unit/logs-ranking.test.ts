import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ownDamage } from '../../core/doctor/units.js';
import { error } from '../../core/finding.js';
import { quotable } from '../../core/logs/log-line.js';
import { freshLogs, lastWords, loggedDamage, withCause } from '../../core/logs/blocked.js';
import { diagnoseLog, LogReader } from '../../core/logs/index.js';
import { klog, logrus, STARTING, UP, zap } from './support/logs.js';

const read = (...log: string[]) => new LogReader().write(log.join('\n')).end();
const brief = (...log: string[]) => read(...log).findings.map(({ severity, code }) => `${severity} ${code}`);

const TOKEN = logrus('fatal', 'preparing server: bootstrap data already found and encrypted with different token');
const DAMAGED = zap('panic', 'failed to recover v3 backend from snapshot');
const NO_LEADER = zap('warn', 'failed to publish local member to cluster through raft');
const ELECTED = zap('info', 'raft.node: a1 elected leader b2 at term 9');
const UNKNOWN = logrus('fatal', 'failed to frob the widget');
const FAILED = "k3s.service: Failed with result 'exit-code'.";
const NOISE = [
  logrus('error', 'https://127.0.0.1:9345/v1-rke2/readyz: 500 Internal Server Error'),
  logrus('error', 'http: TLS handshake error from 192.0.2.9:4000: remote error: tls: bad certificate'),
  logrus('warning', 'Bootstrap key already exists'),
  logrus('error', 'open /srv/agent/etc/k3s-agent-load-balancer.json: no such file or directory'),
  logrus('warning', 'Unknown flag --a found in config.yaml, skipping'),
];

test('noise is no trouble, and hides none', () => {
  expect(read(...NOISE)).toMatchObject({ troubled: false, findings: [{ severity: 'info', evidence: [] }] });
  expect(brief(...NOISE, TOKEN, ...NOISE)).toEqual(['error token-mismatch']);
});

test('a healthy join is no trouble', () => {
  const { findings, troubled } = read(
    STARTING,
    logrus('error', 'failed to get CA certs: Get "https://127.0.0.1:6444/cacerts": EOF'),
    logrus('info', 'Waiting for other members to finish joining etcd cluster: etcdserver: unhealthy cluster'),
    ...Array<string>(9).fill(logrus('info', 'Failed to test etcd connection: this server has not yet been promoted')),
    logrus('info', 'Defragmenting etcd database'),
    klog('E', '"Error getting node" err="node not found"'),
    UP,
  );
  expect([troubled, findings]).toMatchObject([false, [{ code: 'not-recognised', severity: 'info' }]]);
});

test('a removal explains the errors around it, and is a warning since it may be meant', () => {
  const removed = zap('warn', 'server error', { error: 'the member has been permanently removed from the cluster' });
  expect(read(NO_LEADER, removed, klog('E', 'etcdserver: server stopped'), FAILED)).toMatchObject({
    troubled: true,
    findings: [{ code: 'member-removed', severity: 'warning' }],
  });
});

test.each([
  ['a large ConfigMap', klog('E', 'ConfigMap "dashboards" is invalid: Too long: must have at most 1048576 bytes')],
  ['something new', UNKNOWN],
  ['nothing but an exit', FAILED],
])('a log about %s is not recognised', (_, line) => {
  const log = [STARTING, line, ...NOISE, FAILED];
  expect(diagnoseLog(log.join('\n'))).toEqual([]);
  expect(read(...log)).toMatchObject({
    troubled: true,
    findings: [{ code: 'not-recognised', message: expect.stringContaining('not recognised'), evidence: [line] }],
  });
});

test.each([
  ['a cause hides its symptoms', [NO_LEADER, DAMAGED, NO_LEADER], ['error database-damaged']],
  [
    'the cause of the last start comes first',
    [TOKEN, STARTING, DAMAGED],
    ['error database-damaged', 'error token-mismatch'],
  ],
  ['an unknown fatal line outranks a symptom', [NO_LEADER, UNKNOWN], ['error not-recognised', 'warning quorum-lost']],
  ['and the cause of an earlier start', [TOKEN, STARTING, UNKNOWN], ['error not-recognised', 'error token-mismatch']],
  ['but not if it is that cause, cut off', [TOKEN, STARTING, `${TOKEN.slice(0, 70)}>`], ['error token-mismatch']],
  [
    'a slow disk explains no error',
    [zap('warn', 'slow fdatasync'), klog('E', 'a')],
    ['error not-recognised', 'warning etcd-slow'],
  ],
  ['a good start ends a fault', [TOKEN, STARTING, UP], ['info recovered']],
  ['but not one that returns', [TOKEN, UP, TOKEN], ['error token-mismatch']],
  [
    'nor on another host',
    [`Mar 01 10:00:00 a k3s[1]: ${TOKEN}`, `Mar 01 10:00:01 b k3s[1]: ${UP}`],
    ['error token-mismatch'],
  ],
  [
    'nor in a log that runs backwards',
    [TOKEN, logrus('info', 'k3s is up and running', '09:00:00')],
    ['error token-mismatch'],
  ],
  ['nor a failed restore', [logrus('fatal', 'snapshot missing hash'), STARTING, UP], ['error snapshot-incomplete']],
  ['an election ends the lack of a leader', [NO_LEADER, ELECTED], ['info not-recognised']],
  [
    "but not the temporary etcd's",
    [NO_LEADER, logrus('info', 'Starting temporary etcd'), ELECTED],
    ['warning quorum-lost'],
  ],
  [
    'killall that goes on did not hang',
    [`sh -c 'umount "$0" && rm -rf "$0"' /a`, '+ iptables-restore'],
    ['info not-recognised'],
  ],
])('%s', (_, log, expected) => {
  expect(brief(...log)).toEqual(expected);
});

test('a line that the pager has cut is recognised if enough is left, and else says so', () => {
  expect(brief(`${TOKEN.slice(0, -28)}>`)).toEqual(['error token-mismatch']);
  expect(read(`${TOKEN.slice(0, 60)}>`).findings[0]?.remedy).toContain('--no-pager');
});

test('the evidence names the setting that differs, and shows the fault in a long line', () => {
  const log = [
    logrus('warning', 'critical configuration mismatched: ClusterDomain'),
    logrus('fatal', `${'wrapped: '.repeat(500)}critical configuration value mismatch between servers`),
  ];
  const evidence = diagnoseLog(log.join('\n'))[0]?.evidence;
  expect(evidence).toEqual([log[0], expect.stringMatching(/^….{0,200}value mismatch|^….{200}critical/)]);
});

test.each([
  'k3s server --token hunter2 --debug',
  'k3s server --agent-token=hunter2',
  'token: "hunter2 hunter2"',
  'K3S_TOKEN=hunter2',
  'rke2 agent -t hunter2',
  '"args":["--token","hunter2"]',
  'msg="{\\"etcd-s3-secret-key\\":\\"hunter2\\"}"',
  `K10${'a'.repeat(64)}::server:hunter2`,
  'https://admin:hunter2@db.example.com',
  'Authorization: Bearer hunter2',
])('evidence keeps no secret of %s', (text) => {
  for (const line of [`${TOKEN} ${text}`, `${UNKNOWN} ${text}`]) {
    const evidence = read(line).findings[0]?.evidence[0];
    expect(evidence).toContain('[secret]');
    expect(evidence).not.toContain('hunter2');
  }
});

test('evidence keeps sentences about tokens, and no control characters', () => {
  for (const line of ['failed to validate token: failed to get CA certs', 'please pass --token to complete it'])
    expect(quotable(line)).toBe(line);
  expect(quotable('a\x1b]0;title\x07\u202eb')).toBe('a ]0;title b');
});

test('where the chunks end makes no difference', () => {
  const log = [STARTING, NO_LEADER, ...NOISE, 'İİİ', TOKEN, FAILED, STARTING, UNKNOWN].join('\r\n');
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 300 }), (size) => {
      const reader = new LogReader();
      for (let from = 0; from < log.length; from += size) reader.write(log.slice(from, from + size));
      expect(reader.end()).toEqual(read(log));
    }),
  );
});

test('a phrase is found at any place in an endless line', () => {
  for (let at = 65_500; at < 65_545; at++)
    expect(brief(`${'x'.repeat(at)}walpb: crc mismatch${'x'.repeat(70_000)}`)).toEqual(['error database-damaged']);
});

const BLOCKED = error('crash-loop', 'k3s keeps restarting', 'Read its journal.', { evidence: [`journal: ${TOKEN}`] });
const blocked = (journal: string[], crashed: boolean, etcd = '') =>
  withCause(BLOCKED, freshLogs({ journal: journal.join('\n'), etcd }, crashed));

test('a blocked run keeps its code and evidence, and gains the cause and its remedy', () => {
  expect(blocked([STARTING, TOKEN, FAILED, STARTING], true)).toMatchObject({
    code: 'crash-loop',
    message: expect.stringMatching(/^k3s keeps restarting; its log shows that the server's token/),
    evidence: BLOCKED.evidence,
    remedy: expect.stringMatching(/^Read its journal\. Save server\/token/),
  });
  expect(blocked([STARTING], false, `${DAMAGED}\n`).evidence).toEqual([
    ...BLOCKED.evidence,
    'etcd: 2026-03-01T10:00:00.000Z panic: failed to recover v3 backend from snapshot',
  ]);
});

test.each([
  ['an earlier run', [STARTING, DAMAGED, FAILED, STARTING], false, ''],
  ['a run before the crashes', [STARTING, DAMAGED, FAILED, UNKNOWN, FAILED], true, ''],
  ['a run before a power cut', [STARTING, DAMAGED, STARTING], false, ''],
  ['an old etcd pod', [STARTING], false, zap('panic', 'walpb: crc mismatch', {}, '09:00:00')],
  ['an etcd pod of unknown age', ['no time here'], false, DAMAGED],
  ['a symptom, when the server dies of something else', [STARTING, NO_LEADER, UNKNOWN, FAILED], true, ''],
])('a blocked run does not blame %s', (_, journal, crashed, etcd) => {
  expect(blocked(journal, crashed, etcd)).toEqual(BLOCKED);
});

test('a crash loop quotes no line from before it', () => {
  const etcd = zap('warn', 'prober detected unhealthy status', {}, '09:00:00');
  expect(lastWords({ journal: [STARTING, TOKEN, FAILED].join('\n'), etcd })).toEqual([`journal: ${TOKEN}`]);
  expect(lastWords({ journal: [STARTING, TOKEN, FAILED, STARTING].join('\n') }, false)).toEqual([
    `journal: ${STARTING}`,
  ]);
});

test("damage is given in etcd's own words, and not as JSON", () => {
  const fields = { error: 'walpb: crc mismatch', path: '/db', stacktrace: 'main.main()' };
  const journal = [STARTING, zap('fatal', 'failed to read WAL, cannot be repaired', fields), FAILED].join('\n');
  const said = 'failed to read WAL, cannot be repaired: walpb: crc mismatch';
  expect(loggedDamage(freshLogs({ journal }, true))).toEqual({ problem: said, isInLog: true });
  expect(lastWords({ journal })).toEqual([`journal: 2026-03-01T10:00:00.000Z fatal: ${said} path="/db"`]);
  const databases = { 'cp-1': { problem: said, damaged: true } };
  const found = ownDamage({ databases }, { name: 'cp-1', symptoms: diagnoseLog(journal) });
  expect(JSON.stringify(found).split('crc mismatch')).toHaveLength(2);
});

test('a failed upload is no reason why a server is down', () => {
  const log = [logrus('warning', 'Unable to initialize S3 client: Access Denied.'), NO_LEADER].join('\n');
  expect(diagnoseLog(log, 'cp-1')).toMatchObject([{ code: 'quorum-lost', node: 'cp-1' }]);
});
