// What the actions share that give servers new data.
import { highestRevision, nextRevision, revisionOvertaken } from '../etcd/revision.js';
import { usableData } from '../etcd/survivors.js';
import type { Finding } from '../finding.js';
import { datastoreOf } from '../host/datastore.js';
import type { Planning } from '../plan/rounds.js';
import { hostHazards } from '../preflight/hazards.js';
import { listOperations } from '../preflight/observables.js';
import { tooLittleDisk } from '../preflight/servers.js';
import { unfitForSqlite } from '../preflight/sqlite.js';
import { reachedServers } from '../preflight/survey.js';
import type { Draft, StepPlan } from './action.js';

/** For a step that stages: a revision above all that is `known`, that the members have, and that earlier operations chose. */
export function* planRevision({ survey, approved, now }: Draft, ...known: number[]): Planning<StepPlan> {
  if (approved) {
    const { revision, snapshot } = approved.operation;
    // The staged file has taken its share of the seed's disk by now, and so has the copy that becomes SQLite's database.
    const datastore = datastoreOf(approved.operation);
    const copies = datastore.copies - (datastore.hasMembers ? 0 : 1);
    const disk = snapshot ? tooLittleDisk(survey.servers, '', snapshot.bytes, { ...datastore, copies }) : [];
    return { findings: [...disk, ...(revision ? revisionOvertaken(survey.servers, revision) : [])] };
  }
  const earlier = yield* listOperations(reachedServers(survey));
  const stored = Object.values(survey.databases ?? {}).map((one) => usableData(one)?.revision ?? 0);
  const all = [...known, ...stored, ...earlier.map(({ revision }) => revision || 0), highestRevision(survey.servers)];
  return { choices: { revision: nextRevision(Math.max(...all), now) } };
}

/** What may spoil the start of the servers that get new data. The seed needs room for so many `copies` of its database. */
export function unfitForNewData({ survey, choices }: Draft, copies: number): Finding[] {
  const { servers, seed, change } = survey;
  const { snapshot, databaseBytes } = choices;
  const datastore = datastoreOf(choices);
  const receiving = servers.filter(({ name }) => !change || change.joining.includes(name));
  return [
    ...(databaseBytes ? tooLittleDisk(receiving, seed, (databaseBytes * copies) / 3, datastore) : []),
    ...hostHazards(receiving, servers, datastore.hasMembers ? (snapshot?.bytes ?? databaseBytes) : 0),
    // An undo puts back the settings with which the server ran.
    ...(datastore.hasMembers || choices.undo ? [] : receiving.flatMap(unfitForSqlite)),
  ];
}
