import { describe, expect, test } from 'vitest';
import { lacksAlertmanager, SILENCING_RUNBOOK, useAlertmanager } from '../support/alertmanager.js';
import { expectRestored, incident } from '../support/cluster.js';
import { lacksRealK3s, realLab } from '../support/real-k3s.js';
import { useLab } from '../support/suite.js';

const WHAT = 'the silenced restore on a real K3s';

describe.skipIf(lacksRealK3s(WHAT) || lacksAlertmanager(WHAT))('a real K3s', { timeout: 10 * 60_000 }, () => {
  const alertmanager = useAlertmanager();
  const world = useLab(realLab({ servers: 1 }));

  test('is restored by the example, which lifts its silence; the plan of an undo names what comes back', async () => {
    const { lab, operator } = world;
    operator.env.ALERTMANAGER_URL = alertmanager.url;
    const event = await incident(lab, lab.servers[0]);
    const flags = ['-c', lab.clusterFile, '--json'];

    const result = await operator.cli('run', SILENCING_RUNBOOK, '--set', 'snapshot=latest', '--yes', ...flags);

    expect([result.code, await alertmanager.statesOf(result.json.id)], result.text).toEqual([0, ['expired']]);
    await expectRestored(lab, event);
    const { json, text } = await operator.cli('plan', 'undo', ...flags);
    expect(json.costs, text).toContainEqual(expect.stringMatching(`^Back in default: .*ConfigMap ${event.after}`));
  });
});
