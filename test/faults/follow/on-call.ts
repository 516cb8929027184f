// The person on call. They type what the product prints, and mend only what its errors name.
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { Operator } from '../../support/operator.js';
import { embeddedService } from '../support/service.js';
import type { Judge } from './judge.js';
import { Mishaps } from './mishaps.js';
import type { Scene } from './scene.js';
import { oneOf, type Strike } from './seeds.js';
import { Striker } from './striker.js';

const MAX_COMMANDS = 5;
const MAX_APPROVALS = 5;
/** How long a person goes on asking the doctor, while it has no command for them. */
const ASKING_MS = 90_000;

type Command = ReturnType<Operator['start']>;

export function newOperator() {
  const operator = new Operator();
  onTestFinished(() => operator.stop(), 120_000);
  return operator;
}

const errorsOf = (said) =>
  [...(said?.findings ?? []), ...(said?.advice?.findings ?? [])].filter(({ severity }) => severity === 'error');

/** A blocked run for which the adviser has no command prints "Fix the cause, then resume". */
export function saysMendFirst(said) {
  const { recommended, afterwards } = { ...said.advice, ...said };
  return afterwards ? afterwards.once === 'mended' : said.state === 'blocked' && !!said.advice && !recommended;
}

export class OnCall {
  /** The commands that were typed on advice. Approvals and `doctor` are not among them. */
  readonly advised: string[] = [];
  readonly struck: string[] = [];
  /** All that was printed for people. */
  transcript = '';
  /** Whether the operation that they began with has succeeded. */
  finished = false;
  private operation?: string;
  private readonly mishaps: Mishaps;
  private readonly striker: Striker;
  private current?: Command;
  /** The laptops that a second operator has found asleep, and the ends of their commands. */
  private readonly asleep: (() => void)[] = [];
  private readonly rivals: Promise<unknown>[] = [];

  constructor(
    private operator: Operator,
    private readonly scene: Scene,
    private readonly judge: Judge,
    strikes: Strike[],
    private readonly tell: (line: string) => void,
  ) {
    scene.equip?.(operator);
    this.mishaps = new Mishaps(scene.servers, tell);
    this.striker = new Striker([...strikes], (strike, step) => this.inject(strike, step));
    onTestFinished(() => {
      this.mishaps.stop();
      this.current?.child.kill();
    });
  }

  /** Types the command, and then follows the advice until all is well. Throws if that breaks a rule. */
  async seeThrough(first: string) {
    let said = await this.type(first);
    const typed = new Map<string, number>();
    let [count, askingSince] = [0, Date.now()];
    for (;;) {
      if (!said?.next) {
        await this.mishaps.mendAsTold(errorsOf(said));
        said = await this.ask();
      }
      const errors = errorsOf(said);
      const { next } = { ...said.advice, ...said };
      if (await this.mishaps.mendAsTold(errors)) [said, askingSince] = [undefined, Date.now()];
      else if (next && !saysMendFirst(said)) {
        if (typed.get(next) === this.mishaps.changes) throw new Error(`The advice is repeated: ${next}`);
        if (++count > MAX_COMMANDS) throw new Error(`It takes more than ${MAX_COMMANDS} commands`);
        await this.mishaps.switchOff(/fenced=(\S*)/.exec(next)?.[1].split(',') ?? []);
        typed.set(next, this.mishaps.changes);
        this.advised.push(next);
        [said, askingSince] = [await this.type(next), Date.now()];
      } else if (said.verdict && !errors.length) {
        if (!(await this.somethingElseHappens())) return;
        [said, count, askingSince] = [undefined, 0, Date.now()];
      } else {
        const isAllOff = !this.scene.servers.some(({ isOn }) => isOn);
        const isTired = Date.now() - askingSince > ASKING_MS;
        if (isAllOff && (await this.mishaps.bringOneBack())) askingSince = Date.now();
        else if (isTired) throw new Error('The advice leads nowhere');
        said = await sleep(3000);
      }
    }
  }

  /** Types a command, and the approvals that it asks for. Gives its last document, unless another has taken over. */
  async type(command: string) {
    for (let approvals = 0; approvals <= MAX_APPROVALS; approvals++) {
      const result = await this.start(command);
      if (result?.json?.state !== 'awaiting-approval') return result?.json;
      const { operation, findings, next } = result.json;
      const isAdvised = operation !== this.operation && this.advised.length > 0;
      await this.judge.approve({ operation, text: result.stderr, isAdvised }, this.scene.servers);
      this.scene.beforeApproval?.(findings);
      command = next;
      // Both operators' runs are then going at once.
      this.wakeRivals();
    }
    throw new Error('It keeps asking for approval');
  }

  private async start(command: string) {
    const { operator } = this;
    const [program, ...words] = command.split(' ');
    if (program !== 'requorum' || command.includes("'")) throw new Error(`This cannot be typed: ${command}`);
    this.tell(`$ ${command}`);
    const started = (this.current = operator.start(...words, '--json'));
    let hasEnded = false;
    const done = started.done.then((result) => ((hasEnded = true), this.note(command, result)));
    const runId = () => /^Run (\S+)$/m.exec(started.printed.stderr)?.[1] ?? (isNewRun(words) ? undefined : words[1]);
    await this.striker.watch(operator, runId, () => hasEnded || operator !== this.operator);
    if (operator === this.operator) return done;
    this.rivals.push(done);
  }

  private note(command: string, result: Awaited<Command['done']>) {
    const { json, code, stderr } = result;
    const errors = errorsOf(json).map(({ code, node }) => (node ? `${code}(${node})` : code));
    const step = json?.steps?.find(({ state }) => state === 'failed');
    const outcome = json?.state ?? json?.verdict?.summary ?? `exit ${code}`;
    this.tell(`  ${outcome}${step ? ` at ${step.id}` : ''} ${[...new Set(errors)].join(' ')}`);
    this.transcript += `$ ${command}\n${stderr}${JSON.stringify([errorsOf(json), json?.next], null, 1)}\n`;
    if (!this.advised.length || json?.resumes) this.operation ??= json?.operation ?? undefined;
    this.finished ||= json?.state === 'succeeded' && json.operation === this.operation;
    return result;
  }

  private async ask() {
    const command = `doctor -c ${this.scene.cluster}`;
    this.tell(`$ requorum ${command}`);
    const { json, text } = this.note(command, await this.operator.cli(...command.split(' '), '--json'));
    if (!json?.verdict) throw new Error(`The doctor has no verdict: ${text}`);
    return json;
  }

  /** What is still to come once all is well. Each begins an incident of its own. */
  private async somethingElseHappens() {
    this.wakeRivals();
    if ((await Promise.all(this.rivals.splice(0))).length) return true;
    return (await this.striker.strikeAnyway()) || this.mishaps.bringOneBack();
  }

  private async inject({ fault, whom, isAimed, isSevere }: Strike, step?: { id: string; nodes: string[] }) {
    const on = this.scene.servers.filter(({ isOn }) => isOn);
    const inStep = on.filter(({ name }) => isAimed && step?.nodes.includes(name));
    const host = oneOf(inStep.length ? inStep : on, whom);
    const part = ({ 'a killed worker': 'worker', 'a killed Temporal': 'temporal' } as const)[fault];
    const isHosts = !part && fault !== 'a second operator';
    if (isHosts && !host) await this.mishaps.bringOneBack();
    if (isHosts && !host) return this.inject({ fault, whom, isAimed, isSevere, when: 0 }, step);

    this.struck.push(`${fault}${isHosts ? ` of ${host.name}` : ''} ${step ? `at ${step.id}` : 'afterwards'}`);
    this.tell(`! ${this.struck.at(-1)}`);
    this.mishaps.changes++;
    if (isHosts) return this.mishaps.strike(fault, host, isSevere);
    if (!part) return this.handOver(!!step);
    // A second operator who has only asked the doctor has no service yet.
    if (!step) await this.operator.cli('runs');
    await embeddedService(this.operator).kill(part);
  }

  /** The first laptop sleeps in the middle of its run, and someone else begins with nothing but the cluster file. */
  private handOver(isRunning: boolean) {
    if (isRunning) {
      const pids = [this.current!.child.pid!, this.operator.service().service.pid];
      const signal = (name: string) => pids.forEach((pid) => signalIfAlive(pid, name));
      signal('SIGSTOP');
      this.asleep.push(() => signal('SIGCONT'));
      onTestFinished(() => this.wakeRivals());
    }
    this.operator = newOperator();
    this.scene.equip?.(this.operator);
  }

  private wakeRivals() {
    if (this.asleep.length) this.tell('! the first laptop wakes');
    for (const wake of this.asleep.splice(0)) wake();
  }
}

/** A resume with flags starts a run of its own, and says its id. */
const isNewRun = ([verb, , ...rest]: string[]) =>
  verb === 'run' || (verb === 'resume' && rest.some((word) => word.startsWith('--')));

function signalIfAlive(pid: number, signal: string) {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}
