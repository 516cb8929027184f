import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { readFirstSound } from '../../activities/snapshots/fetch-snapshot.js';
import { firstSound } from '../../core/actions/stage-snapshot/proof.js';
import { Fault, type Finding } from '../../core/finding.js';
import { snapshotCopy, type SnapshotCopy } from '../../core/snapshots/copies.js';
import { folderWith } from './support/files.js';

const SOUND = readFileSync(new URL('../fixtures/snapshots/etcd-snapshot-server-1-1767607200', import.meta.url));

/** Each copy is on a server of its own, and opens unless it is given a code to fail with. */
function tryCopies(...failures: (undefined | 'snapshot-corrupt' | 'invalid-input')[]) {
  const copies = failures.map(
    (_, at) => ({ place: { kind: 'server', node: `cp-${at + 1}`, path: '/daily' } }) as SnapshotCopy,
  );
  const { value } = firstSound(copies, function* (copy) {
    yield* [];
    const code = failures[copies.indexOf(copy)];
    if (code) throw Fault.of(code, 'it does not open', 'Take another.');
    return { at: copies.indexOf(copy) };
  }).next() as { value: { sound?: { opened: { at: number } }; problems: Finding[] } };
  return [value.sound?.opened.at, ...value.problems.map(({ severity, code }) => `${severity} ${code}`)];
}

test('a damaged copy is only a warning if another is sound', () => {
  expect(tryCopies('snapshot-corrupt', undefined, 'snapshot-corrupt')).toEqual([1, 'warning copy-unusable']);
  expect(tryCopies('snapshot-corrupt')).toEqual([undefined, 'error snapshot-corrupt']);
});

test('no other copy is read for a mistake in what was asked', () => {
  expect(tryCopies('invalid-input', undefined)).toEqual([undefined, 'error invalid-input']);
});

test('commands pass over a damaged copy and a missing one, and read none after the first that is sound', async () => {
  const folder = folderWith({ damaged: 'no snapshot', sound: SOUND });
  const copies = ['damaged', 'missing', 'sound', 'damaged'].map((name) =>
    snapshotCopy({ kind: 'file', path: `${folder}/${name}` }, 1, new Date(0)),
  );
  const read = (some: SnapshotCopy[]) => readFirstSound({ scratch: folder, progress: () => undefined }, {}, some);

  const { copy, content, passedOver } = await read(copies);
  expect([copy, content.entries.size > 0]).toEqual([copies[2], true]);
  expect(passedOver.map(([{ severity }]) => severity)).toEqual(['error', 'error']);
  expect(await read(copies.slice(0, 2))).toEqual({ passedOver });
});
