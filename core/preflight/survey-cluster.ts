import { isServer } from '../cluster/cluster-file.js';
import { error, type Finding } from '../finding.js';
import type { SurveyedServer } from '../host/surveyed-server.js';
import type { Planning } from '../plan/rounds.js';
import { surveyNodes } from './observables.js';
import { requireMembers } from './sqlite.js';
import { surveyLive } from './survey-live.js';
import { surveyWhole } from './survey-whole.js';
import { leftOut, type Survey, type SurveyRequest } from './survey.js';

/** Chooses the seed, and reports every problem of the cluster that does not depend on a snapshot. */
export function* surveyCluster(request: SurveyRequest): Planning<Survey> {
  const nodes = yield* surveyNodes(request.nodes);
  // A server that does not answer may have etcd.
  if ((request.live ?? request.trustsSeed) && !nodes.silent.some(({ node }) => isServer(node)))
    requireMembers(nodes.servers, request.live);
  const survey = yield* request.live ? surveyLive(request, request.live, nodes) : surveyWhole(request, nodes);
  const agents = nodes.silent
    .filter(({ node }) => !isServer(node))
    .map(({ problem }) =>
      problem.code === 'wrong-role' ? problem : leftOut(problem, 'Restart its service once it is back.'),
    );
  const obstacles = nodes.obstacles.filter(({ node }) => survey.servers.some(({ name }) => name === node));
  const edits = obstacles.filter(({ code }) => code === 'unit-edited');
  const others = obstacles.filter((found) => !edits.includes(found));
  return { ...survey, edits, findings: [...agents, ...others, ...survey.findings, ...listedTwice(nodes.servers)] };
}

/** Surveys these servers as they will be: with this text as their drop-in of recovered settings, and their units enabled. */
export function* surveyAssuming(request: SurveyRequest, dropIns: Record<string, string>): Planning<Survey> {
  const assumed = Object.keys(dropIns);
  const nodes = request.nodes.map((node) =>
    assumed.includes(node.name) ? { ...node, assumedSettings: dropIns[node.name] } : node,
  );
  const survey = yield* surveyCluster({ ...request, nodes });
  return {
    ...survey,
    assumed,
    // The text may hold a secret, and the nodes go into the Plan.
    reached: survey.reached.map((one) => ({ ...one, node: { ...one.node, assumedSettings: undefined } })),
    servers: survey.servers.map((server) =>
      assumed.includes(server.name) ? { ...server, isDisabled: false } : server,
    ),
  };
}

/** Two entries for one machine would have the seed wiped as a peer. */
function listedTwice(servers: SurveyedServer[]): Finding[] {
  return servers.flatMap(({ name, nodeName, peerEndpoint }, index) => {
    const same = servers
      .slice(0, index)
      .find((other) => other.nodeName === nodeName || other.peerEndpoint.host === peerEndpoint.host);
    const remedy = 'List each server once, and give each its own node-name and node-ip.';
    return same
      ? error('same-node', `it has the same node name or address as ${same.name}`, remedy, { node: name })
      : [];
  });
}
