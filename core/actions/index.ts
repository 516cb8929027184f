import { RANCHER_ACTIONS } from './rancher.js';
import type { Action } from './action.js';
import { DATA_ACTIONS } from './data.js';
import { DRILL_ACTIONS } from './drills.js';
import { GENERAL_ACTIONS } from './general.js';
import { KUBERNETES_ACTIONS } from './kubernetes.js';
import { MAINTENANCE_ACTIONS } from './maintenance.js';
import { SERVICE_ACTIONS } from './service.js';
import { SNAPSHOT_ACTIONS } from './snapshots.js';

const TABLE = {
  ...GENERAL_ACTIONS,
  ...SERVICE_ACTIONS,
  ...DATA_ACTIONS,
  ...MAINTENANCE_ACTIONS,
  ...SNAPSHOT_ACTIONS,
  ...DRILL_ACTIONS,
  ...KUBERNETES_ACTIONS,
  ...RANCHER_ACTIONS,
};

export type ActionName = keyof typeof TABLE;

export type InputsOf<Name extends ActionName> = (typeof TABLE)[Name] extends Action<infer With> ? With : never;

export const ACTIONS: Record<ActionName, Action> = TABLE;

export const ACTION_NAMES = Object.keys(TABLE) as ActionName[];

export const movesData = (name: ActionName) => ['reset', 'wipe', 'undo'].includes(ACTIONS[name].milestone ?? '');

export const stages = (name: ActionName, values: unknown) =>
  !!ACTIONS[name].gives?.(values).includes('snapshot: staged');
