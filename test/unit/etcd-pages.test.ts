import { expect, onTestFinished, test } from 'vitest';
import { EtcdMember } from '../../remote/etcd.js';
import { Kine } from '../../remote/kine.js';

const KEYS = Array.from({ length: 1200 }, (_, at) => `/registry/é${String(at).padStart(4, '0')}`);
const AS_READ = KEYS.map((key) => Buffer.from(key).toString('latin1'));

/** It has KEYS at revision 7, and dials nothing. */
function serving(member: EtcdMember, dropsNul = false) {
  onTestFinished(() => member.close());
  member.client.kv.range = async ({ key, range_end: end, revision, limit }) => {
    expect([revision, limit > 0]).toEqual([7, true]);
    const from = dropsNul && key.at(-1) === 0 ? key.subarray(0, -1) : key;
    const left = KEYS.map((one) => Buffer.from(one)).filter(
      (one) => one.compare(from) >= 0 && (!end[0] || one.compare(end) < 0),
    );
    return { kvs: left.slice(0, limit).map((one) => ({ key: one, mod_revision: '5' })), more: left.length > limit };
  };
  return member;
}

async function all(items) {
  const found = [];
  for await (const item of items) found.push(item);
  return found;
}

test('etcd gives every key once, to a comparison and to a recording', async () => {
  const etcd = serving(new EtcdMember('/no-socket'));
  expect((await all(etcd.everyKey(7, true))).map(({ key }) => key)).toEqual(AS_READ);
  const pages = await all(etcd.changes.pagesAt(7));
  expect(pages.map((page) => page.length)).toEqual([500, 500, 200]);
  expect(pages.flat().map(({ key }) => String(key))).toEqual(KEYS);
});

test.each([false, true])('kine gives every key once, when it repeats the last of a page: %s', async (dropsNul) => {
  const kine = serving(new Kine('/no-socket'), dropsNul);
  expect((await all(kine.everyKey(7))).map(({ key }) => key)).toEqual(AS_READ);
  kine.view = async () => ({ revision: 7 });
  expect([...(await kine.revisionsUnder('/registry/'))]).toEqual(KEYS.map((key) => [key.slice(10), 5]));
});
