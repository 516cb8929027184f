// Single cases of the adviser on the model of the hosts, among them each that a seeded incident once failed on.
import { describe, expect, test } from 'vitest';
import { openCopy } from '../../core/actions/stage-snapshot/proof.js';
import { Fault } from '../../core/finding.js';
import { claimsOn } from '../../core/host/claims.js';
import { tokenStopsStart } from '../../core/host/join.js';
import { recheck } from '../../core/planner/recheck.js';
import { observeServers, reopen } from '../../core/planner/reopen.js';
import { commandOf, furtherFindings } from '../../core/run/advice.js';
import { notificationOf } from '../../core/run/notification.js';
import { initialState } from '../../core/run/state.js';
import { Hosts } from './model/hosts.js';
import { Interruption, Runs } from './model/runs.js';
import { refusal } from './support/files.js';
import { discover, rke2, RKE2_CONFIG } from './support/hosts.js';
import { brief, journalOf } from './support/nodes.js';

function world(count = 3) {
  const hosts = new Hosts(count, false);
  let trap: [when: () => unknown, strike: () => void] | undefined;
  const step = () => {
    hosts.tick();
    if (!trap?.[0]()) return;
    const [, strike] = trap;
    trap = undefined;
    strike();
  };
  const operator = () => new Runs(hosts, { step, approved() {} });
  const runs = operator();
  hosts.snapshots.push({ time: 0, writes: [], on: undefined });
  return {
    hosts,
    runs,
    operator,
    run: (words: string) => runs.type(`requorum run ${words}`),
    doctor: (of = runs) => of.observations.advice(),
    once: (when: () => unknown, strike: () => void) => void (trap = [when, strike]),
  };
}

const errors = ({ findings }) =>
  brief(findings.filter(({ severity }) => severity === 'error')).map((line) => line.slice(6));
const plain = (advice) =>
  commandOf(advice)
    ?.replace(/op-\d+/, 'OP')
    .replace(/run-\d+/, 'RUN');
const leave = () => {
  throw new Interruption('running');
};

test('a replacement stops changing things once quorum is lost, and the advice leads out past a late return', () => {
  const { hosts, runs, run, doctor, once } = world();
  const [first, second, third] = hosts.all;
  once(
    () => first.database!.members.length === 2,
    () => second.powerOff(),
  );
  const blocked = run('replace-server --set server=cp-3');

  expect([blocked.state, third.database]).toEqual(['blocked', expect.anything()]);
  expect(errors(blocked.advice)).toEqual(['operation-open cp-1', 'quorum-lost null', 'unreachable cp-2']);
  expect(plain(blocked.advice)).toBe(
    'requorum run undo -c prod --set operation=OP --set onlyFree=true --set fenced=cp-2',
  );
  const { advice } = runs.type(commandOf(blocked.advice)!);
  expect(plain(advice)).toBe('requorum run recover-quorum -c prod --set seed=cp-1 --set fenced=cp-2');
  runs.type(commandOf(advice)!);

  second.powerOn();
  expect(second.claim).toBeDefined();
  expect(plain(doctor())).toBe('requorum run add-server -c prod --set server=cp-2');
  expect(runs.type(commandOf(doctor())!).state).toBe('succeeded');
  expect([doctor().verdict.healthy, second.claim]).toEqual([true, undefined]);
});

test('the stop of a server waits for quorum, even after the check before it has passed', () => {
  const { hosts, run, once } = world();
  const [, second, third] = hosts.all;
  once(
    () =>
      third.journal.some(({ step }) => step === 'killall') &&
      [...third.operations.values()][0].receipts.killall.includes('verified'),
    () => second.powerOff(),
  );
  expect(errors(run('replace-server --set server=cp-3'))).toEqual(['needs-unmet cp-1']);
  expect(third.database).not.toBeNull();
});

test("another operator's replacement is taken over, and no undo is offered that could not reverse it", () => {
  const { hosts, run, doctor, once, operator } = world();
  once(() => hosts.all[2].hasFence, leave);
  run('replace-server --set server=cp-3');
  expect(plain(doctor())).toBe('requorum watch RUN');
  const advice = doctor(operator());
  expect(plain(advice)).toBe('requorum resume RUN -c prod --take-over');
  expect(advice.back).toMatch(/ --set onlyFree=true --take-over$/);
});

test('no undo is offered for an unfinished undo', () => {
  const { hosts, run, doctor, once, operator } = world();
  run('restore-snapshot --set snapshot=snapshot-0');
  once(() => hosts.all[0].hasFence, leave);
  run('undo');
  expect(doctor(operator())).toMatchObject({ recommended: { runbook: 'resume' }, back: null });
});

test('a restore whose seed dies is undone, unless a peer has the restored data by then', () => {
  const advised = (when: (hosts: Hosts) => unknown) => {
    const { hosts, run, once } = world();
    once(
      () => when(hosts),
      () => hosts.all[0].powerOff(),
    );
    return plain(run('restore-snapshot --set snapshot=snapshot-0').advice);
  };
  expect(advised(({ all }) => all[0].database!.marker)).toBe(
    'requorum run undo -c prod --set operation=OP --set fenced=cp-1 --set accept=fenced-not-undone',
  );
  expect(advised((hosts) => hosts.serving.has(hosts.all[1]) && hosts.all[1].database!.marker)).toContain(
    'onlyFree=true',
  );
});

test('a resume without the seed does not offer to fence it, but does offer that for another server', () => {
  const offered = (name: string) => {
    const { hosts, runs, run, once } = world();
    once(() => hosts.all[2].hasFence, leave);
    run('restore-snapshot --set snapshot=snapshot-0');
    hosts.named(name).powerOff();
    const { cluster, answers } = runs.observations;
    const observe = answers.get(observeServers.question)!;
    answers.set(observeServers.question, (query) => {
      const found = observe(query);
      for (const { node, problem } of found.silent) problem.inputs = { fenced: node.name };
      return found;
    });
    return refusal(() => runs.observations.decide(reopen(cluster, { cluster: 'prod', takeOver: true }, 'bo')))[0];
  };
  expect(offered('cp-2')).toMatchObject({ node: 'cp-2', inputs: { fenced: 'cp-2' } });
  expect(offered('cp-1')).toMatchObject({ node: 'cp-1', remedy: expect.stringContaining('It is the seed') });
  expect(offered('cp-1').inputs).toBeUndefined();
});

test('settings that would fail the join have to be fixed, and accepting them is not advised', () => {
  const { hosts, runs, doctor } = world();
  const { observations } = runs;
  const survey = observations.survey.bind(observations);
  observations.survey = (targets) => {
    const found = survey(targets);
    const servers = found.servers.map((one) => ({ ...one, critical: { 'cluster-cidr': one.name } }));
    return { ...found, servers };
  };
  Object.assign(hosts.all[2], { database: null, serviceRuns: false });
  hosts.tick();
  const advice = doctor();
  expect(errors(advice)).toContain('settings-differ null');
  expect(advice).toMatchObject({ recommended: null, afterwards: { once: 'mended' } });
  expect(JSON.stringify(advice)).not.toContain('accept');
});

test('a damaged snapshot is passed over for the one before it, and named', () => {
  const { hosts, runs, doctor } = world(1);
  hosts.snapshots.push({ time: 9, writes: [], on: undefined });
  Object.assign(hosts.all[0], { database: null, serviceRuns: false });
  const open = runs.observations.answers.get(openCopy.question)!;
  runs.observations.answers.set(openCopy.question, (query) => {
    if (query.copy.name === 'snapshot-9')
      throw Fault.of('snapshot-corrupt', 'snapshot-9 fails its checksum', 'Take another.');
    return open(query);
  });
  const advice = doctor();
  expect(plain(advice)).toBe('requorum run restore-snapshot -c prod --set snapshot=snapshot-0');
  expect(advice.findings.at(-1)).toMatchObject({
    code: 'repair-passed-over',
    message: expect.stringContaining('snapshot-9'),
  });
});

test('a full disk is named beside the open operation, and has to be mended before the resume', () => {
  const { hosts, run, once } = world();
  once(
    () => hosts.all[0].hasFence,
    () => (hosts.all[1].isFull = true),
  );
  const { advice } = run('restore-snapshot --set snapshot=snapshot-0');
  expect(errors(advice)).toEqual(['operation-open cp-1', 'disk-full cp-2']);
  expect(advice).toMatchObject({ recommended: null, afterwards: { once: 'mended', runbook: 'resume' } });
});

test('a server that was removed while it was off does not make the survivors look like two clusters', () => {
  const { hosts, run, doctor } = world();
  hosts.all[0].powerOff();
  run('remove-server --set server=cp-1 --set fenced=cp-1');
  hosts.all[1].powerOff();
  hosts.all[0].powerOn();
  expect(plain(doctor())).toBe('requorum run recover-quorum -c prod --set seed=cp-3 --set fenced=cp-2');
});

test('removing a dead member succeeds although a waiting server joins at once', () => {
  const { hosts, run } = world(5);
  run('remove-server --set server=cp-2');
  hosts.all[2].powerOff();
  hosts.all[1].hasFence = false;
  hosts.all[1].powerOn();
  expect(run('remove-server --set server=cp-3 --set fenced=cp-3').state).toBe('succeeded');
  expect(hosts.serving.has(hosts.all[1])).toBe(true);
});

test('a take-over that was cut off between two servers is still a take-over', () => {
  const { hosts, run, doctor, once, operator } = world();
  once(() => hosts.all[2].hasFence, leave);
  const { id } = run('replace-server --set server=cp-3');
  const second = operator();
  once(() => hosts.all[0].claim!.owner !== id, leave);
  second.type('requorum resume -c prod --take-over');
  expect(plain(doctor(second))).toBe('requorum resume RUN -c prod --take-over');
});

test('a token that would fail the next start is found while the service runs', () => {
  const problems = (token: string) => {
    const files = {
      [RKE2_CONFIG]: `token: ${token}\ndata-dir: /data`,
      '/data/server/token': 'right',
      '/data/server/db/etcd/member/wal/0.wal': '',
    };
    return tokenStopsStart('cp-2', discover({ ...rke2(files), status: { 'rke2-server': 'active enabled' } }));
  };
  expect(problems('right')).toEqual([]);
  expect(problems('wrong')).toMatchObject([
    { code: 'token-mismatch', remedy: expect.stringContaining('/data/server/token') },
  ]);
});

test('a restore that waits for its last peer to join is finished, and not given up', () => {
  const { hosts, run, once } = world();
  const last = hosts.all[2];
  once(
    () => hosts.all[1].joins && !hosts.all[1].hasFence && hosts.serving.size === 2 && hosts.all[0].database!.marker,
    () => (last.isCutOff = true),
  );
  const { advice } = run('restore-snapshot --set snapshot=snapshot-0');
  expect([last.hasFence, errors(advice)]).toEqual([false, ['operation-open cp-1', 'join-unreachable cp-3']]);
  expect(advice.afterwards.runbook).toBe('resume');
});

test('a server that was removed while it was off is not started with the others', () => {
  const { hosts, run } = world();
  hosts.all[0].powerOff();
  run('remove-server --set server=cp-1 --set fenced=cp-1');
  hosts.all[0].powerOn();
  for (const host of hosts.all) host.serviceRuns = host.etcdRuns = false;
  expect(errors(run('start-servers --set servers=cp-1,cp-2,cp-3'))).toEqual(['databases-differ null']);
});

describe('a claim on cp-2', () => {
  const claim = { operation: 'op-2', owner: 'second', holder: '', run: 'typed-id' };
  const isStale = (onFirst: object, journal: string[] = []) => {
    const servers = [
      { name: 'cp-1', claim: undefined, journal: [] },
      { name: 'cp-2', claim, journal: journalOf(journal) },
    ];
    return claimsOn(servers, [{ node: 'cp-1', format: 1, runs: ['typed-id'], ...onFirst } as never]).stale.length > 0;
  };
  const closed = (id: string, outcome: string, owner: string) => ({ id, closed: { outcome, owner, members: [] } });

  test('is stale once cp-1 has seen its run end, or has done other work without it', () => {
    expect(isStale(closed('op-2', 'aborted', 'second'))).toBe(true);
    expect(isStale(closed('op-2', 'undone', 'other'), ['op-2 stop stop-service'])).toBe(true);
    expect(isStale(closed('op-3', 'succeeded', 'other'))).toBe(true);
  });

  test('is not for a rival that was refused, nor for an earlier run with the same id', () => {
    expect(isStale(closed('op-3', 'refused', 'other'))).toBe(false);
    expect(isStale(closed('op-2', 'aborted', 'first'), ['op-2 stop stop-service'])).toBe(false);
  });
});

test('a notification sends its reader to the reasons of a command that fences a server', () => {
  const { hosts, run, once } = world();
  once(
    () => hosts.all[0].database!.marker,
    () => hosts.all[0].powerOff(),
  );
  const { advice } = run('restore-snapshot --set snapshot=snapshot-0');
  const blocked = { ...initialState('run', 'restore-snapshot', 'prod', advice.at), state: 'blocked' as const, advice };
  expect(notificationOf(blocked, advice.at).next).toBe('requorum status run');
});

describe('two operations, each begun on the servers that the other could not reach', () => {
  function split(second: string) {
    const all = world();
    const { hosts, run, once, operator } = all;
    const [first, ...others] = hosts.all;
    for (const host of others) host.powerOff();
    once(() => first.hasFence, leave);
    const { plan } = run('recover-quorum --set fenced=cp-2,cp-3');
    first.powerOff();
    for (const host of others) host.powerOn();
    const later = operator();
    once(() => others.every(({ hasFence }) => hasFence), leave);
    later.type(`requorum run ${second} --set fenced=cp-1`);
    first.powerOn();
    return { ...all, later, ids: [plan.operation.id, others[0].claim!.operation] };
  }

  test('are both named with what they hold, also after a refusal', () => {
    const { doctor, operator, ids } = split('recover-quorum');
    const open = (findings) => findings.filter(({ code }) => code === 'operation-open').map(({ message }) => message);
    const both = [
      `operation ${ids[0]} is unfinished: it holds cp-1, and has stopped or started services`,
      `operation ${ids[1]} is unfinished: it holds cp-2, cp-3, and has stopped or started services`,
    ];
    expect(open(doctor(operator()).findings)).toEqual(both);
    const refused = operator().type('requorum run recover-quorum');
    expect(open(furtherFindings(refused.advice, refused.findings))).toEqual(both);
  });

  test('the plan that frees one still holds after its approval', () => {
    const { hosts, operator, once, ids } = split('recover-quorum');
    const third = operator();
    once(() => true, leave);
    const { plan } = third.type(`requorum run undo --set operation=${ids[0]} --set onlyFree=true --take-over`);
    expect(hosts.all[0].claim!.operation).toBe(ids[0]);
    expect(third.observations.decide(recheck(plan, 0))).toEqual(plan.fingerprints);
  });

  test("a run of one's own that is still going is watched", () => {
    const { doctor, later, hosts } = split('recover-quorum');
    expect(commandOf(doctor(later))).toBe(`requorum watch ${hosts.all[1].claim!.run}`);
  });

  test.each(['recover-quorum', 'restore-snapshot --set snapshot=snapshot-0'])(
    'the earlier is given up on its own servers alone, and the advice leads out of a later %s',
    (second) => {
      const { hosts, doctor, operator, ids } = split(second);
      const third = operator();
      const command = commandOf(doctor(third))!;
      expect(command).toBe(`requorum run undo -c prod --set operation=${ids[0]} --set onlyFree=true --take-over`);
      const freed = third.type(command);
      expect([freed.state, ...hosts.all.map(({ claim }) => claim?.operation)]).toEqual([
        'succeeded',
        undefined,
        ids[1],
        ids[1],
      ]);

      const typed: string[] = [];
      for (let next; typed.length < 4 && (next = commandOf(doctor(third))); third.type(next)) typed.push(next);
      expect(doctor(third).verdict, typed.join('\n')).toMatchObject({ healthy: true, mayFail: 1 });
    },
  );
});

test('on one server, no words speak of others', () => {
  const { hosts, run, doctor } = world(1);
  expect(doctor().verdict.summary).toBe('The cluster is healthy. etcd has 1 voter, and loses quorum if one fails.');
  const { costs } = run('recover-quorum').plan;
  expect(costs[0]).toBe("All the data in the server's database is kept.");
  Object.assign(hosts.all[0], { serviceRuns: false, etcdRuns: false });
  const stopped = doctor().findings[0];
  Object.assign(hosts.all[0], { database: null });
  const wiped = doctor().findings[0];

  expect([stopped, wiped].map(({ message, remedy }) => [message, remedy])).toEqual([
    ['no etcd member serves: cp-1 is stopped, with data intact', 'Start it. No reset is needed.'],
    ['no etcd member serves: no server that answers has a sound database', 'Restore a snapshot.'],
  ]);
  expect(costs.join(' ')).not.toMatch(/others|peers|not reached/);
});
