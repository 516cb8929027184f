// On nodes that Rancher provisioned, every runbook gets the steps that pause Rancher's agent and hand the nodes back.
import type { Draft } from '../actions/action.js';
import { handBack, pauseRancher, restartPods } from '../actions/list.js';
import { isServer } from '../cluster/cluster-file.js';
import { does } from '../effects.js';
import { isError, warning, type Finding } from '../finding.js';
import { needsUndo } from '../host/journal.js';
import type { ReachedNode } from '../host/observation.js';
import { AGENT_UNIT } from '../host/rancher.js';
import type { PlannedNode } from '../plan/plan.js';
import { observable, type Planning } from '../plan/rounds.js';
import { initNodeFirst, PAUSE_CLUSTER, provisionedByRancher } from '../rancher/provisioned.js';
import { declaredFor, willRun, type RunbookStep } from '../runbook/bind.js';
import { inWords, namesOf } from '../text.js';

/** For each of these nodes whose plan is part of a restore by Rancher, a finding. */
export const findRanchersRestore = observable<ReachedNode[], Finding[]>("Rancher's plans");

interface Surrounded {
  steps: RunbookStep[];
  findings: Finding[];
  costs: string[];
}

const AT_ONCE = 20;

/** To start a stopped service is no more than Rancher would do itself. */
const disturbs = (step: RunbookStep) => !step.skip && needsUndo(step) && (!!step.nodes || does('removes-member')(step));

export function* aroundRancher(
  steps: RunbookStep[],
  nodes: PlannedNode[],
  draft: Pick<Draft, 'cluster' | 'survey' | 'choices'>,
): Planning<Surrounded> {
  const { survey, choices } = draft;
  const provisioned = survey.reached.filter(({ seen }) => seen.rancher).sort((a, b) => initNodeFirst(a.seen, b.seen));
  const at = steps.findIndex(disturbs);
  // An undo that only frees the cluster leaves a restore half done, and another is to follow.
  const staysHalfDone = choices.undo?.onlyFree && survey.servers.some(({ hasFence }) => hasFence);
  const finishes = choices.undo ? !staysHalfDone : willRun(steps).some(does('starts'));
  const held = at >= 0 ? provisioned : provisioned.filter(({ seen }) => finishes && seen.rancher?.paused);
  if (!held.length) return { steps, findings: [], costs: [] };

  const [servers, agents] = [held.filter(({ node }) => isServer(node)), held.filter(({ node }) => !isServer(node))];
  const added = (name: string, id: string, on: ReachedNode[], parallel: number): RunbookStep[] => {
    if (steps.some((step) => step.id === id)) return added(name, `${id}.own`, on, parallel);
    const own = on.flatMap(({ node }) => nodes.filter((one) => one.name === node.name));
    return own.length ? [{ id, at: '', ...declaredFor(name, {}), named: [], nodes: own, expect: [], parallel }] : [];
  };
  // Rancher gives the others new plans only once the init node has applied its own.
  const after = [
    ...added(handBack.name, 'hand-back', servers, 1),
    ...added(handBack.name, 'hand-back-agents', agents, AT_ONCE),
  ];
  if (at < 0) return { steps: [...steps, ...after], findings: [], costs: [] };

  const pause = added(pauseRancher.name, 'pause-rancher', [...servers, ...agents], AT_ONCE);
  const restores = willRun(steps).some(does('resets', 'undoes'));
  const seen = held.map((one) => one.seen);
  const pending = (yield* findRanchersRestore(servers)).map(({ message, remedy, node, evidence }) =>
    warning('rancher-would-undo', message, `The run waits before it hands the node back. ${remedy}`, {
      node,
      evidence,
    }),
  );
  const leavesPods = agents.length > 0 && steps.some(({ uses, skip }) => uses === restartPods.name && skip);
  return {
    steps: [...steps.slice(0, at), ...pause, ...steps.slice(at), ...after],
    findings: [
      ...provisionedByRancher(seen, restores).map((found) => (choices.undo ? asAccepted(found) : found)),
      ...pending,
      ...beyondReach(draft, servers),
    ],
    costs: [
      `Rancher cannot manage ${inWords(namesOf(seen), 6)} until the run hands them back. Its agent may then restart their services.`,
      ...(leavesPods
        ? [
            "Pods on agents run on with what they have cached. Rancher's own restore ends them; --set restartPods=true does so here.",
          ]
        : []),
    ],
  };
}

/** What an undo reverses was accepted, and Rancher has no undo to prefer. */
const asAccepted = ({ message, node, evidence }: Finding) =>
  warning('rancher-provisioned', message, PAUSE_CLUSTER, { node, evidence });

function beyondReach({ cluster, survey }: Pick<Draft, 'cluster' | 'survey'>, servers: ReachedNode[]): Finding[] {
  // A server that refuses the run by its silence is not left out.
  const refusing = survey.findings.filter(isError).map(({ node }) => node);
  const unseen = cluster.nodes.filter(
    ({ name }) => !refusing.includes(name) && !survey.reached.some(({ node }) => node.name === name),
  );
  const lacksInit = servers.length > 0 && !servers.some(({ seen }) => seen.rancher?.isInit);
  return unseen.map((node) => {
    const remedy = isServer(node)
      ? `If it is gone for good, delete its Machine in Rancher afterwards.${lacksInit ? ' It may be the init node, to which Rancher points the others until then.' : ''}`
      : 'It has no etcd data, so the servers are safe from it. Once it is back, "requorum doctor" says whether an earlier run has left it paused.';
    const message = `it takes no part, so its ${AGENT_UNIT} is neither paused nor handed back`;
    return warning('rancher-not-paused', message, remedy, { node: node.name });
  });
}
