import type { ActionName } from '../../core/actions/index.js';
import { requireDisposable } from '../actions/canaries.js';
import { planDrain } from '../actions/drain.js';
import { requireOwnRuntime } from '../actions/restart-pods.js';
import { KUBERNETES_PREPARERS } from '../kubernetes/index.js';
import { planDrill } from '../actions/drill/choose-copy.js';
import { planPrune } from '../snapshots/plan-prune.js';
import type { Preparer } from './prepare-steps.js';
import { RANCHER_PREPARERS } from '../rancher/index.js';

export const PREPARERS: { [Name in ActionName]?: Preparer<Name> } = {
  drain: planDrain,
  drill: planDrill,
  'prune-snapshots': planPrune,
  'restart-pods': requireOwnRuntime,
  'save-snapshot': (_context, { inputs }) => Promise.resolve({ prepared: inputs.seed }),
  'write-canary': requireDisposable,
  ...KUBERNETES_PREPARERS,
  ...RANCHER_PREPARERS,
};
