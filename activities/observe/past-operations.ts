import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { error, Fault, type Finding } from '../../core/finding.js';
import { stateDir } from '../../core/host/layout.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { parseOperations, RECEIPT_FORMAT } from '../../core/host/state-files.js';
import { copiesDiffer } from '../../core/plan/plan-copies.js';
import type { Plan } from '../../core/plan/plan.js';
import { newerFormat, parsePlan } from '../../core/planner/stored-plan.js';
import type { OperationOnServer, PastOperation } from '../../core/preflight/observables.js';
import { suggest, unique } from '../../core/text.js';
import type { Session } from '../session.js';

export async function listOperations(session: Session, servers: ReachedNode[]): Promise<OperationOnServer[]> {
  const listings = servers.map(async (server) =>
    parseOperations(await session.host(server.node).run('operations', { state_dir: stateDir(server.node) })).map(
      (record) => ({ ...record, server, node: server.node.name }),
    ),
  );
  return (await Promise.all(listings)).flat();
}

/** Reads an operation's frozen Plan from the servers. `reference` is its id, or that of one of its runs. */
export async function readOperation(
  session: Session,
  entries: OperationOnServer[],
  reference: string,
): Promise<PastOperation> {
  const id = entries.findLast((entry) => entry.id === reference || entry.runs.includes(reference))?.id;
  const own = entries.filter((entry) => entry.id === id);
  if (!id) {
    const latest = unique(entries.map((entry) => entry.id).sort()).slice(-5);
    throw Fault.of('unknown-operation', `no server knows of operation ${reference}`, suggest(reference, latest));
  }

  const newer = own.find(({ format }) => format > RECEIPT_FORMAT);
  if (newer) throw newerFormat(newer.server.node.name, id);
  const unread: Finding[] = [];
  const read = own.map(async ({ server: { node } }) => {
    const file = planFile(node, id);
    const content = await session
      .host(node)
      .run('read-file', { path: file })
      .catch((thrown: unknown) => {
        if (!(thrown instanceof Fault)) throw thrown;
        // The script fails if the file is gone. Any other failure says nothing of the file.
        unread.push(...thrown.findings.filter(({ code }) => code !== 'script-failed'));
        return undefined;
      });
    const from = { node: node.name, file, operation: id };
    return content === undefined ? [] : { ...from, plan: parsePlan(content, from) };
  });
  const copies = (await Promise.all(read)).flat();
  const differences = copiesDiffer(copies, id);
  if (differences.length) throw new Fault(differences);
  if (copies[0]) {
    const closings = own.flatMap(({ closed }) => closed ?? []);
    return { plan: copies[0].plan, holders: copies.map(({ node }) => node), closings };
  }
  if (unread.length) throw new Fault(unread, true);
  const remedy = `Look for operations/${id}/plan.json in the servers' state folders. If it is gone for good, delete the file "claim" in each, and restore again.`;
  throw new Fault(error('plan-lost', `no server has a readable plan of operation ${id}`, remedy), true);
}

const planFile = (node: ClusterNode, id: string) => `${stateDir(node)}/operations/${id}/plan.json`;

/** What one server says that the Plan is. No step may rest on that alone. */
export async function readPlanOn(session: Session, node: ClusterNode, operation: string): Promise<Plan> {
  const file = planFile(node, operation);
  return parsePlan(await session.host(node).run('read-file', { path: file }), { node: node.name, file, operation });
}
