import { datastoreNameOf } from '../host/datastore.js';
import { carriesMarker, hasReceipt, isRestoredBy } from '../host/observation.js';
import { AGENT_UNIT } from '../host/rancher.js';
import { fails, holds, holdsIf, notApplicable, unknown, withProbe, type Condition } from './condition.js';

const serviceIs = (means: string, states: string[]): Condition => ({
  means,
  test: (_, { unit, service }) =>
    holdsIf(states.includes(service.state), `${unit} is ${service.state} (${service.detail})`),
});

const fenceIs = (means: string, set: boolean): Condition => ({
  means,
  test: (_, { unit, hasFence }) =>
    holdsIf(hasFence === set, `${unit} is ${hasFence ? 'barred from starting' : 'free to start'}`),
});

const NOT_RANCHERS = notApplicable('Rancher did not provision it');

const describeAgent = (isPaused: boolean) => `${AGENT_UNIT} is ${isPaused ? 'barred from starting' : 'free to start'}`;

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
  'service: stopped': serviceIs('is stopped', ['inactive', 'failed']),
  'service: started': serviceIs('has been started', ['active', 'activating']),
  'service: active': {
    means: 'has finished starting',
    test: (_, { unit, service: { state, detail, settling } }) =>
      settling
        ? unknown(`${unit} has only just become active`)
        : holdsIf(state === 'active', `${unit} is ${state} (${detail})`),
  },
  'fence: set': fenceIs('is fenced', true),
  'fence: lifted': fenceIs('is not fenced', false),

  'rancher: paused': {
    means: "has Rancher's agent barred from starting",
    test: (_, { rancher }) =>
      rancher ? holdsIf(rancher.paused === 'yes', describeAgent(rancher.paused === 'yes')) : NOT_RANCHERS,
  },
  'rancher: resumed': {
    means: "has Rancher's agent free to start",
    test(_, { rancher, hasFence }) {
      if (!rancher) return NOT_RANCHERS;
      if (hasFence) return notApplicable('it stays paused while its service is fenced');
      return holdsIf(!rancher.paused, describeAgent(!!rancher.paused));
    },
  },

  'database: absent': {
    means: 'is wiped',
    test: (_, { database }) => (database === 'none' ? holds('no database') : fails(`it has a database (${database})`)),
  },

  'database: current': {
    means: 'has a database that it may start with',
    test(observation, node) {
      const { reset, seed, undo } = observation.wanted;
      if (!node.runsEtcd) return notApplicable('not an etcd server');
      if (undo?.sqlite?.includes(node.name) && !reset) return isOriginal(observation, node);
      if (node.database !== datastoreNameOf(observation.wanted))
        return fails('it has no database, so it could found a second cluster');
      if (undo && !reset) return isOriginal(observation, node);
      if (!reset) return holds('it has its own database');
      if (carriesMarker(node, observation.wanted)) return holds('it serves the restored data');
      if (node.name === seed) {
        return hasReceipt(node, reset.step, 'verified') ? holds('it was reset') : fails('its reset was never proven');
      }
      const wiped = reset.wipes.some((step) => hasReceipt(node, step, 'done') || hasReceipt(node, step, 'verified'));
      return wiped ? holds('it was wiped after the reset') : fails('it still has its database from before the reset');
    },
  },

  'data: original': { means: 'has the database that it had before the undone operation', test: isOriginal },

  'snapshot: staged': {
    means: 'has the snapshot staged',
    probe: 'staged',
    test: (observation, { name }) =>
      withProbe(observation, 'staged', name, ({ sha256 }) => {
        const { snapshot } = observation.wanted;
        if (!snapshot) return unknown('the operation has no snapshot');
        return holdsIf(sha256 === snapshot.sha256, `the staged file's SHA-256 begins ${sha256.slice(0, 12)}`);
      }),
  },
} satisfies Record<string, Condition>;
