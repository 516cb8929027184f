import { createHash } from 'node:crypto';
import { readdirSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { Catalog } from '../../activities/catalog.js';
import { parseRecords } from '../../core/host/records.js';
import { diagnoseLog } from '../../core/logs/index.js';
import { whyNot } from '../../core/kubernetes/objects.js';
import { unsettled, withoutTunnel } from '../../core/rancher/inventory.js';
import { parseConnection } from '../../core/rancher/connection.js';
import { judgeAgent, type Answer, type NodeAgent } from '../../core/rancher/verdict.js';
import { validateOrder } from '../../core/runbook/order.js';
import { refusal } from './support/files.js';
import { SHELLS, testsUnder } from './support/local-host.js';
import { klog, logrus } from './support/logs.js';

const FILE = JSON.stringify({
  kubeConfig: `apiVersion: v1
clusters:
- cluster:
    certificate-authority-data: ${btoa('the CA')}
    server: https://rancher.example.com
  name: agent
current-context: agent
users:
- name: agent
  user:
    token: old.to-ken_1
`,
  namespace: 'fleet-default',
  secretName: 'a-plan',
});
const connection = parseConnection(FILE, 'file', 'cp-1');

test('a new token changes nothing else in the connection file', () => {
  const next = connection.withToken('new.token');
  expect(parseConnection(next, 'file', 'cp-1')).toMatchObject({
    ...{ token: 'new.token', ca: 'the CA', server: 'https://rancher.example.com' },
    plan: { namespace: 'fleet-default', name: 'a-plan' },
  });
  expect(JSON.parse(next).kubeConfig).toContain('current-context: agent');
});

test.each([FILE.slice(0, -70), FILE.replace('token: ', 'token: [{'), FILE.replace('_1', '\\"x')])(
  'a broken connection file is not quoted (%#)',
  (text) => {
    const found = refusal(() => parseConnection(text, 'file', 'cp-1'));
    expect(found.map(({ code }) => code)).toEqual(['agent-unreadable']);
    expect(JSON.stringify(found)).not.toContain('to-ken');
  },
);

const SUM = createHash('sha256').update('the plan').digest('hex');
const read = (fields: Record<string, string> = { 'applied-checksum': SUM }, uid = 'new'): Answer => {
  const data = Object.fromEntries(
    Object.entries({ plan: 'the plan', ...fields }).map(([key, text]) => [key, btoa(text)]),
  );
  return { status: 200, secret: { metadata: { name: 'a-plan', uid }, data } };
};

test.each<[string, string | undefined, Answer, Partial<NodeAgent>?, object?]>([
  ['all is well', undefined, read()],
  ['the token is old', 'agent-token-rejected', { status: 401 }],
  ['another cluster rejects it', 'rancher-wrong-server', { status: 401 }, {}, { isOtherCluster: true }],
  ['the old Rancher accepts it', 'rancher-wrong-server', read(undefined, 'old')],
  ['this Rancher has no such plan', 'plan-secrets-missing', { status: 401 }, {}, { uid: undefined }],
  ['the name does not resolve', 'rancher-dns', { exit: 6, said: '' }],
  ['the CA is another', 'rancher-ca-mismatch', { exit: 60, said: '' }],
  ['nothing listens', 'rancher-unreachable', { exit: 7, said: '' }],
  ['a web page answers', 'rancher-unreachable', { status: 200 }],
  ['the Role is missing', 'agent-forbidden', { status: 403 }],
  ['the checksum fits, but the agent is stopped', 'agent-down', read(), { state: 'inactive' }],
  ['the checksum fits, but the agent has only just started', 'agent-down', read(), { uptimeMs: 500 }],
  ['the agent still holds the token before this one', 'agent-not-restarted', read(), { fileAgeMs: 10_000 }],
  ['the checksum is of an earlier plan', 'plan-not-applied', read({ 'applied-checksum': 'ab' })],
  ['the plan has failed', 'plan-failed', read({ 'applied-checksum': SUM, 'failed-checksum': SUM })],
  ['its state overrides the checksum', 'plan-not-applied', read({ 'applied-checksum': SUM, 'plan-state': 'pending' })],
  ['its state says that it is done', undefined, read({ 'plan-state': 'succeeded' })],
])('when %s: %s', (_, code, answer, change = {}, expected = {}) => {
  const agent = {
    label: 'cp-1',
    path: 'file',
    connection,
    environment: {},
    state: 'active',
    uptimeMs: 60_000,
    fileAgeMs: 60_000,
  };
  expect(judgeAgent({ ...agent, ...change }, answer, { uid: 'new', isOtherCluster: false, ...expected })?.code).toBe(
    code,
  );
});

describe("Rancher's own word", () => {
  const named = (name: string, labels = {}) => ({ namespace: 'ns', name, labels });
  const inventory = (lastUpdateTime: string, status = 'True') => ({
    managed: [{ metadata: { name: 'c-m-1' }, status: { conditions: [{ type: 'Connected', status, lastUpdateTime }] } }],
    provisioned: [
      {
        ...{ metadata: named('shop'), spec: { rkeConfig: {} } },
        status: {
          clusterName: 'c-m-1',
          conditions: [
            { type: 'Ready', status: 'True' },
            { type: 'Updated', status },
          ],
        },
      },
    ],
    machines: [
      {
        metadata: named('a', { 'cluster.x-k8s.io/cluster-name': 'shop' }),
        status: { conditions: [{ type: 'Reconciled', status }] },
      },
    ],
    plans: [named('a-plan', { 'rke.cattle.io/machine-name': 'a' })],
  });
  const [BEFORE, AFTER] = ['2026-02-01T00:00:00Z', '2026-03-01T00:00:09Z'];
  const waits = (at: string, watchedMs: number, status?: string) =>
    withoutTunnel(inventory(at, status), ['ns/a-plan'], { installedAt: '2026-03-01T00:00:00Z', watchedMs }).length > 0;

  test('a Connected out of the backup counts only once Rancher has had time to correct it', () => {
    expect([waits(BEFORE, 0), waits(BEFORE, 61_000), waits(AFTER, 0), waits(AFTER, 61_000, 'False')]).toEqual([
      true,
      false,
      false,
      true,
    ]);
  });

  test('Ready alone is not enough', () => {
    expect(unsettled(inventory(AFTER), ['ns/a-plan'])).toEqual([]);
    expect(unsettled(inventory(AFTER, 'Unknown'), ['ns/a-plan'])[0]!.evidence).toEqual([
      'Cluster ns/shop: Updated is Unknown',
      'Machine ns/a: Reconciled is Unknown',
    ]);
  });
});

test('a condition from before the last change does not hold', () => {
  const status = { observedGeneration: 1, conditions: [{ type: 'Available', status: 'True' }] };
  const at = (generation: number) => whyNot({ metadata: { name: 'web', generation }, status }, 'Available');
  expect([at(1), at(2)]).toEqual([undefined, 'its controller has not seen its last change']);
});

test("a log's rejected token is the agent's only where it may be, and only until a plan is applied", () => {
  const line = 'failed to list *v1.Secret: the server has asked for the client to provide credentials';
  const found = (...log: string[]) => diagnoseLog(log.join('\n')).map(({ severity, code }) => `${severity} ${code}`);
  expect(found(klog('W', line))).toEqual(['warning agent-token-rejected']);
  expect(found(klog('W', `object-"shop"/"db": ${line}`))).toEqual([]);
  expect(
    found(`rancher-system-agent[7]: ${klog('W', line)}`, logrus('info', '[K8s] updated plan secret a/b with feedback')),
  ).toEqual(['info recovered']);
});

test('tokens cannot be replaced without an approval', () => {
  const catalog = new Catalog({ cluster: [], runbook: [] });
  const runbook = catalog.readRunbook(catalog.pathOf('runbook', 'repair-rancher-agents'));
  const [found] = validateOrder({ ...runbook, steps: runbook.steps.filter(({ uses }) => uses !== 'approval') });
  expect(found!.message).toMatch(/"replace-tokens".*needs an approval/);
});

describe.each(SHELLS)('under %s', (shell) => {
  testsUnder(shell)('every connection file that is replaced is kept, once', async ({ host, expect }) => {
    host.write({ 'agent/info.json': 'first' });
    for (const text of ['', 'second', 'second', 'third'])
      await host.run('rancher-token', { path: host.path('agent/info.json'), unit: 'agent', text });
    const kept = readdirSync(host.path('agent')).filter((name) => name !== 'info.json');
    expect(kept.map((name) => host.read(`agent/${name}`)).sort()).toEqual(['first', 'second']);
    expect([host.read('agent/info.json'), host.read('systemctl.log')]).toEqual([
      'third',
      'restart agent.service\n'.repeat(3),
    ]);
  });

  testsUnder(shell)(
    "like the agent, the probe falls back on the system's CAs unless it is strict",
    async ({ host, expect }) => {
      host.write(
        { 'bin/curl': '#!/bin/sh\ncat >/dev/null\ncase $* in *--cacert*) exit 60 ;; esac\nprintf "$HTTPS_PROXY"\n' },
        0o755,
      );
      const ask = async (strict: boolean) =>
        Object.fromEntries(
          parseRecords(
            await host.run('rancher-ask', { url: 'u', token: 't', ca: 'ca', strict, env: ['HTTPS_PROXY=p'] }),
          ),
        );
      expect([await ask(true), await ask(false)]).toMatchObject([{ exit: '60\n' }, { exit: '0\n', status: 'p' }]);
    },
  );
});
