import * as declared from '../../core/actions/list.js';
import type { Tidy } from '../../core/actions/tidy-nodes.js';
import { inChunks } from '../../core/chunks.js';
import { error, Fault, findingsOf } from '../../core/finding.js';
import { viewOf } from '../../core/host/observation.js';
import { kubectl } from '../../remote/kubectl.js';
import { onFirstServer } from '../first-server.js';
import { observeServers, tellEtcd } from '../steps/etcd-call.js';
import { onHost, type Step } from '../steps/step.js';
import { patiently } from '../waiting.js';

type Kubectl = (args: string[], body?: string) => Promise<string>;

/** The API server may still be starting. */
export const tidyNodes = onHost(declared.tidyNodes, (step) => patiently(step, step.batch.timeoutMs, () => tidy(step)));

async function tidy(step: Step<unknown, Tidy>): Promise<void> {
  const { nodes, passwords, removals } = step.planned;
  const { distro } = step.install;
  const secrets = passwords.map((name) => `${name}.node-password.${distro}`);
  const servers = await observeServers(step);

  /**
   * The pods of an admission webhook may be waiting for the very nodes that this lets in, so where one cannot be
   * reached the objects are deleted in etcd, under `keyPrefix`. A webhook that answers with a refusal is obeyed.
   */
  async function deleteObjects(ask: Kubectl, kind: string[], keyPrefix: string, names: string[]) {
    try {
      // kubectl sends five requests a second, and each command has a deadline.
      for (const some of inChunks(names, 10))
        await ask(['delete', ...kind, ...some, '--ignore-not-found', '--wait=false']);
    } catch (thrown) {
      const etcd = servers.find(({ seen }) => !seen.hasFence && viewOf(seen)?.serving);
      if (!etcd || !mayBeDeadWebhook(thrown)) throw thrown;
      await tellEtcd(step, etcd, `delete the ${kind[0]} that the API server could not`, async (member) => {
        for (const name of names) await member.delete(keyPrefix + name);
      });
    }
  }

  const serving = servers.filter(({ seen }) => seen.runsApi && !seen.hasFence);
  // Not through Api, which would wait out a dead webhook on every server in turn, and stop at one server's refusal.
  const tried = await onFirstServer(step.session, serving, async ({ node, install }) => {
    const ask: Kubectl = (args, body) => kubectl(step.session.host(node), install, args, body);
    if (removals) await removeAnnotation(ask, `etcd.${distro}.cattle.io/remove`);
    await deleteObjects(ask, ['secrets', '-n', 'kube-system'], '/registry/secrets/kube-system/', secrets);
    await deleteObjects(ask, ['nodes'], '/registry/minions/', nodes);
  });
  if ('result' in tried) return;
  const remedy = 'Fix an API server. Or make the changes that the plan lists by hand, and skip this step.';
  throw new Fault(error('api-unavailable', 'no API server made the changes', remedy, tried), true);
}

/** It writes to the status subresource, which also takes annotations, and which webhooks for Nodes do not cover. */
async function removeAnnotation(ask: Kubectl, key: string): Promise<void> {
  const list = await ask(['get', '--raw', '/api/v1/nodes?labelSelector=node-role.kubernetes.io%2Fetcd']);
  const { items } = JSON.parse(list) as { items: { metadata: { name: string; annotations?: object } }[] };
  for (const node of items) {
    const { name, annotations = {} } = node.metadata;
    if (!(key in annotations)) continue;
    const metadata = { ...node.metadata, annotations: { ...annotations, [key]: undefined } };
    const body = JSON.stringify({ ...node, apiVersion: 'v1', kind: 'Node', metadata });
    await ask(['replace', '--raw', `/api/v1/nodes/${name}/status`, '-f', '-'], body);
  }
}

/** A silent webhook holds up each object for its whole timeout, so kubectl runs out of time: status 124. */
const mayBeDeadWebhook = (thrown: unknown) =>
  findingsOf(thrown).some(
    ({ message, evidence }) =>
      message.endsWith('status 124') || evidence.some((line) => line.includes('failed calling webhook')),
  );
