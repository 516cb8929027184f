import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { applyWaivers } from '../../core/preflight/waivers.js';
import { isError, type Finding } from '../../core/finding.js';
import { unfitChart } from '../../core/kubernetes/chart-index.js';
import { secretsInHistory } from '../../core/kubernetes/documents.js';
import { handOver, helmChart, takesValuesSecrets, type ChartState } from '../../core/kubernetes/helm-chart.js';
import { unstated } from '../../core/rancher/move.js';
import { readPublicText } from '../../remote/http.js';
import { HELM, OLD_HELM } from '../scenarios/support/rancher/definitions.js';
import { read } from './support/docs.js';

const codes = (findings: Finding[]) => findings.filter(isError).map(({ code }) => code);

describe('a HelmChart', () => {
  const shop = { name: 'shop', namespace: 'shop', chart: 'shop', version: '1.0.0', values: { db: { user: 'shop' } } };
  const withPassword = (password: string) => ({ ...shop, secretValues: { db: { password } } });
  const NOTHING: ChartState = { present: undefined, job: undefined, secret: undefined };

  test('has no secret value, where the controller reads Secrets', () => {
    const { object, secretFields } = helmChart(withPassword('hunter2'), NOTHING, true);
    expect(JSON.stringify(object)).not.toContain('hunter2');
    expect(object.spec).toMatchObject({ valuesSecrets: [{ name: 'requorum-values-shop', keys: ['values.yaml'] }] });
    expect(parse(secretFields!['values.yaml'])).toEqual({ db: { password: 'hunter2' } });
    expect([HELM[0], OLD_HELM].map(takesValuesSecrets)).toEqual([true, false]);
  });

  test('has them all for an older controller', () => {
    const { object, secretFields } = helmChart(withPassword('hunter2'), NOTHING, false);
    expect([parse(object.spec.valuesContent), secretFields]).toEqual([
      { db: { user: 'shop', password: 'hunter2' } },
      undefined,
    ]);
  });

  test('waits for a new Job if only the secret values change, or go', () => {
    const { object: present, secretFields } = helmChart(withPassword('old'), NOTHING, true);
    const secret = { metadata: { name: '' }, data: { 'values.yaml': btoa(secretFields!['values.yaml']) } };
    const state = { present, secret, job: { metadata: { name: '', uid: 'last' } } };
    const stale = (chart) => helmChart(chart, state, true).object.metadata.annotations['requorum.io/stale-job'];
    expect([withPassword('old'), withPassword('new'), shop].map(stale)).toEqual(['', 'last', 'last']);
  });

  test.each([
    ['that is new', undefined, true],
    ['that an earlier release of ours left', { 'requorum.io/stale-job': '' }, true],
    ["that is somebody else's", {}, false],
  ])('%s: whether it is taken from the controller holds for every later run', (_, annotations, isTaken) => {
    const present = annotations && { metadata: { name: 'shop', annotations } };
    const first = helmChart(shop, { ...NOTHING, present }, true).object;
    const second = helmChart(shop, { ...NOTHING, present: first }, true).object;
    expect([first, second].map((one) => !!handOver(one, false))).toEqual([isTaken, isTaken]);
  });
});

describe("a repository's index", () => {
  const wanted = { repo: 'http://127.0.0.1/charts', chart: 'rancher', version: '2.11.3' };
  const index = (kubeVersion?: string) =>
    stringify({
      entries: {
        rancher: [
          { version: '2.12.0', kubeVersion: '< 1.34.0-0' },
          { version: 'v2.11.3', kubeVersion },
        ],
      },
    });

  test.each([
    ['< 1.33.0-0', 'v1.32.9+rke2r1', []],
    ['< 1.33.0-0', 'v1.33.0+k3s1', ['chart-kube-version']],
    ['>= 1.22.0-0, < 1.33.0-0', 'v1.21.14+k3s1', ['chart-kube-version']],
    ['>= 1.22.0-0', 'v1.33.2-rc1+k3s1', []],
    [undefined, 'v1.33.0+k3s1', []],
    ['!= 1.30.1', 'v1.33.0+k3s1', ['chart-unchecked']],
    ['< 1.33.0-0', 'unknown', ['chart-unchecked']],
  ])('kubeVersion %s on %s', (kubeVersion, kubernetes, expected) => {
    expect(codes(unfitChart(wanted, index(kubeVersion), kubernetes))).toEqual(expected);
  });

  test('a range takes the newest, and what is not there or not an index is said so', () => {
    const check = (change: object, text = index('< 1.33.0-0')) =>
      codes(unfitChart({ ...wanted, ...change }, text, 'v1.33.1'));
    expect(check({ version: '2.x' })).toEqual([]);
    expect([check({ version: '2.11.4' }), check({ chart: 'other' })]).toEqual([['chart-missing'], ['chart-missing']]);
    expect([check({}, '<html>'), check({}, 'a: [')]).toEqual([['chart-unchecked'], ['chart-unchecked']]);
  });

  test('is read through a redirect, but not in a circle or for ever', async () => {
    const server = createServer(({ url }, response) => {
      if (url === '/index') response.end('entries: {}');
      else if (url === '/slow') response.write('entries');
      else response.writeHead(302, { location: url === '/moved' ? '/index' : url }).end();
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const get = (path: string, ms = 20_000) =>
      readPublicText(
        new URL(path, `http://127.0.0.1:${(server.address() as AddressInfo).port}`),
        AbortSignal.timeout(ms),
      );
    expect(await get('/moved')).toBe('entries: {}');
    await expect(get('/circle')).rejects.toThrow('status 302');
    await expect(get('/slow', 300)).rejects.toThrow('timeout');
  });
});

test('a move takes no values, previous cluster or IAM role on trust, unless each is waived', () => {
  const found = unstated({ values: false, previous: false, bucketKeys: false });
  expect(codes(found)).toEqual(['rancher-values-missing', 'previous-unnamed', 'operator-keyless']);
  expect(codes(applyWaivers(found, codes(found)))).toEqual([]);
  expect(unstated({ values: true, previous: true, bucketKeys: true })).toEqual([]);
});

test('a Secret with content is kept out of the history', () => {
  const object = (kind: string, rest: object) => ({ kind, metadata: { name: 'db' }, ...rest });
  expect(secretsInHistory([object('ConfigMap', { data: { a: 'b' } }), object('Secret', { data: {} })])).toEqual([]);
  const found = secretsInHistory([object('Secret', { stringData: { password: 'hunter2' } })]);
  expect(codes(found)).toEqual(['secret-in-history']);
  expect(JSON.stringify(found)).not.toContain('hunter2');
});

test.each(['migrate-rancher', 'repair-rancher-agents'])('%s begins with an approval', (name) => {
  const { inputs, steps } = parse(read(`runbooks/${name}.yaml`));
  const { uses, when } = steps[0];
  expect([uses, !when || inputs[when.replace('$inputs.', '')].default]).toEqual(['approval', true]);
});
