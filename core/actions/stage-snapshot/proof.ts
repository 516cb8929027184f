import { isServer } from '../../cluster/cluster-file.js';
import { authorityOf } from '../../cluster/identity.js';
import { nodeOfMember } from '../../cluster/members.js';
import { isError, warning, type Finding } from '../../finding.js';
import { datastoreNameOf, datastoreOf } from '../../host/datastore.js';
import { nodeNamesOf, type ReachedNode, type SearchedSource, type Source } from '../../host/observation.js';
import { observable, orFindings, type Planning } from '../../plan/rounds.js';
import { agentTokenProblems, agentTokensOf } from '../../preflight/agent-token.js';
import { tooLittleDisk } from '../../preflight/servers.js';
import * as fit from '../../preflight/snapshot-fit.js';
import { otherDatastore } from '../../preflight/sqlite.js';
import { reachedServers } from '../../preflight/survey.js';
import { withInstallLine } from '../../rebuild/new-servers.js';
import { commandsToBringBack } from '../../run/bring-back.js';
import type { Chosen, NotChosen, OpenedSnapshot } from '../../snapshots/chosen.js';
import { describeProven, type Content } from '../../snapshots/content.js';
import {
  describePlace,
  parseSnapshotQuery,
  type Found,
  type SnapshotCopy,
  type SnapshotQuery,
} from '../../snapshots/copies.js';
import { namesOf } from '../../text.js';
import type { Draft, StepPlan } from '../action.js';

export const findCopies = observable<SearchedSource & { query: SnapshotQuery }, Found>('snapshot copies');
export const openCopy = observable<Source & { copy: SnapshotCopy }, OpenedSnapshot>('snapshot content');
export const readClusterIds = observable<ReachedNode[], (string | undefined)[]>('cluster ids');

/** Tries the copies in turn. `problems` are errors if none opens, and else warnings of those that were passed over. */
export function* firstSound<Opened extends object>(
  copies: SnapshotCopy[],
  open: (copy: SnapshotCopy) => Planning<Opened>,
) {
  const failures: Finding[] = [];
  for (const copy of copies) {
    const opened = yield* orFindings(open(copy));
    if (!('findings' in opened)) {
      const remedy = `The copy at ${describePlace(copy.place)} is intact, and is used instead.`;
      return {
        sound: { copy, opened },
        problems: failures.map(({ message }) => warning('copy-unusable', message, remedy)),
      };
    }
    // The fault is in what was asked, so no other copy would do better.
    if (opened.findings.some(({ code }) => code === 'invalid-input')) return { problems: opened.findings };
    failures.push(...opened.findings);
  }
  return { problems: failures };
}

/** With `byToken`, a time means a snapshot of the token's cluster, whatever cluster the servers are. */
export function* chooseSnapshot(
  { cluster, survey, now }: Draft,
  reference: string,
  { byToken = false } = {},
): Planning<Chosen | NotChosen> {
  const isSeed = ({ node }: ReachedNode) => Number(node.name === survey.seed);
  const servers = reachedServers(survey).sort((a, b) => isSeed(b) - isSeed(a));
  const query = parseSnapshotQuery(reference, namesOf(cluster.nodes), now);
  // The survey reports each silent server. With no server at all, the bucket's settings are not known either.
  const silent = servers.length ? [] : survey.findings.filter(isError);
  const { copies, others, findings, byTime } = yield* findCopies({ cluster, servers, silent, query, byToken });

  const { sound, problems } = yield* firstSound(copies, (copy) => openCopy({ cluster, servers, copy }));
  if (sound) return { ...sound, byTime, findings: [...findings, ...problems] };
  // An older snapshot never takes its place unasked: how much to lose is the operator's choice.
  const offer = others.length ? ` Others: ${others.join(', ')}.` : '';
  return { findings: [...findings, ...problems.map((found) => ({ ...found, remedy: found.remedy + offer }))] };
}

/** Finds the snapshot, and proves that these servers can restore it. */
export function* proveSnapshot(draft: Draft, reference: string): Planning<StepPlan & { lastWrite?: number }> {
  const { cluster, survey, choices } = draft;
  const chosen = choices.chosen ?? (yield* chooseSnapshot(draft, reference));
  if (!chosen.opened) return { findings: chosen.findings };
  const { copy, opened, byTime } = chosen;
  const { content, token, files = {}, problems, lastWrite } = opened;
  const mismatch = otherDatastore(copy.name, datastoreNameOf(content), survey.servers, !!choices.newServers);
  if (mismatch.length) return { findings: [...chosen.findings, ...mismatch] };
  const { bytes, kubernetesVersions, alarms, storedNodes } = content;
  const agents = survey.reached
    .filter(({ node }) => !isServer(node))
    .map(({ node, install }) => ({ name: node.name, token: install.join.token }));
  const refusedAgents = fit.strandedAgents(agents, files);
  // If no token opens the snapshot, the run is refused anyway. On new servers it is meant to be another cluster's.
  const isNew = choices.newServers?.isSameCluster === false;
  const origin = files.ServerCA && !isNew ? yield* originProblems(draft, copy, content, files.ServerCA, byTime) : [];
  const replaced = origin.filter(({ code }) => code === 'authority-replaced').map(({ message }) => `${message}.`);
  const commands = replaced.length
    ? []
    : commandsToBringBack(opened.deletedSince ?? [], cluster.name, describePlace(copy.place));
  const milder = commands.length
    ? [`To get back only what was deleted, with no outage and no loss: ${commands.join(' && ')}`]
    : [];
  return {
    lastWrite,
    choices: {
      datastore: content.datastore,
      snapshot: { ...describeProven(copy, content), alarms },
      token,
      storedNodes,
      changesSince: isNew ? [] : [...replaced, ...opened.changesSince, ...milder],
    },
    // Such an agent runs on with the certificates that it has, but would not start again.
    leaveOut: { nodes: refusedAgents, why: 'their token would be refused' },
    findings: [
      ...chosen.findings,
      ...problems,
      ...origin,
      ...fit.newerThanServers(kubernetesVersions, survey.servers),
      ...fit.contentProblems(copy.name, content, survey.servers),
      ...fit.expiredAuthorities(copy.name, files, draft.now),
      ...(chosen.givesAgentToken ? [] : agentTokenProblems(copy.name, files.PasswdFile, agentTokensOf(survey))),
      ...(refusedAgents.length ? [fit.wrongAgentToken(refusedAgents)] : []),
      ...tooLittleDisk(survey.servers, survey.seed, bytes, datastoreOf(content)),
    ].map(withInstallLine(chosen.release)),
  };
}

/** Checks that the snapshot was taken from this cluster. */
function* originProblems(
  { cluster, survey }: Draft,
  { name, place }: SnapshotCopy,
  { clusterId = '', nodes, hasRancherAgent }: Content,
  serverCa: string,
  byTime: Found['byTime'],
): Planning<Finding[]> {
  const servers = reachedServers(survey);
  const hasSameCa = servers.some(({ install }) => authorityOf(install.serverCa) === authorityOf(serverCa));
  const isOurs = hasSameCa || (byTime?.ids ?? (yield* readClusterIds(servers))).includes(clusterId);
  if (byTime && !isOurs) return [fit.fromAnotherCluster(name, describePlace(place))];

  const members = survey.servers.flatMap(({ liveMembers, storedMembers }) => liveMembers ?? storedMembers ?? []);
  const sharesNodes = nodeNamesOf(servers).some((node) => nodes.includes(node));
  const allAnswer = cluster.nodes.filter(isServer).length === servers.length;
  const mayBeMember = !members.length || members.some((one) => name.includes(`-${nodeOfMember(one)}-`) || !one.name);
  const wasRotated = isOurs && servers.some(({ install }) => install.serverCa);
  return [
    ...(hasSameCa ? [] : [fit.otherAuthority(name, wasRotated, nodes)]),
    // A member that is off may have taken it.
    ...(byTime?.twin && (allAnswer || !sharesNodes || !mayBeMember) ? [byTime.twin] : []),
    ...(hasRancherAgent && !(isOurs && (sharesNodes || !nodes.length)) ? [fit.rancherAgentMoves(name)] : []),
  ];
}
