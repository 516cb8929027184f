// One operator's Temporal on the model's hosts. Plans, needs, checks and advice are the product's; the walk is a sketch
// of the workflow and the wrapper.
import { subjectsOf } from '../../../core/actions/action.js';
import { actionNamed, needsOf } from '../../../core/actions/index.js';
import { passes } from '../../../core/conditions/condition.js';
import { CONDITIONS, evaluate } from '../../../core/conditions/index.js';
import { does } from '../../../core/effects.js';
import { error, Fault } from '../../../core/finding.js';
import { hasDisrupted } from '../../../core/host/journal.js';
import { seedOf, serversOf, staysDown, undoneBy, wantedBy } from '../../../core/plan/plan.js';
import { planRun } from '../../../core/planner/planner.js';
import { reopen } from '../../../core/planner/reopen.js';
import { answeringFenced } from '../../../core/preflight/reachability.js';
import { callsForAdvice } from '../../../core/run/advice.js';
import { inputsOf } from '../../../core/run/request.js';
import { CALLS, SCRIPTS } from './actions.js';
import type { Host, Hosts } from './hosts.js';
import { dateOf, Observations, runbookNamed } from './observations.js';

/** Thrown between two steps: the worker is gone and the run stays open, or a person aborts it. */
export class Interruption {
  constructor(readonly state: 'running' | 'aborted') {}
}

interface Events {
  /** Before each step and each check. */
  step(): void;
  approved(plan): void;
}

const problem = (code, node: string) => error(code, code, 'Mend that.', { node });

export class Runs {
  readonly observations: Observations;
  readonly runs = new Map();

  constructor(
    private readonly hosts: Hosts,
    private readonly events: Events,
  ) {
    this.observations = new Observations(hosts, this);
  }

  standing(id: string) {
    const run = this.runs.get(id);
    return !run ? 'unknown' : run.isAsking ? 'ended' : ({ running: 'open', blocked: 'waiting' }[run.state] ?? 'ended');
  }

  /** Runs a command as the product prints it, and gives the run as it stands afterwards. */
  type(command: string) {
    const [, verb, ...words] = command.split(' ');
    const inputs = Object.fromEntries(words.filter((word) => word.includes('=')).map((word) => word.split('=')));
    const takeOver = words.includes('--take-over');
    if (verb === 'watch') return this.walk(this.runs.get(words[0]));
    if (verb === 'run') return this.start(words[0], inputs, takeOver);
    const former = this.runs.get(words[0]);
    const isOpen = former && ['running', 'blocked'].includes(former.state);
    if (isOpen && !takeOver && !Object.keys(inputs).length) return this.walk(former);
    const request = {
      cluster: 'prod',
      inputs,
      takeOver,
      replaces: isOpen ? former.id : undefined,
      operation: former?.plan?.operation.id,
    };
    return this.begin((id) => reopen(this.observations.cluster, request, id), true);
  }

  private start(name: string, typed: object, takeOver: boolean) {
    const { hosts } = this;
    if (name === 'save-snapshot') {
      const [on] = [...hosts.serving.keys()].filter(({ answers, isFull }) => answers && !isFull);
      if (on) hosts.snapshots.push({ time: ++hosts.time, writes: on.database!.writes, on });
      return { state: on ? 'succeeded' : 'failed', findings: [] };
    }
    const [{ cluster }, runbook] = [this.observations, runbookNamed(name)];
    const inputs = inputsOf({ cluster: 'prod', inputs: typed, takeOver });
    return this.begin(function* (owner) {
      const operation = `op-${String(hosts.time).padStart(6, '0')}`;
      const plan = yield* planRun({ cluster, runbook, inputs, operation, owner }, Date.parse(dateOf(hosts.time)));
      return { plan, follows: [], isNew: true };
    });
  }

  private begin(planning, resumes = false) {
    const run = {
      id: `run-${++this.hosts.time}`,
      state: 'running',
      at: 0,
      findings: [],
      advice: undefined,
      plan: undefined,
      resumes,
    };
    this.runs.set(run.id, run);
    try {
      const { plan, follows, isNew, frozen } = this.observations.decide(planning(run.id));
      run.plan = plan;
      if (isNew) this.events.approved(plan);
      this.claim(run, follows, frozen ?? plan);
    } catch (thrown) {
      if (thrown instanceof Interruption) return this.end(run, 'aborted', []);
      if (!(thrown instanceof Fault)) throw thrown;
      return this.end(run, 'refused', thrown.findings);
    }
    return this.walk(run);
  }

  private claim({ id: run, plan: { operation } }, follows: string[], plan) {
    for (const host of this.hostsOf(serversOf(operation))) {
      this.events.step();
      const { claim, operations } = host;
      const isFree =
        !claim ||
        undoneBy(operation.undo).includes(claim.operation) ||
        [...follows, ...operation.staleOwners].includes(claim.owner);
      if (!host.answers || host.isFull || !isFree)
        throw new Fault(
          problem(!host.answers ? 'unreachable' : host.isFull ? 'disk-full' : 'cluster-claimed', host.name),
        );
      if (claim && claim.operation !== operation.id)
        operations.get(claim.operation).closed = { outcome: 'superseded', owner: claim.owner, members: [] };
      for (const undone of undoneBy(operation.undo).filter((id) => operations.has(id)))
        operations.get(undone).closed = { outcome: 'undone', owner: run, members: [] };
      const { runs = [], ...record } = operations.get(operation.id) ?? { plan, format: 1, receipts: {} };
      operations.set(operation.id, { ...record, runs: [...runs, run], closed: undefined });
      host.claim = { operation: operation.id, owner: run, holder: run, run };
      if (this.runs.has(claim?.run)) this.runs.get(claim.run).state = 'aborted';
    }
  }

  private walk(run) {
    const { operation, batches } = run.plan;
    Object.assign(run, { state: 'running', findings: [], advice: undefined });
    for (; run.at < batches.length; run.at++) {
      const batch = batches[run.at];
      if (batch.skip) continue;
      try {
        const acts = !does('only-checks', 'asks-approval')(batch);
        const failed = (acts ? batch.nodes : []).flatMap((name) =>
          this.perform(operation, batch, this.hosts.named(name)),
        );
        const findings = failed.length ? failed : this.check(operation, batch);
        if (findings.some(({ code }) => code === 'locked-out')) return this.end(run, 'failed', findings);
        if (findings.length) return Object.assign(run, { findings, advice: this.adviceFor(run), state: 'blocked' });
      } catch (thrown) {
        if (!(thrown instanceof Interruption)) throw thrown;
        return thrown.state === 'aborted' ? this.end(run, 'aborted', []) : run;
      }
    }
    return this.end(run, 'succeeded', []);
  }

  private perform(operation, batch, host: Host) {
    this.events.step();
    const { hosts } = this;
    if (!host.answers) return [problem('unreachable', host.name)];
    if (host.claim?.owner !== operation.owner) return [problem('locked-out', host.name)];
    const { receipts } = host.operations.get(operation.id);
    const has = (receipt) => receipts[batch.step]?.includes(receipt);
    if (has('verified') || (has('done') && actionNamed(batch.action).repeats !== 'always')) return [];

    const node = operation.nodes.find(({ name }) => name === host.name);
    const exempt = (one: Host) => (one === host && has('done')) || this.isVerified(one, operation, batch);
    const needs = needsOf(batch, operation)
      .filter(({ fact }) => fact !== 'approval: given')
      .map((need) => ({
        condition: need.fact,
        nodes: this.hostsOf(subjectsOf(need, [node], operation.nodes))
          .filter((one) => !exempt(one))
          .map(({ name }) => name),
      }));
    const unmet = this.unmet(operation, batch, needs, 'needs-unmet');
    if (unmet.length) return unmet;

    const step = { hosts, host, seed: hosts.named(seedOf(operation).name), operation, batch };
    if (CALLS[batch.action]) {
      const refusal = hosts.serving.has(step.seed) ? CALLS[batch.action](step) : 'etcd-refused';
      return refusal ? [problem(refusal, host.name)] : [];
    }
    if (host.isFull) return [problem('step-failed', host.name)];
    host.journal.push({ operation: operation.id, step: batch.step, action: batch.action });
    SCRIPTS[batch.action](step);
    receipts[batch.step] = ['begun', 'done'];
    return [];
  }

  private check(operation, batch) {
    const { hosts } = this;
    hosts.wait();
    this.events.step();
    hosts.wait();
    hosts.wait();
    const servers = this.hostsOf(serversOf(operation));
    const lost = servers.find(({ answers, claim }) => answers && claim?.owner !== operation.owner);
    if (lost) return [problem('locked-out', lost.name)];
    const subjects = batch.nodes.length ? batch.nodes.map(hosts.named) : servers;
    const settled = batch.conclusive ? [] : subjects.filter((host) => this.isVerified(host, operation, batch));
    if (settled.length === subjects.length) return [];

    const seed = hosts.named(seedOf(operation).name);
    if (batch.planned?.writesMarker && seed.answers && hosts.serving.has(seed))
      hosts.commit(seed, { marker: wantedBy(operation, batch.reset).marker });
    const checks = batch.checks.map(({ condition, nodes }) => ({
      condition,
      nodes: nodes.filter((name) => condition === 'data: marked' || !settled.includes(hosts.named(name))),
    }));
    const unmet = this.unmet(operation, batch, checks, 'check-failed');
    if (unmet.length) return unmet;
    const stuck = subjects.filter(({ answers, isFull }) => !answers || isFull);
    for (const { operations } of subjects.filter((host) => !stuck.includes(host))) {
      const { receipts } = operations.get(operation.id);
      receipts[batch.step] = [...(receipts[batch.step] ?? []), 'verified'];
    }
    return stuck.map(({ name, answers }) => problem(answers ? 'script-failed' : 'unreachable', name));
  }

  /** What only a probe can show holds here wherever the host answers, and for the API, wherever it also serves. */
  private unmet(operation, batch, expectations, code: string) {
    const { reached, silent } = this.observations.observe(operation.nodes, operation.id);
    const nodes = [
      ...reached.map(({ seen }) => seen),
      ...silent.map(({ node, problem }) => ({ name: node.name, problem })),
    ];
    const results = evaluate({ wanted: wantedBy(operation, batch.reset), nodes, probes: {} }, expectations);
    const holds = (result, host = this.hosts.named(result.node)) =>
      CONDITIONS[result.condition].probe
        ? host.answers && (result.condition !== 'api: serving' || this.hosts.serving.has(host))
        : passes(result);
    return [
      ...this.observations.decide(answeringFenced(reached, operation.fenced)),
      ...results
        .filter((result) => !holds(result))
        .map(({ node, condition }) => error(code, condition, 'Mend that.', { node })),
    ];
  }

  private end(run, state: string, findings) {
    const { operation } = run.plan ?? {};
    const held = operation
      ? this.hostsOf(serversOf(operation)).filter(({ answers, claim }) => answers && claim?.owner === run.id)
      : [];
    const servers = this.observations.observe(operation?.nodes ?? []).reached.map(({ seen }) => seen);
    const isStuck = held.some(({ hasFence, name }) => hasFence && !staysDown(operation).includes(name));
    run.unfinished =
      state !== 'succeeded' &&
      held.length > 0 &&
      (hasDisrupted(servers, operation.id) || (!!operation.undo && isStuck));
    for (const host of run.unfinished ? [] : held.filter(({ isFull }) => !isFull)) {
      const members = state === 'succeeded' ? this.hosts.named(seedOf(operation).name).database?.members : [];
      host.operations.get(operation.id).closed = {
        outcome: state,
        owner: run.id,
        members: members?.map(({ name }) => name) ?? [],
      };
      host.claim = undefined;
    }
    const leavesWork =
      state === 'succeeded' && (operation.fenced.length || operation.undo?.harmless || operation.live?.absent);
    const advice =
      run.unfinished || leavesWork || callsForAdvice(findings) || (!operation && run.resumes)
        ? this.adviceFor(run)
        : undefined;
    return Object.assign(run, { state, findings, advice });
  }

  private adviceFor(run) {
    run.isAsking = true;
    this.hosts.wait();
    const advice = this.observations.advice(run.id);
    run.isAsking = false;
    return advice;
  }

  private hostsOf = (nodes): Host[] => nodes.map(({ name }) => this.hosts.named(name));

  private isVerified = (host: Host, { id }, { step }) =>
    host.answers && !!host.operations.get(id)?.receipts[step]?.includes('verified');
}
