import { expect, test } from 'vitest';
import type { ReachedNode } from '../../core/host/observation.js';
import { decide } from '../../core/plan/rounds.js';
import { workerInside } from '../../core/preflight/worker-inside.js';

const pem = (body: string) => `-----BEGIN CERTIFICATE-----\n${body}\n-----END CERTIFICATE-----\n`;

test('a worker in a pod of the cluster is refused, and one in another cluster or in none is not', () => {
  const verdict = (ca: string, ofPod: string) => {
    const nodes = [undefined, pem(ca)].map((serverCa) => ({ install: { serverCa } }) as ReachedNode);
    return decide(workerInside(nodes), [[{ value: ofPod }]]);
  };

  expect(verdict('prod', pem('prod'))).toMatchObject({ result: [{ code: 'worker-in-cluster' }] });
  expect(verdict('staging', pem('prod'))).toEqual({ result: [] });
  expect(verdict('prod', '')).toEqual({ result: [] });
});
