import { rm } from 'node:fs/promises';
import { error, findingsOf, headline, warning, type Finding } from '../../core/finding.js';
import { hasDisrupted } from '../../core/host/journal.js';
import { stagedFile } from '../../core/host/layout.js';
import { isSeen, viewOf, type ReachedNode } from '../../core/host/observation.js';
import { putsFilesBack, seedOf, serversOf, staysDown, undoneBy, type Operation } from '../../core/plan/plan.js';
import { leftPaused } from '../../core/rancher/provisioned.js';
import { leftOpen, leftOut, leftWithFence, removed } from '../../core/run/closing.js';
import type { Ending, RunState } from '../../core/run/state.js';
import { namesOf } from '../../core/text.js';
import { liftCordons } from '../kubernetes/cordons.js';
import { absentAmong } from '../observe/kept.js';
import { observe, type ObservedNodes } from '../observe/observe.js';
import type { Context, OperationContext } from '../session.js';
import { tellHost } from '../steps/claims.js';
import { tidyOverrides } from '../steps/join-address.js';
import { confirmReceipts, type Unconfirmed } from '../steps/receipts.js';
import { untilIdle } from '../steps/settle.js';
import { PATIENCE_MS, poll } from '../waiting.js';

export interface FinishRequest {
  operation: Operation;
  outcome: Ending;
  disrupted: boolean;
  /** Whether it came to the end of the runbook. */
  complete: boolean;
  /** How many steps the runbook has. */
  steps: number;
  /** The step that stages the snapshot, if any. */
  stageStep: string | undefined;
  /** The folders into which its steps were to move data. */
  kept?: RunState['kept'];
  unconfirmed?: Unconfirmed[];
}

export interface Finish {
  findings: Finding[];
  disrupted: boolean;
  /** Whether the operation stays open, with its claims and fences. */
  unfinished: boolean;
  /** Those of the folders that do not exist. */
  absent?: RunState['kept'];
}

/** Tidies up after a run. One that stopped a service and ended part way keeps its fences and claims. */
export async function finish(outer: Context, request: FinishRequest): Promise<Finish> {
  const context = { ...outer, ...request };
  const { operation, complete, kept = [] } = request;
  await rm(context.scratch, { recursive: true, force: true });
  if (!operation.changes) return { findings: [], disrupted: false, unfinished: false };

  const observed = await observeServers(context, complete ? PATIENCE_MS : 0);
  await confirmReceipts(context, observed.reached, request.unconfirmed);
  const absent = await absentAmong(context.session, observed.reached, kept);
  return { ...(await close(context, observed)), absent };
}

async function close(context: Context & FinishRequest, { nodes, reached }: ObservedNodes): Promise<Finish> {
  const { operation, outcome, complete } = context;
  const servers = nodes.filter(isSeen);
  const withFence = reached.filter(({ seen }) => seen.hasFence);
  const paused = reached.filter(({ seen }) => seen.rancher?.paused);
  const holdsAny = servers.some(({ claim }) => claim?.owner === operation.owner);
  // A Reset makes a workflow forget what it has done, and an undo inherits the fences of another.
  const disrupted =
    context.disrupted || hasDisrupted(servers, operation.id) || (!!operation.undo && holdsAny && withFence.length > 0);
  const isOurs = holdsAny || servers.every(({ closed }) => closed?.owner === operation.owner);
  if (!isOurs) return { findings: [], disrupted: context.disrupted, unfinished: false };

  const isAnyStuck = withFence.some(({ node }) => !staysDown(operation).includes(node.name));
  const isClosed = !holdsAny && servers.length > 0;
  if (disrupted && !isClosed && outcome !== 'succeeded' && (!complete || isAnyStuck))
    return { findings: [leftOpen(operation, withFence, paused)], disrupted, unfinished: true };

  // A removed server keeps its fence and its join address.
  const { leaving } = operation.live ?? {};
  const isRemoved = ({ node }: ReachedNode) => !!leaving?.forGood && leaving.name === node.name;
  const staying = reached.filter((one) => !isRemoved(one));
  const tidies = disrupted && !putsFilesBack(operation);
  // An undo that was refused has not closed the operation, which may yet be finished.
  const cordonedBy = complete ? operation.undo?.cordons && operation.undo.operation : operation.live && operation.id;
  const findings = [
    ...(tidies ? await tidyOverrides(context, staying, context.steps).catch(notTidied(context)) : []),
    ...(disrupted ? withFence.map((one) => (isRemoved(one) ? removed(operation, one) : leftWithFence(one))) : []),
    ...(disrupted || operation.undo ? paused.map(({ node, seen }) => leftPaused(node, seen)) : []),
    ...(cordonedBy ? await liftCordons(context.session, reached, cordonedBy) : []),
    ...(complete ? leftOut(operation) : []),
    ...(await release({ ...context, disrupted }, reached)),
  ];
  const unfinished = findings.some(({ code }) => code === 'job-running');
  return { findings: context.session.scrub(findings), disrupted, unfinished };
}

async function observeServers(context: OperationContext, limitMs: number): Promise<ObservedNodes> {
  const { session, operation } = context;
  let observed: ObservedNodes = { nodes: [], reached: [], silent: [] };
  await poll(context, Date.now() + limitMs, async () => {
    observed = await observe(session, serversOf(operation), operation.id);
    return observed.silent.map(({ problem }) => problem);
  });
  return observed;
}

const notTidied = (context: Context) => (thrown: unknown) => {
  if (context.attempt < 3) throw thrown;
  const message =
    "requorum's join settings could not be removed. They hold the token, and cancel the seed's join address";
  const remedy =
    'The cluster serves. "requorum doctor" names the files: give each server a working "server" and "token", and delete them.';
  const evidence = findingsOf(thrown).map(headline);
  return [error('not-tidied', message, remedy, { evidence })];
};

/** Closes the operation on each server that it holds. Returns a finding for each that keeps its claim. */
async function release(context: Context & FinishRequest, reached: ReachedNode[]): Promise<Finding[]> {
  const { operation, outcome, disrupted, stageStep } = context;
  const seed = reached.find(({ node }) => node.name === seedOf(operation).name);
  const members = namesOf(viewOf(seed?.seen)?.members ?? []);
  const results = serversOf(operation).map(async (node) => {
    try {
      const vars = {
        outcome,
        members: members.join(' '),
        staged: [operation.id, ...undoneBy(operation.undo)].map((id) => stagedFile(node.dataDir, id)),
        forget: (!disrupted && outcome !== 'succeeded' && stageStep) || '',
      };
      // A job may have started in the very moment of an abort.
      while ((await tellHost(context, node, 'release', vars)).answer === 'running') {
        const left = await untilIdle(context, [node], PATIENCE_MS);
        if (left.length) return left;
      }
      return [];
    } catch (thrown) {
      if (context.attempt < 3 && reached.some((one) => one.node.name === node.name)) throw thrown;
      const remedy = 'Nothing. Once it is back, the next run takes that claim over.';
      const evidence = findingsOf(thrown).map(({ message }) => message);
      return warning('claim-left', "the run's claim (its lock on this server) could not be released", remedy, {
        node: node.name,
        evidence,
      });
    }
  });
  return (await Promise.all(results)).flat();
}
