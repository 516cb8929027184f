import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { ZipFile } from 'yazl';
import { Fault } from '../../core/finding.js';
import { inspectSnapshot } from '../../snapshot/inspect.js';
import { BboltWriter, sealed } from './support/bbolt.js';
import { folderWith } from './support/files.js';

const [RUNS, SEED] = [Number(process.env.FUZZ_RUNS ?? 30), Number(process.env.FUZZ_SEED ?? 1)];

const fixture = (name: string) => readFileSync(new URL(`../fixtures/snapshots/${name}`, import.meta.url));
const PLAIN = fixture('etcd-snapshot-server-1-1767607200');
const ZIP = fixture('on-demand-server-1-1767610800.zip');
const PAGE = 4096;

function inspect(bytes: Buffer, folder = folderWith()) {
  writeFileSync(`${folder}/given`, bytes);
  return inspectSnapshot(`${folder}/given`, 'nightly', `${folder}/unzipped`);
}

/** `usable`, or the finding. Any other error fails the test. */
const outcome = (bytes: Buffer, folder?: string) =>
  inspect(bytes, folder).then(
    () => 'usable',
    (thrown: unknown) => {
      if (!(thrown instanceof Fault)) throw thrown;
      return thrown.findings.map(({ code, message }) => `${code}: ${message}`).join();
    },
  );

function flipped(bytes: Buffer, ...changes: [at: number, mask: number][]) {
  const copy = Buffer.from(bytes);
  for (const [at, mask] of changes) copy[at]! ^= mask;
  return copy;
}

function zipOf(...entries: Buffer[]) {
  const zip = new ZipFile();
  for (const [index, entry] of entries.entries()) zip.addBuffer(entry, `entry-${index}`);
  zip.end();
  return buffer(zip.outputStream);
}

describe('damage', () => {
  const body = PLAIN.subarray(0, -32);

  test.each<[string, RegExp, () => Buffer | Promise<Buffer>]>([
    ['an empty file', /^snapshot-incomplete: nightly .* 0 bytes/, () => Buffer.alloc(0)],
    ['a cut-off file', /^snapshot-incomplete/, () => PLAIN.subarray(0, 100_000)],
    ['a copy of member/snap/db', /^snapshot-incomplete/, () => body],
    ['a cut that looks like a trailer', /^snapshot-corrupt: .*checksum/, () => PLAIN.subarray(0, 10 * PAGE + 32)],
    ['one flipped bit', /^snapshot-corrupt: .*checksum/, () => flipped(PLAIN, [200_000, 1])],
    ['a checksum of nothing', /^snapshot-corrupt: .*no valid bbolt header/, () => sealed(Buffer.alloc(0))],
    ['a cut database, sealed', /^snapshot-corrupt: .*shorter than/, () => sealed(body.subarray(0, 10 * PAGE))],
    ['a cut-off zip', /^snapshot-corrupt: .*zip/, () => ZIP.subarray(0, 30_000)],
    ['a zip with a flipped byte', /^snapshot-corrupt/, () => flipped(ZIP, [20_000, 255])],
    ['a sound zip of a cut-off file', /^snapshot-incomplete/, () => zipOf(PLAIN.subarray(0, 5000))],
  ])('%s is refused', async (_, expected, bytes) => {
    expect(await outcome(await bytes())).toMatch(expected);
  });

  const entry = (revision: number, value = Buffer.alloc(0)): [Buffer, Buffer] => {
    const stamp = Buffer.alloc(17);
    stamp.writeUInt32BE(revision, 4);
    return [stamp, Buffer.concat([Buffer.from('\x0a\x01k'), value])];
  };
  const crafted = (top: (writer: BboltWriter) => number, claimedPages?: number) => {
    const writer = new BboltWriter(PAGE);
    return writer.finish({ key: top(writer) }, claimedPages);
  };
  const to = (...ids: number[]) => ids.map((id): [Buffer, number] => [Buffer.from('k'), id]);
  const nested = (writer: BboltWriter, depth: number, width: number): number =>
    depth ? writer.branch(to(...Array(width).fill(nested(writer, depth - 1, width)))) : writer.leaf([entry(2)]);

  /** Its directory says that it unpacks to `size`. */
  async function lyingZip(content: Buffer, size: number) {
    const zip = await zipOf(content);
    zip.writeUInt32LE(size, zip.lastIndexOf('PK\x01\x02') + 24);
    return zip;
  }

  test.each<[string, RegExp, () => Buffer | Promise<Buffer>]>([
    ['nothing: the crafted files are sound but for their one trap', /^usable$/, () => crafted((w) => nested(w, 5, 1))],
    ['a page that is its own child', /form a loop/, () => crafted((w) => w.branch(to(2)))],
    ['two pages that hold each other', /form a loop/, () => crafted((w) => (w.branch(to(3)), w.branch(to(2))))],
    ['a billion ways to one page', /form a loop/, () => crafted((w) => nested(w, 30, 2))],
    ['a tree with no end', /tree is broken/, () => crafted((w) => nested(w, 200, 1))],
    ['a child beyond the file', /outside the file/, () => crafted((w) => w.branch(to(2 ** 40)))],
    ['a header that claims a petabyte', /shorter than/, () => crafted((w) => w.leaf([]), 2 ** 38)],
    [
      'entries that all share one large value',
      /overlap/,
      () =>
        crafted((w) => {
          const id = w.leaf([entry(2, Buffer.alloc(500_000)), ...Array(5000).fill(entry(3))]);
          const [page] = w.pages;
          for (let at = 32; at <= 5001 * 16; at += 16) {
            page.copy(page, at, 16, 32);
            page.writeUInt32LE(page.readUInt32LE(20) - (at - 16), at + 4);
          }
          return id;
        }),
    ],
    ['a zip of zeros', /holds no snapshot/, () => zipOf(Buffer.alloc(2 ** 24))],
    ['a zip that unpacks to far more than its size', /zip bomb/, () => lyingZip(PLAIN, 2 ** 32 - 2)],
    ['a zip that unpacks to more than it says', /too many bytes/, () => lyingZip(PLAIN, 70_000)],
  ])('%s ends at once', async (_, expected, bytes) => {
    expect(await outcome(await bytes())).toMatch(expected);
  });

  test('a file or a zip beyond the limit is refused unread, and the limit is above 8 GiB', async () => {
    const path = `${folderWith({ sparse: body })}/sparse`;
    truncateSync(path, 32 * 2 ** 30 + 32);
    await expect(inspectSnapshot(path, 'nightly', '')).rejects.toThrow(/larger than the limit of 32.0 GiB/);

    const zip = new ZipFile();
    zip.addBuffer(PLAIN, 'entry', { forceZip64Format: true });
    zip.end();
    const bytes = await buffer(zip.outputStream);
    bytes.writeBigUInt64LE(2n ** 40n, bytes.indexOf(Buffer.of(1, 0, 24, 0), bytes.lastIndexOf('PK\x01\x02')) + 4);
    expect(await outcome(bytes)).toMatch(/unpacks to more than 32.0 GiB/);
  });
});

// FUZZ_RUNS and FUZZ_SEED make it long.
describe('fuzzing', { timeout: 20_000 + RUNS * 200 }, () => {
  const body = PLAIN.subarray(0, -32);
  const flips = (place: fc.Arbitrary<number>, maxLength: number) =>
    fc.array(fc.tuple(place, fc.integer({ min: 1, max: 255 })), { minLength: 1, maxLength });
  const inPage = (bytes: number) =>
    fc.tuple(fc.nat(body.length / PAGE - 1), fc.nat(bytes)).map(([page, at]) => page * PAGE + at);
  const pageId = fc.nat(body.length / PAGE - 1);

  test.each<[string, string[], fc.Arbitrary<Buffer>]>([
    [
      'page headers under a valid checksum',
      ['snapshot-corrupt', 'usable'],
      flips(inPage(63), 8).map((some) => sealed(flipped(body, ...some))),
    ],
    [
      'any bytes under a valid checksum',
      ['snapshot-corrupt', 'usable'],
      flips(inPage(PAGE - 1), 400).map((some) => sealed(flipped(body, ...some))),
    ],
    [
      'pages in the place of others',
      ['snapshot-corrupt', 'usable'],
      fc.array(fc.tuple(pageId, pageId), { minLength: 1, maxLength: 12 }).map((moves) => {
        const copy = Buffer.from(body);
        for (const [from, to] of moves) body.copy(copy, to * PAGE, from * PAGE, (from + 1) * PAGE);
        return sealed(copy);
      }),
    ],
    ['a flipped byte', ['snapshot-corrupt'], flips(fc.nat(PLAIN.length - 1), 1).map((some) => flipped(PLAIN, ...some))],
    [
      'a cut',
      ['snapshot-incomplete'],
      fc
        .nat(PLAIN.length - 1)
        .filter((n) => n % 512 !== 32)
        .map((n) => PLAIN.subarray(0, n)),
    ],
    ['a cut zip', ['snapshot-corrupt'], fc.integer({ min: 2, max: ZIP.length - 1 }).map((n) => ZIP.subarray(0, n))],
    [
      "a zip's data",
      ['snapshot-corrupt'],
      flips(fc.integer({ min: 100, max: ZIP.length - 200 }), 20)
        .filter((some) => some.length > 4)
        .map((some) => flipped(ZIP, ...some)),
    ],
    [
      "a zip's directory",
      ['snapshot-corrupt', 'snapshot-format', 'usable'],
      flips(fc.integer({ min: ZIP.length - 110, max: ZIP.length - 1 }), 3).map((some) => flipped(ZIP, ...some)),
    ],
  ])('%s: every outcome is one of %j', async (_, expected, files) => {
    const folder = folderWith();
    const outcomes = new Set<string>();
    for (let run = 0; run < RUNS; run++) {
      const [bytes] = fc.sample(fc.noBias(files), { seed: SEED * 1_000_003 + run, numRuns: 1 });
      const began = process.cpuUsage();
      outcomes.add((await outcome(bytes, folder)).replace(/:.*/s, ''));
      expect(process.cpuUsage(began).user, `microseconds of run ${run}`).toBeLessThan(2_000_000);
    }
    expect([...outcomes].sort()).toEqual(expected);
  });
});
