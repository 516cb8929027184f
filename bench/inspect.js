// Times `snapshots inspect` against sha256sum, on snapshots that a real etcd has made.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { target } from './support/common.js';
import { makeSnapshots, peakOf, timed, timedCommand, typical, WRITES } from './support/snapshots.js';

const ROUNDS = 5;
let dir;

function measure(path) {
  const [sums, inspections] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    sums.push(timed(dir, 'sha256sum', path));
    inspections.push(timedCommand(dir, 'snapshots', 'inspect', path, '--json'));
  }
  const { checksum, revision, keys } = JSON.parse(inspections[0].stdout);
  if (checksum !== 'ok' || !keys) throw new Error(`${path} was not read`);
  return {
    ...{ MiB: Math.round(statSync(path).size / 2 ** 20), revision, keys },
    ...{ sha256sum: typical(sums), inspect: typical(inspections) },
    peakMB: peakOf(inspections),
  };
}

export async function inspect() {
  dir = mkdtempSync(`${tmpdir()}/requorum-bench-`);
  try {
    const noise = randomBytes(2 ** 16);
    const paths = await makeSnapshots(dir, [WRITES / 10, WRITES], (_, bytes) => noise.subarray(0, bytes));
    const [small, large] = paths.map(measure);
    console.table([small, large]);
    target('the snapshot has 1 GiB and 200,000 revisions', large.MiB >= 1024 && large.revision >= 200_000);
    target('at most twice the time of sha256sum', large.inspect <= 2 * large.sha256sum);
    target('under 300 MB', large.peakMB < 300);
    target('no worse than linear', large.inspect / large.MiB <= (1.2 * small.inspect) / small.MiB);
  } finally {
    rmSync(dir, { recursive: true });
  }
}
