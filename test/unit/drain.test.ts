import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import type { StepPlan } from '../../core/actions/action.js';
import { drain } from '../../core/actions/drain.js';
import { podsToEvict } from '../../core/kubernetes/pods.js';
import { DOWN, server, surveyed } from './support/nodes.js';
import { parse } from './support/plans.js';

test.each(['add-server', 'remove-server', 'replace-server'])('%s drains before it stops anything', (name) => {
  const { steps } = parse(readFileSync(new URL(`../../runbooks/${name}.yaml`, import.meta.url), 'utf8'));
  expect(steps.find(({ uses }) => !['approval', 'check'].includes(uses))?.uses).toBe('drain');
});

test('only pods that are made anew elsewhere are evicted', () => {
  const pod = (name: string, kind?: string, phase = 'Running') => ({
    metadata: { name, ownerReferences: kind ? [{ kind, controller: true }] : [] },
    status: { phase },
  });
  const pods = [pod('web', 'ReplicaSet'), pod('db', 'StatefulSet'), pod('cni', 'DaemonSet'), pod('etcd', 'Node')];
  const evicted = podsToEvict([...pods, pod('bare'), pod('done', 'Job', 'Succeeded')]);
  expect(evicted.map(({ metadata }) => metadata.name)).toEqual(['web', 'db']);
});

test.each([
  ['the cluster serves', [surveyed(1), surveyed(2), surveyed(3, DOWN)], undefined],
  ['it has an alarm', [surveyed(1, { etcd: server(1, { errors: ['alarm:CORRUPT'] }).etcd })], /alarm/],
  ['its only API server is down', [surveyed(1, { runsApi: false }), surveyed(3, DOWN)], /no other API server/],
])('whether the plan leaves the drain out when %s', (_, servers, why) => {
  const { skip, costs } = drain.plan?.({} as never, { survey: { servers } } as never) as StepPlan;
  expect([skip, costs]).toEqual(why ? [expect.stringMatching(why), [expect.stringMatching(why)]] : [undefined, []]);
});
