// Whether the plan that Rancher has for a node would undo what requorum has done there.
import { z } from 'zod';
import { parseEndpoint } from '../cluster/network.js';
import { parseJson } from '../expected-errors.js';
import { error, type Finding } from '../finding.js';
import { AGENT_UNIT, ranchersSettings } from '../host/rancher.js';

const text = z.string().catch('');
const nodePlan = z.object({
  files: z.array(z.object({ path: text, content: text })).nullish(),
  instructions: z.array(z.object({ name: text, args: z.array(z.string()).nullish() })).nullish(),
});

/** It holds the cluster's tokens. */
export type NodePlan = z.infer<typeof nodePlan>;

export const parseNodePlan = (json: string) => nodePlan.safeParse(parseJson(json)).data;

/** The agent keeps a copy of each plan as it begins to apply it. */
export const parseAppliedPlan = (json: string) => z.object({ Plan: nodePlan }).safeParse(parseJson(json)).data?.Plan;

/**
 * A restore by Rancher first gives each node a plan that kills the service and deletes its credentials, and then gives
 * one a plan that resets etcd. Neither goes through systemd, so no fence holds them off.
 * See https://github.com/rancher/rancher/blob/main/pkg/capr/planner/etcdrestore.go
 */
export function ownRestore(node: string, { instructions }: NodePlan): Finding[] {
  const names = (instructions ?? [])
    .filter(({ args }) => args?.some((word) => word === '--cluster-reset' || word.includes('-killall.sh')))
    .map(({ name }) => `instruction ${name}`);
  if (!names.length) return [];
  const message = `Rancher's plan for it is part of an unfinished restore by Rancher, which ${AGENT_UNIT} would take up again`;
  const remedy =
    'In the management cluster, remove spec.rkeConfig.etcdSnapshotRestore from the provisioning Cluster, and unset spec.paused on the CAPI Cluster. Rancher then writes an ordinary plan.';
  return [error('rancher-would-undo', message, remedy, { node, evidence: names })];
}

/** With another value for one of these, the service no longer opens or finds its data. */
const BOUND_TO_DATA = ['token', 'agent-token', 'data-dir'];

/** `present` is Rancher's drop-in as the node has it now, and `servers` the names and addresses of the cluster's. */
export function wrongSettings(
  node: string,
  { files }: NodePlan,
  present: { path: string; text: string },
  servers: string[],
): Finding[] {
  const file = files?.find(({ path }) => path === present.path);
  if (!file) return [];
  const now = ranchersSettings(present.path, present.text);
  const next = ranchersSettings(file.path, Buffer.from(file.content, 'base64').toString());
  const changes = (key: string) => next.get(key) !== now.get(key);
  const joins = changes('server') ? parseEndpoint(next.get('server') ?? '')?.host : undefined;
  const evidence = [
    ...(joins && !servers.includes(joins) ? [`server would be ${joins}, which is no server of this cluster`] : []),
    ...BOUND_TO_DATA.filter(changes).map((key) => `${key} would change`),
  ];
  if (!evidence.length) return [];
  const message = `Rancher's plan for it would put settings into ${present.path} that do not fit the cluster`;
  const remedy =
    'In Rancher, delete the Machines of servers that are gone, and take back any change of those settings. Unset spec.paused on the CAPI Cluster, so that it writes a new plan.';
  return [error('rancher-would-undo', message, remedy, { node, evidence })];
}
