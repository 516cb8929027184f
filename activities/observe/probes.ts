import { randomBytes } from 'node:crypto';
import { Fault, messageOf } from '../../core/finding.js';
import { datastoreOn } from '../../core/host/datastore.js';
import { stagedFile } from '../../core/host/layout.js';
import { byName, nodeNameOf, viewOf, type Probed, type Probes, type ReachedNode } from '../../core/host/observation.js';
import type { Operation } from '../../core/plan/plan.js';
import { unique } from '../../core/text.js';
import { kubectl } from '../../remote/kubectl.js';
import { NODE_LEASES } from '../../snapshot/content.js';
import type { Context } from '../session.js';
import { askEtcd } from './observe.js';
import { checksumOf, restoredOn } from './restored.js';

/** `targets` are the nodes that a condition asks about, among `all` that were seen. */
type Probe<Kind extends keyof Probes> = (
  context: Context,
  operation: Operation,
  targets: ReachedNode[],
  all: ReachedNode[],
) => Promise<Record<string, Probes[Kind]>>;

const problemOf = (thrown: unknown) => ({
  problem: (thrown instanceof Fault && thrown.findings[0]?.evidence.at(-1)) || messageOf(thrown),
});

const each = <T>(targets: ReachedNode[], ask: (target: ReachedNode) => Promise<T>) =>
  byName<Probed<T>>(targets, (target) => ask(target).catch(problemOf));

const staged: Probe<'staged'> = ({ session }, { id }, targets) =>
  each(targets, async (target) => ({
    sha256: await checksumOf(session, target, stagedFile(target.install.dataDir, id)),
  }));

const content: Probe<'content'> = (context, operation, targets) =>
  each(targets, (target) => restoredOn(context, operation, target));

/** Each member's HashKV, at the last revision that all of them had when they were seen. */
export async function hashesOf({ session }: Context, all: ReachedNode[]) {
  const members = all.filter(({ seen }) => viewOf(seen) && datastoreOn(seen).hasMembers);
  const revision = Math.min(...members.flatMap(({ seen }) => viewOf(seen)?.revision ?? []));
  const at = (one: number) => each(members, (target) => askEtcd(session, target, (member) => member.hashKv(one)));
  const hashes = await at(revision);
  // If a member has compacted that revision away, the latest hashes still show how far each has compacted.
  const points = Object.values(hashes).map((result) => ('problem' in result ? result.problem : result.compacted));
  const isSplit = unique(points).length > 1 || points.some((point) => String(point).includes('compacted'));
  return isSplit ? at(0) : hashes;
}

const hashes: Probe<'hashes'> = (context, _operation, _targets, all) => hashesOf(context, all);

/** No webhook is ever asked about this kind, so a dead one cannot block the probe. An empty object has no effect. */
const PROBE = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
const PROBE_PATH = `/apis/${PROBE.apiVersion}/validatingwebhookconfigurations`;

const api: Probe<'api'> = async ({ session }, _operation, targets) => {
  const servers = targets.filter(({ seen }) => seen.runsApi);
  const [writer] = servers;
  if (!writer) return {};
  // `--raw` spares the discovery round trips.
  const request = ({ node, install }: ReachedNode, verb: 'get' | 'create' | 'delete', path: string, body?: object) =>
    kubectl(session.host(node), install, [verb, '--raw', path, ...(body ? ['-f', '-'] : [])], JSON.stringify(body));
  const name = `requorum-probe-${randomBytes(6).toString('hex')}`;
  try {
    await request(writer, 'create', PROBE_PATH, { ...PROBE, metadata: { name } });
  } catch (thrown) {
    const problem = `the write through ${writer.node.name} failed: ${problemOf(thrown).problem}`;
    return byName(servers, () => ({ problem }));
  }
  const results = await each(servers, async (reader) => {
    if (!(await request(reader, 'get', `${PROBE_PATH}/${name}`)).includes(name))
      throw new Error('it gave another object');
    return { writer: writer.node.name };
  });
  // A leftover is no reason to fail a restore.
  await request(writer, 'delete', `${PROBE_PATH}/${name}`).catch(session.passOver);
  return results;
};

const leases: Probe<'leases'> = async ({ session }, _operation, targets, all) => {
  const source = all.find(({ seen }) => viewOf(seen)?.serving);
  const revisions = source
    ? await askEtcd(session, source, (member) => member.revisionsUnder(NODE_LEASES)).catch(problemOf)
    : { problem: 'no etcd member is serving' };
  if ('problem' in revisions) return byName(targets, () => revisions);
  const inUse = revisions.size > 0;
  return byName(targets, ({ seen }) => ({ revision: revisions.get(nodeNameOf(seen)) ?? null, inUse }));
};

export const PROBES: { [Kind in keyof Probes]: Probe<Kind> } = { staged, content, hashes, api, leases };
