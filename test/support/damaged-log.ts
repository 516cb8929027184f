import { expect } from 'vitest';
import { waitFor, type LabHost } from '../../dist/lab/index.js';
import { out } from './cluster.js';

/** Changes one byte of a stopped member's write-ahead log, in the record that has this text. */
export async function damageLog(host: LabHost, text: string) {
  const found = await out(host, `grep -aboHF -m 1 ${text} ${host.dataDir}/server/db/etcd/member/wal/*.wal`);
  const [file, offset] = found.split(':');
  expect(offset, `${text} in the log of ${host.name}`).toMatch(/^\d+$/);
  await host.sh(`printf '#' | dd of=${file} bs=1 seek=${offset} conv=notrunc`);
}

export async function startUntilCrcMismatch(host: LabHost) {
  await host.sh(`systemctl start --no-block ${host.unit}`);
  const logs = `journalctl -u ${host.unit} --no-pager -o cat; cat ${host.path('/var/log/pods')}/*etcd*/etcd/*.log`;
  await waitFor('etcd to refuse its log', () => host.sh(`{ ${logs}; } | grep -qa 'crc mismatch'`), {
    everyMs: 500,
    timeoutMs: 180_000,
  });
}
