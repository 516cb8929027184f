import { does, type Effect } from '../effects.js';
import { required, type Batch, type Operation } from '../plan/plan.js';
import { namesOf } from '../text.js';
import { DISRUPTS, needs, type Action, type Need } from './action.js';
import * as list from './list.js';

export const ACTIONS = (Object.values(list) as Action[]).sort((a, b) => a.name.localeCompare(b.name));

export const ACTION_NAMES = namesOf(ACTIONS);

const BY_NAME = new Map(ACTIONS.map((action) => [action.name, action]));

export const actionNamed = (name: string) => required(BY_NAME.get(name), `action named ${name}`);

/** A name that this release does not know, as from a later one, may stand for anything. */
export const effectsOf = (name: string): readonly Effect[] => BY_NAME.get(name)?.effects ?? DISRUPTS;

/** Once quorum is lost, a change of members neither stops the server that leaves nor wipes any: its data may be needed. */
export function needsOf(batch: Batch, { live }: Operation): Need[] {
  const stopsLeaver =
    does('disrupts')(batch) && !does('starts')(batch) && batch.nodes.includes(live?.leaving?.name ?? '');
  const quorum = live && (stopsLeaver || does('moves-data')(batch)) ? needs('seed', 'etcd: voter') : [];
  return [...(actionNamed(batch.action).needs?.(batch.with) ?? []), ...quorum];
}
