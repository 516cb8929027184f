import { expect, test } from 'vitest';
import { firstSound } from '../../core/actions/stage-snapshot/proof.js';
import { Fault, type Finding } from '../../core/finding.js';
import type { SnapshotCopy } from '../../core/snapshots/copies.js';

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
