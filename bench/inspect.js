// Times `snapshots inspect` against OpenSSL's SHA-256, on snapshots that a real etcd has made.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { target } from './support/common.js';
import { atMost, meanOf, ratioOf, shown } from './support/interval.js';
import { makeSnapshots, timed, timedCommand, WRITES } from './support/snapshots.js';

const ROUNDS = 15;
let dir;

function measure(path) {
  const [sums, inspections] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    sums.push(timed(dir, 'openssl', 'dgst', '-sha256', path));
    inspections.push(timedCommand(dir, 'snapshots', 'inspect', path, '--json'));
  }
  if (sums.some(({ status }) => status !== 0)) throw new Error('openssl did not run');
  const { checksum, revision, keys } = JSON.parse(inspections[0].stdout);
  if (checksum !== 'ok' || !keys) throw new Error(`${path} was not read`);
  const secondsOf = (runs) => runs.map(({ seconds }) => seconds);
  const MiB = Math.round(statSync(path).size / 2 ** 20);
  const [ours, theirs] = [inspections, sums].map(secondsOf);
  console.log(`  ${MiB} MiB, ${revision} revisions, ${keys} keys`);
  console.log(`    inspect ${shown(meanOf(ours), 's')}; openssl ${shown(meanOf(theirs), 's')}`);
  return { MiB, revision, ours, theirs, peaks: inspections.map(({ peakMB }) => peakMB) };
}

export async function inspect() {
  dir = mkdtempSync(`${tmpdir()}/requorum-bench-`);
  try {
    const noise = randomBytes(2 ** 16);
    const paths = await makeSnapshots(dir, [WRITES / 10, WRITES], (_, bytes) => noise.subarray(0, bytes));
    const [small, large] = paths.map(measure);
    target('the snapshot has 1 GiB and 200,000 revisions', large.MiB >= 1024 && large.revision >= 200_000);
    atMost('its time', ratioOf(large.ours, large.theirs), 2, '× openssl');
    atMost('its memory', meanOf(large.peaks), 200, 'MB', 0);
    target('no worse than linear', ratioOf(large.ours, small.ours).value <= (1.2 * large.MiB) / small.MiB);
  } finally {
    rmSync(dir, { recursive: true });
  }
}
