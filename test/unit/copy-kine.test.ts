import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { copyKine } from '../../activities/snapshots/copy-kine.js';
import { folderWith } from './support/files.js';
import { query } from './support/kine.js';
import { seeded } from './support/plans.js';

interface Row {
  revision: number;
  name: string;
  createdAt: number;
  isDeletion: boolean;
  previous?: Row | undefined;
}

const entryOf = ({ name, revision, createdAt }: Row) => ({
  key: Buffer.from(name),
  value: Buffer.from(`${name}@${revision}`),
  revision,
  createdAt,
  lease: name.endsWith('7') ? 3600 : 0,
});

/** A kine that takes the next of `moves` before each answer. A number writes that key, or deletes it if negative. */
class BusyKine {
  readonly rows: Row[] = [];
  compacted = 0;

  constructor(
    private readonly order: 'name' | 'revision',
    private readonly moves: (number | 'compact')[][] = [],
  ) {
    this.write('compact_rev_key');
    for (let n = 1; n <= 120; n++) this.write(`/k${(n * 37) % 120}`);
  }

  liveAt = (revision = this.rows.length) =>
    [...new Map(this.rows.slice(1, revision).map((row) => [row.name, row])).values()].filter((row) => !row.isDeletion);

  write(name: string, isDeletion = false) {
    const [revision, previous] = [this.rows.length + 1, this.liveAt().find((row) => row.name === name)];
    if (previous || !isDeletion)
      this.rows.push({ revision, name, isDeletion, previous, createdAt: previous?.createdAt ?? revision });
  }

  private async goOn() {
    await nextTurn();
    for (const move of this.moves.shift() ?? [])
      if (move === 'compact') this.compacted = Math.max(this.compacted, this.rows.length - 1);
      else this.write(`/k${Math.abs(move)}`, move < 0);
  }

  async lastWrite(key: Buffer) {
    await this.goOn();
    return { written: this.liveAt().find(({ name }) => name === `${key}`)?.revision, revision: this.rows.length };
  }

  count = () => this.goOn().then(() => ({ keys: this.liveAt().length, revision: this.rows.length }));

  isCompacted = async (revision: number) => revision < this.compacted;

  async page(after: Buffer | undefined, revision: number, limit: number) {
    await this.goOn();
    if (revision < this.compacted) return undefined;
    const from = this.rows.slice(0, revision).findLast(({ name }) => name === `${after}`);
    const rest = this.liveAt(revision)
      .sort((a, b) => (a[this.order] < b[this.order] ? -1 : 1))
      .filter((row) => !from || row[this.order] > from[this.order]);
    return { entries: rest.slice(0, limit).map(entryOf), more: rest.length > limit };
  }

  async *writesFrom(revision: number, signal: AbortSignal) {
    if (revision - 1 < this.compacted) return;
    for (let next = revision; !signal.aborted; await nextTurn()) {
      // It lags, as a watch does.
      const rows = this.rows.slice(next - 1, next + 1);
      next += rows.length;
      yield rows.map((row) => ({ ...entryOf(row), ...row, previous: row.previous && entryOf(row.previous) }));
    }
  }
}

async function copy(kine: BusyKine, history: number) {
  const path = `${folderWith()}/copy`;
  const revision = await copyKine({ progress() {}, signal: new AbortController().signal }, kine, path, history);
  return { path, revision };
}

const move = fc.oneof({ weight: 6, arbitrary: fc.integer({ min: -130, max: 130 }) }, fc.constant('compact' as const));

test.each(['name', 'revision'] as const)('with keys in order of %s, a copy is of one revision', (order) =>
  fc.assert(
    fc.asyncProperty(fc.array(fc.array(move, { maxLength: 40, size: 'max' })), fc.nat(40), async (moves, history) => {
      const kine = new BusyKine(order, moves);
      const began = kine.rows.length;
      const { path, revision } = await copy(kine, history);
      expect(revision).toBeGreaterThanOrEqual(began);
      const live = query(
        path,
        `SELECT id, name, CAST(value AS TEXT), iif(created, id, create_revision), lease FROM kine
         WHERE id IN (SELECT max(id) FROM kine GROUP BY name) AND NOT deleted AND name LIKE '/%' ORDER BY id`,
      );
      const wanted = kine.liveAt(revision).sort((a, b) => a.revision - b.revision);
      expect(live.map((row) => Object.values(row))).toEqual(
        wanted.map(entryOf).map((one) => [one.revision, `${one.key}`, `${one.value}`, one.createdAt, one.lease]),
      );
      // Its history has no gap, and ends at its revision.
      const [{ from }] = query(path, `SELECT prev_revision AS "from" FROM kine WHERE name = 'compact_rev_key'`);
      expect(query(path, `SELECT count(*) AS n, max(id) AS last FROM kine WHERE id > ${from}`)).toEqual([
        { n: revision - Number(from), last: revision > Number(from) ? revision : null },
      ]);
    }),
    // The example writes the last key of the first page, and then compacts.
    { ...seeded(6), examples: [[[[], [], [], [10, 5, 6, 'compact']], 5]] },
  ),
);

test('its history begins at the compaction point, or where the limit says', async () => {
  const kine = new BusyKine('name');
  kine.compacted = 77;
  const from = async (history: number) =>
    query((await copy(kine, history)).path, `SELECT prev_revision FROM kine WHERE name = 'compact_rev_key'`);
  expect([await from(1000), await from(10)]).toEqual([[{ prev_revision: 77 }], [{ prev_revision: 111 }]]);
});

test('a key that the pages left out fails the copy', async () => {
  const kine = new BusyKine('name');
  const page = kine.page.bind(kine);
  kine.page = (...request) =>
    page(...request).then((all) => all && { ...all, entries: all.entries.filter(({ revision }) => revision !== 5) });
  await expect(copy(kine, 10)).rejects.toThrow('kine counts 120 keys at revision 121, but gave 119');
});

test('a watch that kine ends begins the copy anew, but not for ever', async () => {
  const kine = new BusyKine('name');
  const watch = kine.writesFrom.bind(kine);
  let ends = 2;
  kine.writesFrom = (revision, signal) => watch(revision, ends-- > 0 ? AbortSignal.abort() : signal);
  expect((await copy(kine, 10)).revision).toBe(121);
  ends = Infinity;
  await expect(copy(kine, 10)).rejects.toThrow('keeps ending the watch');
});
