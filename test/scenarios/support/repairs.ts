// For each fault of the lab: the doctor names it, its command heals it, and then it is clean.
import { expect, test } from 'vitest';
import { breakLab, mendLab, type Distro, type FaultName } from '../../../dist/lab/index.js';
import { expectData, expectFree, expectOneCluster, write } from '../../support/cluster.js';
import { doctor, expectClean, expectSameData, saveIfAdvised, succeed, takeAdvice } from '../../support/doctor.js';
import { errorCodes, finding } from '../../support/operator.js';
import { useLab } from '../../support/suite.js';

const replace = (server: string) => ({ runbook: 'replace-server', inputs: { server } });
const ghost = { runbook: 'remove-server', inputs: { server: expect.stringMatching(/^[0-9a-f]{12,16}$/) } };

const EXPECTED: Partial<Record<FaultName, [code: string, node: string | null, recommended: object]>> = {
  'member-stopped': ['member-down', 'cp-3', { runbook: 'start-servers', inputs: { servers: ['cp-3'] } }],
  'member-lost': ['member-down', 'cp-3', { runbook: 'remove-server', inputs: { server: 'cp-3', fenced: ['cp-3'] } }],
  'member-broken': ['database-damaged', 'cp-3', replace('cp-3')],
  'quorum-lost': [
    'quorum-lost',
    null,
    { runbook: 'recover-quorum', inputs: { seed: 'cp-3', fenced: ['cp-1', 'cp-2'] } },
  ],
  'two-clusters': ['two-clusters', 'cp-1', { runbook: 'add-server', inputs: { server: 'cp-1' } }],
  'data-differs': ['data-differs', 'cp-2', replace('cp-2')],
  'stuck-learner': ['stuck-learner', null, ghost],
  'stale-member': ['stale-member', 'cp-3', replace('cp-3')],
  'ghost-member': ['stale-member', null, ghost],
  'changed-address': ['address-changed', 'cp-3', replace('cp-3')],
  nospace: ['nospace', null, { runbook: 'reclaim-space', inputs: {} }],
  'corrupt-alarm': ['corrupt-alarm', 'cp-2', replace('cp-2')],
};

export function testRepairs(distro: Distro, faults = Object.keys(EXPECTED) as FaultName[]) {
  const world = useLab({ distro, quotaBytes: 16 * 2 ** 20 });

  test.each(faults)(`${distro}: %s is named and healed`, { timeout: 600_000 }, async (fault) => {
    const { lab } = world;
    const [code, node, recommended] = EXPECTED[fault]!;
    await write(lab.servers[2], fault);
    await breakLab(lab, fault);

    const diagnosis = await doctor(world);
    expect([diagnosis.code, finding(diagnosis, code)?.node], diagnosis.text).toEqual([1, node]);
    expect(diagnosis.json.recommended, diagnosis.text).toMatchObject(recommended);
    await saveIfAdvised(world, await takeAdvice(world, diagnosis));
    await expectClean(world);

    // Servers that were off come back with their old data, one at a time.
    for (const name of diagnosis.json.recommended.inputs.fenced ?? []) {
      const on = lab.servers.filter(({ isOn }) => isOn);
      await expectOneCluster(on);
      await expectData(on, on, { has: [fault], lacks: [] });
      await lab.servers.find((server) => server.name === name)!.powerOn();
      await succeed(world, 'add-server', { server: name });
    }
    await expectOneCluster(lab.servers);
    await expectFree(lab.servers);
    await write(lab.servers[1], `${fault}-after`);
    await expectSameData(lab.servers, '/lab/c');
    await expectData(lab.servers, lab.servers, { has: [fault], lacks: [] });
  });

  test(`${distro}: a crash loop behind a Ready Node has no runbook, and a remedy`, async () => {
    const { lab } = world;
    await breakLab(lab, 'crash-loop');
    const ready = '{.status.conditions[?(@.type=="Ready")].status}';
    expect(await lab.servers[0].kubectl('get', 'node', 'cp-3', '-o', `jsonpath=${ready}`)).toBe('True');

    const diagnosis = await doctor(world);
    await mendLab(lab);

    expect([diagnosis.code, errorCodes(diagnosis), diagnosis.json.recommended], diagnosis.text).toEqual([
      1,
      ['crash-loop'],
      null,
    ]);
    expect(finding(diagnosis, 'crash-loop')).toMatchObject({
      node: 'cp-3',
      evidence: expect.arrayContaining([expect.stringContaining('nil pointer dereference')]),
      remedy: expect.stringMatching(/release/),
    });
    await lab.waitHealthy();
    await expectClean(world);
  });
}
