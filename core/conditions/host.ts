import { datastoreNameOf } from '../host/datastore.js';
import { carriesMarker, hasReceipt, isRestoredBy } from '../host/observation.js';
import { AGENT_UNIT } from '../host/rancher.js';
import { fails, holds, holdsIf, notApplicable, unknown, withProbe, type Condition } from './condition.js';

const serviceIs = (means: string, awaited: string, states: string[]): Condition => ({
  means,
  awaited,
  test: (_, { unit, service }) =>
    holdsIf(states.includes(service.state), `${unit} is ${service.state} (${service.detail})`),
});

const fenceIs = (means: string, awaited: string, set: boolean): Condition => ({
  means,
  awaited,
  test: (_, { unit, hasFence }) =>
    holdsIf(hasFence === set, `${unit} is ${hasFence ? 'locked against starting' : 'free to start'}`),
});

const NOT_RANCHERS = notApplicable('Rancher did not provision it');

const describeAgent = (isPaused: boolean) =>
  `${AGENT_UNIT} is ${isPaused ? 'locked against starting' : 'free to start'}`;

const isOriginal: Condition['test'] = ({ wanted: { undo } }, node) => {
  const { name, member, runsEtcd, database } = node;
  if (!runsEtcd) return notApplicable('not an etcd server');
  if (!undo) return unknown('no operation is being undone');
  if (isRestoredBy(node, undo.undone ?? [])) return fails(`it has the SQLite database of ${node.restoredBy}`);
  if (undo.sqlite?.includes(name))
    return holdsIf(database === 'sqlite', `its datastore is ${database}, and was sqlite`);
  const describe = (one: string | null | undefined) => (one === null ? 'no database' : `the database of member ${one}`);
  const had = undo.members[name];
  if (had === undefined) return notApplicable('it gets its data from the seed');
  return had === member
    ? holds(`it has ${describe(member)}, as before`)
    : fails(`it has ${describe(member)}, but had ${describe(had)}`);
};

export const HOST_CONDITIONS = {
  'service: stopped': serviceIs('is stopped', 'to stop', ['inactive', 'failed']),
  'service: started': serviceIs('has been started', 'to start', ['active', 'activating']),
  'service: active': {
    means: 'has finished starting',
    awaited: 'to finish starting and stay up',
    test: (_, { unit, service: { state, detail, settling } }) =>
      settling
        ? unknown(`${unit} has only just become active`)
        : holdsIf(state === 'active', `${unit} is ${state} (${detail})`),
  },
  'fence: set': fenceIs('is locked against starting', 'to be locked against starting', true),
  'fence: lifted': fenceIs('is unlocked, and so free to start', 'to be unlocked', false),

  'rancher: paused': {
    means: "has Rancher's agent locked against starting",
    awaited: "to pause Rancher's agent",
    test: (_, { rancher }) =>
      rancher ? holdsIf(rancher.paused === 'yes', describeAgent(rancher.paused === 'yes')) : NOT_RANCHERS,
  },
  'rancher: resumed': {
    means: "has Rancher's agent free to start",
    awaited: "to start Rancher's agent again",
    test(_, { rancher, hasFence }) {
      if (!rancher) return NOT_RANCHERS;
      if (hasFence) return notApplicable('it stays paused while its service is locked against starting');
      return holdsIf(!rancher.paused, describeAgent(!!rancher.paused));
    },
  },

  'database: absent': {
    means: 'is wiped',
    awaited: 'to move the old database aside',
    test: (_, { database }) => (database === 'none' ? holds('no database') : fails(`it has a database (${database})`)),
  },

  'database: current': {
    means: 'has a database that it may start with',
    awaited: 'to have the right database',
    test(observation, node) {
      const { reset, seed, undo } = observation.wanted;
      if (!node.runsEtcd) return notApplicable('not an etcd server');
      if (undo?.sqlite?.includes(node.name) && !reset) return isOriginal(observation, node);
      if (node.database !== datastoreNameOf(observation.wanted))
        return fails('it has no database, so it could start a second cluster');
      if (undo && !reset) return isOriginal(observation, node);
      if (!reset) return holds('it has its own database');
      if (carriesMarker(node, observation.wanted)) return holds('it serves the restored data');
      if (node.name === seed) {
        return hasReceipt(node, reset.step, 'verified') ? holds('it was reset') : fails('its reset was never verified');
      }
      const wiped = reset.wipes.some((step) => hasReceipt(node, step, 'done') || hasReceipt(node, step, 'verified'));
      return wiped ? holds('it was wiped after the reset') : fails('it still has its database from before the reset');
    },
  },

  'data: original': {
    means: 'has the database that it had before the undone operation',
    awaited: 'to have the old database back',
    test: isOriginal,
  },

  'snapshot: staged': {
    means: 'has a verified copy of the snapshot on its disk, ready for the restore',
    awaited: 'to have a verified copy of the snapshot',
    probe: 'staged',
    test: (observation, { name }) =>
      withProbe(observation, 'staged', name, ({ sha256 }) => {
        const { snapshot } = observation.wanted;
        if (!snapshot) return unknown('the operation has no snapshot');
        return holdsIf(
          sha256 === snapshot.sha256,
          `the SHA-256 of its copy of the snapshot begins ${sha256.slice(0, 12)}`,
        );
      }),
  },
} satisfies Record<string, Condition>;
