// A step's result is anybody's text. These follow it through the http action to a server on loopback.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { MockActivityEnvironment } from '@temporalio/testing';
import { expect, onTestFinished, test, vi } from 'vitest';
import { http } from '../../activities/actions/http.js';
import { Runner } from '../../activities/runner.js';
import { Session } from '../../activities/session.js';
import { perform } from '../../activities/steps/perform.js';
import { findingsOf, messageOf } from '../../core/finding.js';
import { fieldsUsed } from '../../core/plan/late-values.js';
import { agreedValues, withValues } from '../../core/runbook/step-values.js';
import { folderWith } from './support/files.js';
import { planOf } from './support/plans.js';

const DEADLINE = '2026-03-01T12:00:00.000Z';

/** Runs a step whose answer is `result`, and then one with these values. Gives what the second sent. */
async function pass(result: string, values: string, where = 'steps') {
  const requests: { url; headers; body: string }[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      requests.push({ url: request.url, headers: request.headers, body });
      response.end(result);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  vi.stubEnv('URL', `http://127.0.0.1:${(server.address() as AddressInfo).port}/base/?key=1`);
  vi.stubEnv('KEY', 'the-secret');
  onTestFinished(() => void vi.unstubAllEnvs());
  const plan = planOf(`version: 1
name: mine
steps:
  - { id: a, uses: http, with: { url: { env: URL }, headers: { key: { env: KEY } } } }
${where === 'steps' ? '' : 'finally:'}
  - { id: b, uses: http, with: { url: { env: URL }, ${values} } }`);
  const context = { session: new Session(), signal: new AbortController().signal } as never;
  const step = (at: number, more: object) => {
    const request = { operation: { ...plan.operation, changes: false }, batch: plan.batches[at], ...more };
    return perform(http, context, request as never, {} as never).catch(findingsOf);
  };
  const fields = fieldsUsed(plan, 'a');
  const first = await step(0, fields.length ? { fields } : {});
  const second = await step(1, { values: first?.values, runDeadline: DEADLINE });
  return { first, second, sent: requests[1] };
}

test('only the fields that are used leave the worker', async () => {
  const { first } = await pass(
    '{"id": "x", "token": "hush", "in": [{"b": 0}]}',
    'body: [$steps.a.id, $steps.a.in.0.b]',
  );
  expect(first).toEqual({ findings: [], values: { 'a.id': '"x"', 'a.in.0.b': '0' } });
});

test.each([
  ['"a b/../c?d#e"', 'a%20b%2F..%2Fc%3Fd%23e'],
  ['"%2e%2e"', '%252e%252e'],
  ['"//other.example\\\\é"', '%2F%2Fother.example%5C%C3%A9'],
  ['12345678901234567890', '12345678901234567890'],
  ['false', 'false'],
])("%s is one segment of the path, and the URL's query stays", async (value, segment) => {
  const { sent } = await pass(`{"id": ${value}}`, 'path: [v1.10, 007, $steps.a.id]');
  expect(sent.url).toBe(`/base/v1.10/007/${segment}?key=1`);
});

test.each(['""', '"."', '".."', '["a"]', '{}', '"\\ud800"'])('%s is no segment, and nothing is sent', async (value) => {
  const { second, sent } = await pass(`{"id": ${value}}`, 'method: DELETE, path: [all, $steps.a.id]');
  expect([second, sent]).toMatchObject([
    [{ code: 'result-unfit', message: expect.stringContaining('cannot take $steps.a.id') }],
    undefined,
  ]);
});

test('a value that looks like a secret or a variable is sent as data', async () => {
  const result = '{"map": {"env": "KEY"}, "word": "$run.deadline", "big": 12345678901234567890}';
  const body = '{ map: $steps.a.map, word: $steps.a.word, big: $steps.a.big, until: $run.deadline }';
  const { sent } = await pass(result, `headers: { x: $steps.a.map }, body: ${body}`);
  expect([sent.headers.x, sent.body]).toEqual([
    '{"env":"KEY"}',
    `{"map":{"env":"KEY"},"word":"$run.deadline","big":12345678901234567890,"until":"${DEADLINE}"}`,
  ]);
});

test('a line break cannot begin another header', async () => {
  const { second, sent } = await pass('{"id": "a\\r\\nhost: other"}', 'headers: { x: $steps.a.id }');
  expect([second, sent]).toMatchObject([[{ code: 'http-failed' }], undefined]);
});

test.each([
  ['', 'id', /is empty/],
  ['<html>hush', 'id', /is not JSON/],
  ['{"ID": "hush"}', 'id', /has no value for id.*Its fields are "ID"/],
  ['{"id": null}', 'id', /has no value for id/],
  ['{"id": []}', 'id.length', /has no value for id.length/],
  ['{}', 'constructor', /has no value for constructor/],
  ['{"id": "hush the-secret"}', 'id', /has a secret in id/],
  [JSON.stringify({ id: 'hush'.repeat(2100) }), 'id', /more in id than can be kept/],
  [JSON.stringify({ id: 1, more: 'hush'.repeat(2 ** 18) }), 'id', /longer than 1 MiB/],
])('result %# fails its own step, and is not quoted', async (result, field, expected) => {
  const { first, second, sent } = await pass(result, `body: $steps.a.${field}`);
  expect(`${first[0].message} ${first[0].remedy}`).toMatch(expected);
  expect(JSON.stringify(first)).not.toContain('hush');
  expect([second, sent]).toMatchObject([[{ code: 'value-missing' }], undefined]);
});

test('a finally step whose value never came is skipped, with the reason', async () => {
  const { second, sent } = await pass('{}', 'path: [$steps.a.id]', 'finally');
  expect([second, sent]).toEqual([{ findings: [], skipped: '$steps.a.id never got a value' }, undefined]);
});

test.each([
  ['CANCELLED', true, 'finished'],
  ['NOT_FOUND', true, 'finished'],
  ['WORKER_SHUTDOWN', true, 'WORKER_SHUTDOWN'],
  ['CANCELLED', false, 'CANCELLED'],
] as const)('after %s, a step with outlastsAbort %s ends as: %s', async (reason, outlastsAbort, expected) => {
  const [environment, runner] = [new MockActivityEnvironment(), new Runner({ scratch: folderWith() } as never)];
  const body = async ({ signal }) => {
    environment.cancel(reason);
    await new Promise(setImmediate);
    signal.throwIfAborted();
    return 'finished';
  };
  expect(await environment.run(() => runner.run(body, outlastsAbort).catch(messageOf))).toBe(expected);
});

test('a value from the servers counts only if most of them have it', () => {
  const [real, forged] = ['"real"', '"forged"'].map((json) => JSON.stringify({ 'a.id': json }));
  expect(agreedValues('a', [forged, real, real])).toEqual({ 'a.id': '"real"' });
  expect(agreedValues('a', [forged, undefined, undefined])).toEqual({});
  expect(agreedValues('a', [forged, real])).toEqual({});
});

test.each([
  'not JSON',
  '{"a.id": {"env": "KEY"}}',
  '{"a.id": "not JSON"}',
  '{"a.id": "null"}',
  '{"other.id": "1"}',
  JSON.stringify({ 'a.id': '1'.repeat(9000) }),
])('file %# on the only server gives no value', (file) => expect(agreedValues('a', [file])).toEqual({}));

test('a value from the servers cannot lead a proxy to another path, nor put a NUL in a variable', () => {
  const { batches } = planOf(`version: 1
name: mine
steps:
  - { id: a, uses: shell, with: { run: x } }
  - { id: b, uses: http, with: { url: { env: URL }, path: [$steps.a.id] } }
  - { id: c, uses: shell, with: { run: x, env: { A: $steps.a.id } } }`);
  const given = (at: number, json: string) => withValues(batches[at], () => ({ json, isFromServers: true })).with;
  expect(() => given(1, '"x/../../admin"')).toThrow('another path');
  expect(() => given(2, '"a\\u0000"')).toThrow('cannot take $steps.a.id');
  expect(given(2, '{"file": "/etc/shadow"}')).toMatchObject({ env: { A: '{"file": "/etc/shadow"}' } });
});
