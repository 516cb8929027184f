import { parseJson } from '../../core/expected-errors.js';
import pMap from 'p-map';
import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { findingsOf, type Finding } from '../../core/finding.js';
import { hostPath } from '../../core/host/layout.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { AGENT_UNIT, CONNECTION_FILE } from '../../core/host/rancher.js';
import { parseRecords } from '../../core/host/records.js';
import { uptimeOf } from '../../core/host/surveyed-server.js';
import { parseEnvironmentFile, parseService } from '../../core/host/unit-file.js';
import type { Secret } from '../../core/kubernetes/objects.js';
import { parseConnection } from '../../core/rancher/connection.js';
import { isRepairable, judgeAccess, notWorking, type Answer, type NodeAgent } from '../../core/rancher/verdict.js';
import { lines } from '../../core/text.js';
import type { Session } from '../session.js';

/** Undefined for a node that has none. */
export async function readAgent(session: Session, node: ClusterNode): Promise<NodeAgent | undefined> {
  const vars = {
    unit: AGENT_UNIT,
    config: hostPath(node, '/etc/rancher/agent/config.yaml'),
    unit_files: hostPath(node, `/etc/systemd/system/${AGENT_UNIT}`),
  };
  const read = async (path: string) => parseRecords(await session.host(node).run('rancher-agent', { ...vars, path }));
  const usual = hostPath(node, CONNECTION_FILE);
  const first = await read(usual);
  const path = /^connectionInfoFile: *["']?(\/[^"'\r\n]*[^"'\s])/m.exec(first.get('config') ?? '')?.[1] ?? usual;
  const records = path === usual ? first : await read(path);
  const text = records.get('connection');
  if (text === undefined) return undefined;

  const connection = parseConnection(text, path, node.name);
  session.redactor.remember(connection.token);
  return {
    label: node.name,
    path,
    connection,
    environment: {
      ...parseService(AGENT_UNIT, [records.get('service') ?? '']).environment,
      ...parseEnvironmentFile(records.get('env') ?? ''),
    },
    state: parseEnvironmentFile(records.get('unit') ?? '').ActiveState ?? 'unknown',
    uptimeMs: uptimeOf(records.get('process') ?? '') ?? 0,
    fileAgeMs: Number(records.get('age')) * 1000,
  };
}

/** It asks from the node itself, since its resolver, proxy and trust are what count. */
export async function askForPlan(
  session: Session,
  node: ClusterNode,
  { connection, environment }: NodeAgent,
  token = connection.token,
): Promise<Answer> {
  const { server, plan, ca } = connection;
  const output = await session.host(node).run('rancher-ask', {
    token,
    ca,
    url: `${server}/api/v1/namespaces/${encodeURIComponent(plan.namespace)}/secrets/${encodeURIComponent(plan.name)}`,
    strict: environment.CATTLE_AGENT_STRICT_VERIFY === 'true',
    env: Object.entries(environment).flatMap((pair) => (/^(https|no)_proxy$/i.test(pair[0]) ? pair.join('=') : [])),
  });
  const records = parseRecords(output);
  const [exit, status] = [Number(records.get('exit')), Number(records.get('status'))];
  if (exit) return { exit, said: lines(records.get('said'))[0] ?? `curl exited with status ${exit}` };
  // A proxy or a web server that has Rancher's address may answer with any other body.
  const body = parseJson(records.get('body') ?? '') as Secret | null | undefined;
  return { status, secret: status === 200 && body?.metadata?.uid ? body : undefined };
}

const AT_ONCE = 16;

/** Visits some nodes at a time, so that a thousand nodes do not hold a thousand connections. */
export const onEach = <T>(session: Session, nodes: ClusterNode[], visit: (node: ClusterNode) => Promise<T>) =>
  pMap(
    nodes,
    async (node) => {
      const result = await visit(node);
      if (nodes.length > AT_ONCE && node.role === 'agent') session.disconnect(node.name);
      return result;
    },
    { concurrency: AT_ONCE },
  );

/** For the doctor. Only a rejected token is an error: the cluster serves on while Rancher is away. */
export async function examineAgents(session: Session, reached: ReachedNode[]): Promise<Finding[]> {
  const nodes = reached.filter(({ install }) => install.rancherFiles.length).map(({ node }) => node);
  const found = await onEach(session, nodes, async (node) => {
    try {
      const agent = await readAgent(session, node);
      return (agent && judgeAccess(agent, await askForPlan(session, node, agent))) ?? [];
    } catch (thrown) {
      return session.scrub(findingsOf(thrown, node.name));
    }
  });
  return found.flat().map((one) => (isRepairable(one) ? one : notWorking(one)));
}
