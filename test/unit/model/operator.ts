// One seeded incident: a runbook, one or two faults at random steps, and an operator who does only what is printed.
import { commandOf } from '../../../core/run/advice.js';
import { NOW } from '../support/planning.js';
import { Hosts, type Host } from './hosts.js';
import { Judge } from './judge.js';
import { Interruption, Runs } from './runs.js';

/** Each prepares the hosts, and gives the command that the operator begins with. */
const STARTS: Record<string, (hosts: Hosts, target: Host, type: (command: string) => void) => string> = {
  'restore-snapshot': () => '--set snapshot=snapshot-2',
  undo(hosts, _, type) {
    type('requorum run restore-snapshot -c prod --set snapshot=snapshot-2');
    hosts.tick();
    return '';
  },
  'recover-quorum'({ all }) {
    const dead = all.slice(0, (all.length + 1) / 2);
    for (const host of dead) host.powerOff();
    return `--set fenced=${dead.map(({ name }) => name).join()}`;
  },
  'remove-server': (_, { name }) => `--set server=${name}`,
  'replace-server': (_, { name }) => `--set server=${name}`,
  'add-server'(_, { name }, type) {
    type(`requorum run remove-server -c prod --set server=${name}`);
    return `--set server=${name}`;
  },
  'start-servers'({ all }) {
    for (const host of all.slice(1)) host.serviceRuns = host.etcdRuns = false;
    return `--set servers=${all
      .slice(1)
      .map(({ name }) => name)
      .join()}`;
  },
  'reclaim-space': () => '',
};

export const RUNBOOKS = Object.keys(STARTS);

export const FAULTS = [
  'a killed worker',
  'a lost Temporal',
  'an abort',
  'a second operator',
  'a cut connection',
  'a power cut',
  'a death',
  'a late return',
  'a partition',
  'a full disk',
] as const;

/** https://en.wikipedia.org/wiki/Linear_congruential_generator, with its low bits dropped. */
function randomFrom(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b9);
  return (below: number) =>
    Math.floor((((state = (Math.imul(state, 1664525) + 1013904223) | 0) >>> 8) / 2 ** 24) * below);
}

const MAX_COMMANDS = 12;

export function incident(seed: number) {
  const random = randomFrom(seed);
  const pick = <T>(items: readonly T[]) => items[random(items.length)];
  const hosts = new Hosts(pick([3, 3, 3, 5]), random(2) === 0);
  const judge = new Judge(hosts, (date) => (Date.parse(date) - NOW) / 1000);
  const [runbook, target] = [RUNBOOKS[seed % RUNBOOKS.length], pick(hosts.all)];
  const [story, commands, struck, late] = [[] as string[], [] as string[], [] as string[], [] as Host[]];
  /** How many commands it took, each time, until the operator was told that all is well. */
  const lengths: number[] = [];
  let [faults, untilFault, isAdvised, changesOperator] = [0, 0, false, false];

  function strike() {
    const [fault, on] = [pick(FAULTS), hosts.all.filter(({ isOn }) => isOn)];
    const host = pick(on);
    if (on.length === 1 && (fault === 'a death' || fault === 'a late return')) return;
    story.push(`! ${fault} (${host.name})`);
    struck.push(fault);
    if (fault === 'a late return') late.push(host);
    if (fault === 'a death' || fault === 'a late return' || fault === 'a power cut') host.powerOff();
    if (fault === 'a power cut') host.powerOn();
    host.isUnreachable ||= fault === 'a cut connection';
    host.isCutOff ||= fault === 'a partition';
    host.isFull ||= fault === 'a full disk';
    changesOperator = fault === 'a lost Temporal' || fault === 'a second operator';
    if (fault === 'an abort') throw new Interruption('aborted');
    if (changesOperator || fault === 'a killed worker') throw new Interruption('running');
  }

  const events = {
    step() {
      hosts.tick();
      if (!faults || untilFault--) return;
      [faults, untilFault] = [faults - 1, random(25)];
      strike();
    },
    approved({ costs, operation }) {
      judge.approve(costs, operation.nodes.find(({ runbookRole }) => runbookRole === 'seed').name, isAdvised);
    },
  };
  const first = new Runs(hosts, events);
  let runs = first;

  /** Does what the errors say. Returns whether that changed anything. */
  function mend(findings): boolean {
    const state = () =>
      JSON.stringify(
        hosts.all.map(({ isOn, isFull, isCutOff, isUnreachable }) => [isOn, isFull, isCutOff, isUnreachable]),
      );
    const before = state();
    for (const { code, node } of findings.filter(({ severity }) => severity === 'error')) {
      const host = node ? hosts.named(node) : undefined;
      if (code === 'disk-full') host!.isFull = false;
      if (code === 'unreachable') host!.isUnreachable = false;
      if (code === 'peer-unreachable' || code === 'join-unreachable') for (const one of hosts.all) one.isCutOff = false;
      if (code !== 'fenced-answers') continue;
      host!.powerOff();
      late.push(host!);
    }
    return state() !== before;
  }

  function type(command: string) {
    for (const name of /fenced=(\S+)/.exec(command)?.[1].split(',') ?? []) hosts.named(name).powerOff();
    const run = runs.type(command);
    story.push(`$ ${command}`, `  ${run.state} at ${run.plan?.batches[run.at]?.step}: ${brief(run.findings)}`);
    return run;
  }

  function doctor() {
    hosts.wait();
    hosts.wait();
    return runs.observations.advice();
  }

  function follow(begun): string[] {
    let [advice, typed] = [begun.advice, new Set<string>()];
    for (let turn = 0; turn < 4 * MAX_COMMANDS && commands.length < MAX_COMMANDS; turn++) {
      if (changesOperator) [runs, advice, changesOperator] = [new Runs(hosts, events), undefined, false];
      advice ??= doctor();
      story.push(`  advice: ${brief(advice.findings)} => ${commandOf(advice)}`);
      const [command, isWell] = [commandOf(advice), !advice.findings.some(({ severity }) => severity === 'error')];
      const returns = late.length > 0 && (isWell || random(4) === 0);
      if (isWell) lengths.push(commands.length - lengths.reduce((sum, one) => sum + one, 0));
      const hasMended = mend(advice.findings);
      if (returns) {
        story.push(`! ${late[0].name} returns`);
        late.shift()!.powerOn();
      }
      if (hasMended || returns) {
        [advice, typed] = [undefined, new Set()];
        continue;
      }
      if (isWell) return [];
      if (!command || (!advice.recommended && advice.afterwards?.once === 'mended'))
        return ['the advice leads nowhere'];
      if (typed.has(command)) return ['the advice is repeated'];
      const before = struck.length;
      commands.push(command);
      advice = type(command).advice;
      // A fault that struck meanwhile is a reason to be told the same again.
      typed = struck.length > before ? new Set() : typed.add(command);
    }
    return ['the advice never ends'];
  }

  for (let time = 0; time < 4; time++) {
    hosts.tick();
    if (hosts.time === 2) hosts.snapshots.push({ time: 2, writes: hosts.all[0].database!.writes, on: undefined });
  }
  const inputs = STARTS[runbook](hosts, target, type);
  [faults, untilFault] = [1 + random(2), random(['restore-snapshot', 'undo'].includes(runbook) ? 36 : 16)];
  const begun = type(`requorum run ${runbook} -c prod ${inputs}`.trim());
  isAdvised = true;
  const complaints = follow(begun);
  faults = 0;
  // The first operator's run was only held up, and must now change nothing.
  for (const run of struck.includes('a second operator') ? first.runs.values() : [])
    if (run.state === 'running') first.type(`requorum watch ${run.id}`);
  const removed = runbook === 'remove-server' || runbook === 'add-server' ? [target.name] : [];
  return {
    runbook,
    struck,
    commands,
    lengths,
    story,
    complaints: complaints.length ? complaints : judge.complaints(removed),
  };
}

const brief = (findings) =>
  findings
    .filter(({ severity }) => severity !== 'warning')
    .map(({ code, node, message }) => `${code}(${node ?? ''}${/check|needs|unexp/.test(code) ? ` ${message}` : ''})`)
    .join(' ');
