import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { nextRevision, revisionOvertaken } from '../../core/etcd/revision.js';
import { chooseSurvivor } from '../../core/etcd/survivors.js';
import { mayHaveServed } from '../../core/actions/put-back/findings.js';
import { unusedSteps } from '../../core/actions/put-back/survey.js';
import { bindSteps } from '../../core/runbook/bind.js';
import { packageFile } from '../../remote/package-files.js';
import { bumpRevision } from '../../snapshot/bump.js';
import { inspectSnapshot } from '../../snapshot/inspect.js';
import { BboltWriter } from './support/bbolt.js';
import { journalOf, member, server } from './support/nodes.js';
import { parse, planOf, seeded } from './support/plans.js';

const NOW = Date.parse('2026-12-01');
const shipped = (name: string) => readFileSync(packageFile(`runbooks/${name}.yaml`), 'utf8');

describe('the next revision', () => {
  test('is above the last, whether or not anything remembers that, and whatever the cluster wrote meanwhile', () => {
    const restore = fc.record({ seconds: fc.integer({ min: 15, max: 1e7 }), rate: fc.nat(1e4), known: fc.boolean() });
    fc.assert(
      fc.property(fc.array(restore, { minLength: 2 }), (restores) => {
        let [now, revision] = [NOW, 550];
        for (const { seconds, rate, known } of restores) {
          [now, revision] = [now + seconds * 1000, revision + seconds * rate];
          const next = nextRevision(known ? revision : 289, now);
          expect(next).toBeGreaterThan(revision);
          expect(Number.isSafeInteger(next)).toBe(true);
          revision = next;
        }
      }),
      seeded(200),
    );
  });

  test('is far above one that is ahead of the clock', () => {
    const ahead = nextRevision(0, NOW + 86_400_000);
    expect(nextRevision(ahead, NOW)).toBe(ahead + 1e9);
  });

  test('is refused once a member has come close to it', () => {
    const codes = (revision: number) => revisionOvertaken([server(1, { revision })], 5e6).map(({ code }) => code);
    expect([codes(1e6), codes(5e6 - 10), codes(6e6)]).toEqual([[], ['plan-outdated'], ['plan-outdated']]);
  });
});

describe('a file', () => {
  const dir = mkdtempSync(`${tmpdir()}/requorum-revision-`);
  afterAll(() => rmSync(dir, { recursive: true }));
  const stamp = (revision: number) =>
    Buffer.from(`${revision.toString(16).padStart(16, '0')}5f${'0'.repeat(16)}`, 'hex');
  const key: [Buffer, Buffer] = [stamp(7), Buffer.from('\x0a\x01k\x2a\x01v', 'latin1')];
  function read(bytes: Buffer) {
    writeFileSync(`${dir}/db`, bytes);
    return inspectSnapshot(`${dir}/db`, 'db', '');
  }

  test('that etcdutl has bumped is sound, and its empty entry is no key', async () => {
    const writer = new BboltWriter(4096);
    const bytes = writer.finish({ key: writer.tree([key, [stamp(1007), Buffer.alloc(0)]]) });
    expect(await read(bytes)).toMatchObject({ revision: 1007, keys: 1 });
  });

  test.each([1024, 4096, 65_536])('with pages of %i bytes keeps its content when we bump it', async (pageSize) => {
    const writer = new BboltWriter(pageSize);
    const meta = [...'abcdefghij'].map((name): [Buffer, Buffer] => [Buffer.from(name), Buffer.alloc(200)]);
    const bytes = writer.finish({ key: writer.tree([key]), meta: writer.tree(meta) });
    const { digest } = await read(bytes);
    const { head, end, tail, sha256 } = await bumpRevision(`${dir}/db`, 2 ** 50);
    const patched = Buffer.concat([head, bytes.subarray(head.length, end), tail]);
    expect(await read(patched)).toMatchObject({ revision: 2 ** 50, digest, sha256 });
  });
});

describe('an undo', () => {
  const plan = planOf(shipped('restore-snapshot'));
  const seed = (change: object, ...steps: string[]) => ({
    ...{ ...server(1), hasFence: true, member: 'cp-1-new', ...change },
    journal: journalOf(['op stop stop-service', ...steps]),
  });

  test.each([
    ['nothing was reset', [seed({ member: member(1).name })], [], false],
    ['the seed was reset, and never started', [seed({}, 'op reset cluster-reset')], [], false],
    ['the seed was started', [seed({}, 'op reset cluster-reset', 'op restart start-service')], [], true],
    ['a person lifted its fence', [seed({ hasFence: false }, 'op reset cluster-reset')], [], true],
    ['the seed is off', [server(2)], [plan.operation.nodes[0]!], true],
    ['a peer is off', [seed({}, 'op reset cluster-reset')], [plan.operation.nodes[1]!], false],
  ])('rebuilds only if a client may have seen the restored data: %s', (_, servers, absent, expected) => {
    expect(mayHaveServed(plan, servers, absent)).toBe(expected);
  });

  test('either rebuilds, or starts the servers as they were', () => {
    const undo = { operation: 'op', steps: [], members: {}, harmless: false };
    const steps = bindSteps(parse(shipped('undo')), {});
    const unused = (rebuilds: boolean) => [...unusedSteps(steps, { ...undo, rebuilds }).keys()];
    expect(unused(true)).toEqual(['start']);
    expect(unused(false).join(' ')).toBe('reset save restore restart control-planes tidy wipe-db rejoin');
  });
});

describe('the seed of a rebuild', () => {
  const servers = [server(1), server(2)];
  const held = (revision: number, keys: Record<string, [number, string]>, members = [member(1), member(2)]) => ({
    ...{ revision, members },
    keys: new Map(Object.entries(keys).map(([key, [at, hash]]) => [key, { revision: at, hash, bytes: 1 }])),
  });
  const verdict = (first: object, second: object, given?: string) =>
    chooseSurvivor(servers, { 'cp-1': first, 'cp-2': second } as never, given).findings[0]!.code;

  test.each([
    ['one is only behind', held(9, { a: [9, 'new'], b: [8, 'x'] }), held(7, { a: [5, 'old'] }), 'seed-chosen'],
    ['a value differs', held(9, { a: [5, 'x'] }), held(9, { a: [5, 'y'] }), 'data-differs'],
    ['a value differs in the one that is ahead', held(9, { a: [5, 'x'] }), held(7, { a: [5, 'y'] }), 'data-differs'],
    ['a key is missing at the same revision', held(9, {}), held(9, { a: [5, 'y'] }), 'data-differs'],
  ])('%s', (_, first, second, code) => {
    expect(verdict(first, second)).toBe(code);
    expect(verdict(first, second, 'cp-1')).toBe('seed-chosen');
  });

  test('a member that is stored with no name belongs, unless another has taken its address', () => {
    const nameless = [member(1), { ...member(2), name: '' }];
    expect(verdict(held(9, {}, nameless), held(9, {}, nameless))).toBe('seed-chosen');
    expect(verdict(held(9, {}, nameless), held(3, {}, [{ ...member(2), id: 'other' }]))).toBe('databases-differ');
  });

  test('one that is stored under its former name belongs, unless it has been restored by itself since', () => {
    const former = [member(1), { ...member(2), name: 'cp-2-former' }];
    expect(verdict(held(9, {}, former), held(9, {}, former))).toBe('seed-chosen');
    expect(verdict(held(9, {}, former), held(3, {}, former.slice(1)))).toBe('databases-differ');
  });
});
