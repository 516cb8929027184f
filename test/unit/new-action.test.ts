// A new action is three files, here in test/fixtures/new-action/, and an entry in each of the two lists.
import { fileURLToPath } from 'node:url';
import { expect, vi } from 'vitest';
import { Catalog } from '../../activities/catalog.js';
import { createActivities, type ActionActivities, type WorkerParts } from '../../activities/index.js';
import { readPlanOn } from '../../activities/observe/past-operations.js';
import { preflight } from '../../activities/runs/preflight.js';
import { Session, type Context } from '../../activities/session.js';
import { validateOrder } from '../../core/runbook/order.js';
import { ForwardFailure, type Host } from '../../remote/host.js';
import { told } from './support/files.js';
import { nodeOf } from './support/hosts.js';
import { testsUnder, type LocalHost } from './support/local-host.js';
import { parse } from './support/plans.js';

vi.mock('../../core/actions/list.js', async (original) => ({
  ...(await original<object>()),
  shelveManifests: (await import('../fixtures/new-action/declaration.js')).shelveManifests,
}));
vi.mock('../../activities/actions/list.js', async (original) => ({
  ...(await original<object>()),
  shelveManifests: (await import('../fixtures/new-action/activity.js')).shelveManifests,
}));
// A script needs no entry, only its place in remote/scripts/.
vi.mock('../../remote/package-files.js', () => ({
  packageFile: (path: string) => {
    const place = path.replace('remote/scripts/shelve-', 'test/fixtures/new-action/shelve-');
    return fileURLToPath(new URL(`../../${place}`, import.meta.url));
  },
}));

const test = testsUnder('dash');

const STEPS = {
  approve: 'uses: approval',
  stop: 'uses: stop-service, nodes: servers',
  shelve: 'uses: shelve-manifests, nodes: servers, with: { matching: $inputs.matching }',
  start: 'uses: start-service, nodes: servers',
};

function runbookOf(...ids: (keyof typeof STEPS)[]) {
  const steps = ids.map((id) => `  - { id: ${id}, ${STEPS[id]} }\n`);
  return parse(`version: 1\nname: mine\ninputs: { matching: { type: string } }\nsteps:\n${steps.join('')}`);
}

const DATA = 'var/lib/rancher/rke2';

/** Makes the host the one server of a cluster, and gives what a worker would reach it with. */
function serverOn(host: LocalHost) {
  const unit = 'etc/systemd/system/rke2-server.service';
  host.write({
    [unit]: `[Service]\nExecStart=${host.path('bin/rke2')} server\n`,
    'etc/rancher/rke2/config.yaml': 'node-name: cp-1\nnode-ip: 192.0.2.11\n',
    [`${DATA}/server/db/etcd/name`]: 'cp-1-0a1b2c3d',
    [`${DATA}/server/db/etcd/member/wal/0.wal`]: '',
    [`${DATA}/server/manifests/bad-webhook.yaml`]: 'kind: ValidatingWebhookConfiguration',
    [`${DATA}/server/manifests/coredns.yaml`]: 'kind: HelmChart',
  });
  const status = `Id=rke2-server.service\nActiveState=inactive\nUnitFileState=enabled\nFragmentPath=${host.path(unit)}`;
  host.write(
    {
      'bin/rke2': '#!/bin/sh\necho rke2 version v1.31.4+rke2r1\n',
      'bin/systemctl': `#!/bin/sh\ncase "$*" in *' -p ActiveState') echo ActiveState=inactive ;; show*) echo '${status}' ;; esac\n`,
    },
    0o755,
  );

  const session = new Session();
  const forward: Host['forward'] = (to) => Promise.reject(new ForwardFailure(to, 'Connection refused'));
  session.host = () => Object.assign(host, { forward }) as Host;
  const context: Context = {
    session,
    catalog: new Catalog({ cluster: [], runbook: [] }),
    scratch: host.path('scratch'),
    localFiles: true,
    progress: () => undefined,
    signal: new AbortController().signal,
    attempt: 1,
  };
  const node = nodeOf({ name: 'cp-1', unit: 'rke2-server', paths: { root: host.root } });
  const plan = (matching: string) =>
    preflight(context, {
      cluster: { name: 'prod', disposable: false, nodes: [node] },
      runbook: runbookOf('approve', 'stop', 'shelve', 'start'),
      inputs: { matching },
      operation: 'op',
      owner: 'ana',
    });
  return { context, node, plan };
}

test('validate holds a new action to its needs, and to its own rule of order', () => {
  expect(validateOrder(runbookOf('approve', 'stop', 'shelve', 'start'))).toEqual([]);
  expect(told(validateOrder(runbookOf('approve', 'shelve', 'stop', 'start')))).toEqual([
    expect.stringMatching(/^mine.yaml:6: step "shelve" \(shelve-manifests\) needs .*service: stopped/),
  ]);
  expect(told(validateOrder(runbookOf('approve', 'stop', 'shelve')))).toEqual([
    'mine.yaml:7: step "shelve" (shelve-manifests) has no effect until a start | Start the servers after it.',
  ]);
});

test('it leaves its step out where it observes nothing to do', async ({ host }) => {
  const { batches } = await serverOn(host).plan('nothing');
  expect(batches[2]).toMatchObject({ step: 'shelve', skip: 'no manifest matches', keeps: [] });
});

test('it plans from what it observes, and its script moves that file to the kept folder', async ({ host }) => {
  const { context, node, plan: planFor } = serverOn(host);
  const plan = await planFor('webhook');
  const manifest = `${DATA}/server/manifests/bad-webhook.yaml`;
  const kept = `${DATA}/server/requorum-kept/op/shelve`;
  expect(plan.batches[2]?.planned).toEqual({ paths: [host.path(manifest)] });
  expect(plan.batches[2]?.keeps).toContainEqual({ node: 'cp-1', path: host.path(kept) });
  expect(plan.costs).toContain(`These are no longer applied: ${host.path(manifest)}.`);

  const runner = { run: (body: (context: Context) => unknown) => body(context) };
  const activities = createActivities({ archive: { noteOpen() {} }, runner } as unknown as WorkerParts);
  await activities.claim(plan, { holder: 'ana at her desk', run: 'run', by: 'ana', follows: [] });
  const perform = async (id: string) => {
    // The host's copy is what a resume would go by.
    const { batches } = await readPlanOn(context.session, node, 'op');
    for (const batch of batches.filter(({ step }) => step === id)) {
      const request = { operation: plan.operation, batch, node: 'cp-1', resumedAt: 0 };
      await (activities as unknown as ActionActivities)[batch.action]?.(request);
    }
  };
  await perform('stop');
  await perform('shelve');
  expect(host.read(`${kept}/bad-webhook.yaml`)).toBe('kind: ValidatingWebhookConfiguration');
  expect([host.has(manifest), host.has(`${DATA}/server/manifests/coredns.yaml`)]).toEqual([false, true]);
  expect(host.read('var/lib/requorum/journal')).toContain('op shelve shelve-manifests');

  // The wrapper has left a receipt, so a retry moves nothing.
  host.write({ [manifest]: 'mended' });
  await perform('shelve');
  expect(host.read(manifest)).toBe('mended');
}, 60_000);
