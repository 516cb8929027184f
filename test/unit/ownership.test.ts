import { describe, expect, test } from 'vitest';
import { areDifferentClusters } from '../../core/cluster/identity.js';
import { unusedToken } from '../../core/preflight/snapshot-fit.js';
import { chooseCopies, describePlace, snapshotCopy } from '../../core/snapshots/copies.js';
import { nextToRead, oneClustersCopies, ownership, sharedFolder, type Owner } from '../../core/snapshots/ownership.js';
import type { Origin, StoredCopy } from '../../core/snapshots/storage.js';

const at = (hour: number) => 1700000000 + hour * 3600;
const nameOf = (hour: number, node = 'cp-1') => `etcd-snapshot-${node}-${at(hour)}`;
const urlOf = (hour: number, node?: string) => `s3://b/${nameOf(hour, node)}`;

const OURS = { cluster: 'ours', authority: 'our-ca', tokens: ['t'] };
const THEIRS = { cluster: 'theirs', authority: 'their-ca', tokens: ['t'] };
const OWNER: Owner = { servers: [{ id: 'ours', authority: 'our-ca' }], tokens: ['t'], fileToken: 't', nodes: ['cp-1'] };
const NO_DATABASE = { servers: [{ authority: 'our-ca' }] };

/** `inside` is what fetching it shows: nothing, if it is damaged. Metadata never has the authority. */
function uploaded(hour: number, inside: Origin | undefined, { node = 'cp-1', labelled = true } = {}) {
  const copy = snapshotCopy({ kind: 's3', bucket: 'b', key: nameOf(hour, node) }, 2 ** 21 + 32, new Date(0));
  return { ...copy, inside, origin: inside && labelled ? { ...inside, authority: undefined, node } : undefined };
}
const local = (hour: number, inside: Origin) => ({
  ...uploaded(hour, inside),
  place: { kind: 'server' as const, node: 'cp-1', path: `/s/${nameOf(hour)}` },
});

function choose(copies: ReturnType<typeof uploaded>[], change: Partial<Owner> = {}, beforeHour?: number) {
  const [owner, read] = [{ ...OWNER, ...change }, [] as StoredCopy[]];
  const before = beforeHour === undefined ? undefined : new Date(at(beforeHour) * 1000).toISOString();
  for (let copy; (copy = nextToRead(copies, owner, read, before)); read.push(copy))
    if (copy.inside) copy.origin = { ...copy.origin, ...copy.inside };
  const { own, refusal, twin, notes } = ownership(copies, owner, before);
  const chosen = refusal ? [] : chooseCopies({ kind: 'newest', before }, own).map(({ place }) => describePlace(place));
  return { chosen, refusal, twin, notes: notes.map(({ code }) => code), fetched: read.length };
}

describe('latest and before:', () => {
  test('on a plain cluster nothing is fetched to choose, and nothing is said', () => {
    expect(choose([uploaded(1, OURS), uploaded(2, OURS)])).toEqual({ chosen: [urlOf(2)], notes: [], fetched: 0 });
  });

  test('another cluster with the same token and node name is passed over, without fetching it', () => {
    const copies = [uploaded(1, OURS), uploaded(2, THEIRS), uploaded(3, OURS), uploaded(4, THEIRS)];
    expect(choose(copies)).toEqual({ chosen: [urlOf(3)], notes: ['snapshots-passed-over'], fetched: 0 });
    expect(choose(copies, {}, 3).chosen).toEqual([urlOf(1)]);
  });

  test('an object with no metadata is fetched to learn whose it is', () => {
    const copies = [1, 2, 3].map((hour) => uploaded(hour, hour === 3 ? THEIRS : OURS, { labelled: false }));
    expect(choose(copies)).toMatchObject({ chosen: [urlOf(2)], fetched: 2 });
  });

  test('a damaged one that may be ours is not passed over', () => {
    expect(choose([uploaded(1, OURS), uploaded(2, undefined)]).chosen).toEqual([urlOf(2)]);
  });

  test('an upload that another cluster has overwritten is no copy of our file', () => {
    expect(choose([local(1, OURS), uploaded(1, THEIRS)]).chosen).toEqual([`cp-1:/s/${nameOf(1)}`]);
  });

  test('a snapshot from before the authority was rotated is still ours, also with no database left', () => {
    const copies = () => [uploaded(1, { ...OURS, authority: 'old-ca' }), uploaded(2, THEIRS), uploaded(3, OURS)];
    expect(choose(copies(), {}, 3).chosen).toEqual([urlOf(1)]);
    expect(choose(copies(), NO_DATABASE, 3).chosen).toEqual([urlOf(1)]);
  });

  test('with no database the authority decides, at the cost of one fetch for each cluster', () => {
    const copies = [uploaded(1, OURS), uploaded(2, OURS), uploaded(3, THEIRS), uploaded(4, THEIRS)];
    expect(choose(copies, NO_DATABASE)).toMatchObject({ chosen: [urlOf(2)], fetched: 2 });
  });

  test("where only another cluster has saved, the refusal gives that one's place", () => {
    expect(choose([uploaded(1, THEIRS)]).refusal).toMatchObject({
      code: 'snapshot-other-cluster',
      remedy: expect.stringContaining(`--set snapshot=${urlOf(1)}`),
    });
  });

  test('servers with nothing on them take the one cluster that the token opens, and do not choose between two', () => {
    const locked = { ...THEIRS, tokens: ['u'] };
    expect(choose([uploaded(1, OURS), uploaded(2, locked)], { servers: [{}] }).chosen).toEqual([urlOf(1)]);
    expect(choose([uploaded(1, OURS), uploaded(2, THEIRS)], { servers: [{}] }).refusal?.code).toBe(
      'snapshot-ambiguous',
    );
  });

  test('servers of two clusters do not choose between them', () => {
    const servers = [...OWNER.servers, { id: 'theirs', authority: 'their-ca' }];
    expect(choose([uploaded(1, OURS), uploaded(2, THEIRS)], { servers }).refusal?.code).toBe('snapshot-ambiguous');
  });

  test.each([true, false])("a new cluster does not hide what the file's token opens (metadata: %s)", (labelled) => {
    const real = uploaded(1, { ...THEIRS, tokens: ['old'] }, { labelled });
    expect(choose([real, uploaded(2, OURS)], { fileToken: 'old' }).refusal).toMatchObject({
      code: 'snapshot-ambiguous',
      remedy: expect.stringMatching(`^Keep every token.* --set snapshot=${urlOf(1)}, or --set snapshot=${urlOf(2)}$`),
    });
  });

  test('a token that has only been rotated is no reason to refuse', () => {
    const copies = [uploaded(1, { ...OURS, tokens: ['old'] }), uploaded(2, OURS)];
    expect(choose(copies, { fileToken: 'old' }).chosen).toEqual([urlOf(2)]);
  });

  test('a cluster that was founded anew under the old authority finds its old snapshots, and does not hide them', () => {
    const former = () => uploaded(1, { ...OURS, cluster: 'former' });
    expect(choose([former()]).chosen).toEqual([urlOf(1)]);
    expect(choose([former(), uploaded(2, OURS)]).refusal?.code).toBe('snapshot-ambiguous');
    expect(choose([uploaded(0, OURS), former()]).chosen).toEqual([urlOf(0)]);
  });

  test('the upload of a node that is not ours may be of a copy of the cluster, unless ours took none before it', () => {
    const stranger = () => uploaded(2, OURS, { node: 'dr-1' });
    expect(choose([uploaded(1, OURS), stranger()]).twin?.remedy).toContain(urlOf(1));
    expect(choose([stranger()]).twin).toBeUndefined();
    expect(choose([stranger(), uploaded(3, OURS)]).twin).toBeUndefined();
  });

  test('a replaced server that saved in the same round as ours costs no refusal, and ours is taken', () => {
    const { chosen, twin } = choose([uploaded(1, OURS, { node: 'cp-0' }), uploaded(1, OURS)]);
    expect([chosen, twin]).toEqual([[urlOf(1)], undefined]);
  });

  test('a scheduled upload that its server lacks, though it has older ones, may be of a copy with the same names', () => {
    expect(choose([local(1, OURS), uploaded(1, OURS), uploaded(2, OURS)]).twin?.remedy).toContain(`/s/${nameOf(1)}`);
    expect(choose([local(1, OURS), local(2, OURS), uploaded(2, OURS)]).twin).toBeUndefined();
    expect(choose([uploaded(1, OURS), uploaded(2, OURS)]).twin).toBeUndefined();
  });

  test('two snapshots of one second give the same choice in either order', () => {
    const copies = [uploaded(1, OURS, { node: 'cp-2' }), uploaded(1, OURS)];
    const both = { nodes: ['cp-1', 'cp-2'] };
    expect([choose(copies, both).chosen, choose(copies.toReversed(), both).chosen]).toEqual([[urlOf(1)], [urlOf(1)]]);
  });
});

test("a name that two clusters have means this one's, and with neither is refused", () => {
  const copies = [uploaded(1, THEIRS), local(1, OURS)];
  expect(oneClustersCopies(nameOf(1), copies, OWNER.servers)).toEqual([copies[1]]);
  expect(oneClustersCopies(nameOf(1), copies, [{}])).toMatchObject({ code: 'snapshot-ambiguous' });
  expect(oneClustersCopies(nameOf(1), copies.slice(0, 1), OWNER.servers)).toEqual([copies[0]]);
});

test('a folder that two clusters upload to is an error', () => {
  expect(sharedFolder([uploaded(1, OURS), uploaded(2, THEIRS)])).toMatchObject([{ severity: 'error' }]);
  expect(sharedFolder([uploaded(1, OURS), local(2, THEIRS)])).toEqual([]);
});

test.each([
  [{ id: 'a', authority: 'old' }, { id: 'a', authority: 'new' }, false],
  [{ id: 'a', authority: 'x' }, { id: 'b', authority: 'x' }, true],
  [{ id: 'a', authority: 'x' }, { authority: 'y' }, true],
  [{ id: 'a', authority: 'x' }, {}, false],
])('%j and %j are different clusters: %s', (a, b, expected) => {
  expect(areDifferentClusters(a, b)).toBe(expected);
});

test('a token that does not open one snapshot is to be kept', () => {
  expect(unusedToken('s', '/prod.token', 'server/token').remedy).toMatch(/^Keep it.* to a new file/);
});
