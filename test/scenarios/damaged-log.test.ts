// The only server's write-ahead log is damaged, and its database file is whole.
import { expect, test } from 'vitest';
import { databaseOn, expectData, expectFree, expectOneCluster, incident, takeDown, write } from '../support/cluster.js';
import { damageLog, startUntilCrcMismatch } from '../support/damaged-log.js';
import { doctor, expectClean, run, succeed } from '../support/doctor.js';
import { errorCodes, finding } from '../support/operator.js';
import { expectMovedOn, revisionOf } from '../support/revisions.js';
import { useLab } from '../support/suite.js';

const world = useLab({ distro: 'rke2', servers: 1 });

test('the database file gives back a write that no snapshot had, also in an undo', { timeout: 900_000 }, async () => {
  const { lab, operator } = world;
  const [host] = lab.servers;
  const { before, after } = await incident(lab, host);
  // As after a crash, the file lacks the last write. A defragmented member has written all before it.
  const [file, earlier] = [databaseOn(host), host.path('/earlier')];
  await host.stopService();
  await host.etcdctl('defrag');
  await host.sh(`cp ${file} ${earlier}`);
  await host.etcdctl('put', '/test/only-in-the-log', 'only-in-the-log');
  const seen = await revisionOf(host);
  await takeDown([host]);
  await damageLog(host, `/test/${before}`);

  await host.sh(`cat ${earlier} >${file}`);
  await startUntilCrcMismatch(host);

  const { json, text } = await doctor(world);

  expect(json.recommended, text).toMatchObject({ runbook: 'recover-quorum', inputs: { seed: 'cp-1' } });
  expect(json.recommended.loses).toContain('/test/only-in-the-log');

  // With the file damaged too, only a snapshot is left.
  await takeDown([host]);
  await host.sh(`head -c 16384 ${earlier} >${file}`);
  expect((await doctor(world)).json.recommended).toMatchObject({ runbook: 'restore-snapshot' });
  expect(errorCodes(await run(world, 'recover-quorum'))).toEqual(['no-survivor']);
  await host.sh(`cat ${earlier} >${file}`);

  const waiting = await operator.cli(...json.recommended.command.split(' ').slice(1));
  expect(waiting.code, waiting.text).toBe(3);
  expect(waiting.stdout.replace(/\s+/g, ' ')).toMatch(/log of cp-1 is damaged.*only-in-the-log/);
  const approved = await operator.cli('approve', '-c', 'lab', '--confirm', 'lab', '--json');

  expect(approved.code, approved.text).toBe(0);
  await expectOneCluster([host]);
  await expectData([host], [host], { has: [before, after], lacks: ['only-in-the-log'] });
  await expectMovedOn([host], seen);
  await expectFree([host]);
  await expectClean(world);

  await write(host, 'since-the-recovery');
  const undone = await succeed(world, 'undo');

  expect(finding(undone, 'seed-chosen').evidence.join()).toContain('write-ahead log is damaged');
  await expectData([host], [host], { has: [before, after], lacks: ['since-the-recovery'] });
  await expectFree([host]);
});
