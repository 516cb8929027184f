import { actionNamed } from '../actions/index.js';
import { does } from '../effects.js';
import { error, warning, type Finding } from '../finding.js';

/** What stands between a schedule and these steps. It approves nothing unless the cluster is disposable. */
export function unattended(runbook: string, uses: string[], { disposable }: { disposable: boolean }): Finding[] {
  const actions = uses.map(actionNamed);
  if (disposable || !actions.some(does('asks-approval'))) return [];
  // While it waited for a person, its claim would keep a real restore out.
  if (actions.some(does('disrupts'))) {
    const remedy =
      'Start it by hand, or schedule "drill". If nobody would miss this cluster, mark it "disposable: true".';
    return [
      error('not-disposable', `a schedule cannot approve ${runbook}, which stops services or moves data`, remedy),
    ];
  }
  const remedy = 'Set "notify", so that somebody hears of it.';
  return [warning('schedule-waits', `each scheduled run of ${runbook} waits for a person to approve it`, remedy)];
}
