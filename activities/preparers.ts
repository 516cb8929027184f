import type { ActionName } from '../core/actions/index.js';
import { KUBERNETES_PREPARERS } from './kubernetes/index.js';
import type { Preparer } from './prepare-steps.js';
import { RANCHER_PREPARERS } from './rancher/index.js';

export const PREPARERS: { [Name in ActionName]?: Preparer<Name> } = { ...KUBERNETES_PREPARERS, ...RANCHER_PREPARERS };
