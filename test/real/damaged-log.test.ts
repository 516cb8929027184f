import { describe, expect, test } from 'vitest';
import { expectData, expectFree, expectOneCluster, incident, takeDown } from '../support/cluster.js';
import { damageLog, startUntilCrcMismatch } from '../support/damaged-log.js';
import { doctor, expectClean, takeAdvice } from '../support/doctor.js';
import { createSecret, expectSecret, lacksRealK3s, realLab } from '../support/real-k3s.js';
import { expectMovedOn, revisionOf } from '../support/revisions.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksRealK3s('a damaged log on a real K3s'))('a real K3s', { timeout: 20 * 60_000 }, () => {
  const world = useLab(realLab({ servers: 1 }));

  test('with one server and a damaged write-ahead log keeps a Secret that no snapshot has', async () => {
    const { lab } = world;
    const [host] = lab.servers;
    const { before, after } = await incident(lab, host);
    await createSecret(host, 'unsaved');
    const seen = await revisionOf(host);
    await takeDown([host]);
    await damageLog(host, `/test/${before}`);
    await startUntilCrcMismatch(host);

    const diagnosis = await doctor(world);
    expect(diagnosis.json.recommended, diagnosis.text).toMatchObject({
      runbook: 'recover-quorum',
      loses: expect.stringContaining('the database file of cp-1'),
    });
    expect(diagnosis.json.recommended.loses).not.toContain('cannot be read');
    await takeAdvice(world, diagnosis);

    await expectOneCluster([host]);
    await expectData([host], [host], { has: [before, after], lacks: [] });
    await expectSecret([host], 'unsaved');
    await expectMovedOn([host], seen);
    await expectFree([host]);
    await expectClean(world);
  });
});
