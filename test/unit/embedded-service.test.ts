import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { variablesToSteer } from '../../client/variables.js';
import { findingsOf } from '../../core/finding.js';
import { serveMetrics } from '../../worker/metrics.js';
import { namespaceRemedy, privateNetwork } from '../../worker/private-network.js';
import { differingVariables, takeLock } from '../../worker/service-record.js';
import {
  nextEnvironment,
  requireSameVariables,
  sharedAccess,
  type VariableUser,
} from '../../worker/service-variables.js';
import { ask } from '../support/ask.js';
import { freePorts } from '../support/etcd.js';

afterEach(() => void vi.unstubAllEnvs());

/** The record of a service that was started with these variables. */
function serviceWith(env: Record<string, string>) {
  const home = mkdtempSync(`${tmpdir()}/requorum-test-`);
  onTestFinished(() => rmSync(home, { recursive: true }));
  for (const [name, value] of Object.entries({ ...env, REQUORUM_HOME: home })) vi.stubEnv(name, value);
  return takeLock()!;
}

function refusalOf(act: () => unknown) {
  try {
    return void act();
  } catch (thrown) {
    return findingsOf(thrown)[0];
  }
}

test('a variable that the caller has unset differs, and an empty one is the same as none', () => {
  const record = serviceWith({ VALUES: 'old', KEY: 'k', BLANK: '' });
  const names = ['VALUES', 'KEY', 'BLANK', 'NEVER', 'NEW'];
  expect(differingVariables(record, names, { KEY: 'k', NEVER: '', NEW: 'n' })).toEqual(['VALUES', 'NEW']);
});

describe('a restart', () => {
  const its = { KEY: 'k', HOOK: 'h', VALUES: 'v', SSH_AUTH_SOCK: '/old' };
  const backup = { name: 'schedule backup', variables: ['HOOK', 'SSH_AUTH_SOCK', 'EXTRA'], isSteered: false };
  const restart = (mine: Record<string, string>, variables: string[], users: VariableUser[], more = {}) =>
    nextEnvironment({ record: serviceWith(its), its, mine, variables, users, hasAgent: true, ...more });

  test('keeps what a schedule uses, and drops what nothing does', () => {
    expect(restart({ KEY: 'new', HOOK: 'unrelated', EXTRA: 'e' }, ['KEY', 'VALUES'], [backup])).toEqual({
      KEY: 'new',
      HOOK: 'h',
      SSH_AUTH_SOCK: '/old',
    });
  });

  test.each([
    ['unset', {}, 'HOOK'],
    ['change', { HOOK: 'other' }, 'HOOK'],
    ['unset', {}, 'SSH_AUTH_SOCK'],
  ])('does not %s (%j) the %s of a schedule', (_, mine, name) => {
    expect(refusalOf(() => restart(mine, [name], [backup]))).toMatchObject({
      code: 'variables-in-use',
      evidence: [`schedule backup uses ${name}`],
      remedy: expect.stringContaining('requorum serve --stop'),
    });
  });

  test('is no remedy for a secret that a schedule has on disk, and would get back', () => {
    const { remedy } = refusalOf(() => restart({ HOOK: 'other' }, ['HOOK'], [{ ...backup, stored: ['HOOK'] }]));
    expect([remedy.includes('requorum schedules apply'), remedy.includes('serve --stop')]).toEqual([true, false]);
  });

  test('is not needed for an agent, a proxy or AWS keys that the caller lacks and a schedule uses', () => {
    const variables = ['SSH_AUTH_SOCK', 'HTTPS_PROXY', 'AWS_SESSION_TOKEN', 'REQUORUM_SSH_CONFIG', 'HOOK'];
    const shared = (mine: Record<string, string>, users: VariableUser[]) =>
      sharedAccess({ record: serviceWith(its), its, mine, variables, users, hasAgent: true });
    expect(shared({}, [backup])).toEqual(variables.slice(0, 3));
    expect(shared({ AWS_ACCESS_KEY_ID: 'mine' }, [backup])).toEqual(variables.slice(0, 2));
    expect([shared({}, []), shared({}, [backup, { ...backup, isSteered: true }])]).toEqual([[], []]);
  });

  test('is refused if a value to keep cannot be read', () => {
    expect(refusalOf(() => restart({ KEY: 'new' }, ['KEY'], [backup], { its: {} }))?.code).toBe('variables-in-use');
  });

  test('may bring another agent, drop one that has gone, add a value, and mend the run that is steered', () => {
    expect(restart({ SSH_AUTH_SOCK: '/new' }, ['SSH_AUTH_SOCK'], [backup]).SSH_AUTH_SOCK).toBe('/new');
    expect(restart({}, ['SSH_AUTH_SOCK'], [backup], { hasAgent: false })).toEqual({ HOOK: 'h' });
    expect(restart({ EXTRA: 'e' }, ['EXTRA'], [backup]).EXTRA).toBe('e');
    const run = { name: 'run r', variables: ['KEY', 'VALUES'], isSteered: true };
    expect(restart({ KEY: 'new' }, ['KEY'], [run])).toEqual({ KEY: 'new', VALUES: 'v' });
  });
});

test.each([
  ['awaiting-approval', ['KEY']],
  ['blocked', ['HTTPS_PROXY', 'KEY']],
  ['failed', ['HTTPS_PROXY', 'KEY', 'VALUES']],
] as const)('a run that is %s takes %j from a caller who has only KEY', (state, taken) => {
  expect(variablesToSteer(state, ['HTTPS_PROXY', 'KEY', 'VALUES'], { KEY: 'k' })).toEqual(taken);
});

test("a service that a person started refuses a caller's other secret, and needs none from the caller", () => {
  const record = serviceWith({ KEY: 'k' });
  const check = (mine) => refusalOf(() => requireSameVariables(record, ['KEY', 'SSH_AUTH_SOCK'], mine));
  expect([check({}), check({ KEY: 'k', SSH_AUTH_SOCK: '/mine' })]).toEqual([undefined, undefined]);
  expect(check({ KEY: 'other' })).toMatchObject({
    code: 'variables-differ',
    remedy: expect.stringContaining('unset KEY'),
  });
});

test.each([
  [{ 'kernel.apparmor_restrict_unprivileged_userns': '1' }, '-w kernel.apparmor_restrict_unprivileged_userns=0"'],
  [{ 'user.max_user_namespaces': '0', 'kernel.unprivileged_userns_clone': '1' }, '-w user.max_user_namespaces=1000"'],
  [{ 'kernel.apparmor_restrict_unprivileged_userns': '0' }, 'seccomp=unconfined'],
])('with the settings %j, the remedy has %s', (settings, words) => {
  expect(namespaceRemedy((name) => settings[name])).toContain(words);
});

test('another system than Linux is refused, with the ways on', () => {
  expect(refusalOf(() => privateNetwork('darwin'))).toMatchObject({
    code: 'no-private-network',
    remedy: expect.stringMatching(/Linux.*TEMPORAL_ADDRESS/),
  });
});

test("metrics on loopback are not given under a web page's own name", async () => {
  const [port] = await freePorts(1);
  onTestFinished(await serveMetrics(String(port), {} as never));
  expect((await ask(`http://rebound.example.com:${port}/metrics`)).status).toBe(403);
  expect((await ask(`http://localhost:${port}/`)).text).toBe('See /metrics\n');
});
