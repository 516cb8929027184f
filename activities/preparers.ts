import type { ActionName } from '../core/actions/index.js';
import type { Preparer } from './prepare-steps.js';

export const PREPARERS: { [Name in ActionName]?: Preparer<Name> } = {};
