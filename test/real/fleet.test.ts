import { mkdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { stringify } from 'yaml';
import { openBucket } from '../support/bucket.js';
import { lacksRealK3s, realLab } from '../support/real-k3s.js';
import { useLab } from '../support/suite.js';

describe.skipIf(lacksRealK3s('fleet on a real K3s'))('fleet on a real K3s', () => {
  const world = useLab(realLab({ servers: 1, s3: true }));

  test('its own upload is restorable, also with its server off, until that copy is damaged', async () => {
    const { lab, operator } = world;
    mkdirSync(`${operator.dir}/clusters`);
    operator.write('clusters/lab.yaml', readFileSync(lab.clusterFile, 'utf8') + stringify(lab.offTheServers()));
    async function expectRow(code: number, state: string, restorable: boolean, ...codes: string[]) {
      const result = await operator.cli('fleet', '--clusters', 'clusters', '--json');
      expect([result.code, result.json.clusters], result.text).toMatchObject([
        code,
        [{ health: { state }, restorable, findings: codes.map((one) => ({ code: one })) }],
      ]);
    }
    await expectRow(1, 'serving', false, 'no-offsite-snapshot');

    const { name } = await lab.servers[0].saveSnapshot({ s3: true });
    await expectRow(0, 'serving', true);

    await lab.servers[0].powerOff();
    await expectRow(0, 'unknown', true, 'unreachable');

    const [bucket, key] = [openBucket(lab.s3!), `${lab.s3!.folder}/${name}`];
    await bucket.put(key, (await bucket.get(key)).fill(7, 9000, 9010));
    await expectRow(1, 'unknown', false, 'snapshot-corrupt', 'unreachable');
  });
});
