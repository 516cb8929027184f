// From a server's files to the doctor's repair and the plan, where a write-ahead log is damaged.
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import crc32c from 'crc-32/crc32c.js';
import protobuf from 'protobufjs';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { comparableDatabases } from '../../activities/observe/databases.js';
import { Session } from '../../activities/session.js';
import { diagnose } from '../../core/doctor/diagnose.js';
import { beyondTheFile } from '../../core/etcd/damaged-log.js';
import { parsePlan } from '../../core/planner/stored-plan.js';
import { compareDatabases } from '../../core/preflight/observables.js';
import { encrypt, tokenHash } from '../../lab/stand-in/token.js';
import { readRemains } from '../../snapshot/wal.js';
import { BboltWriter } from './support/bbolt.js';
import { refusal } from './support/files.js';
import { DOWN, journalOf, member } from './support/nodes.js';
import { errorsAmong, NOW, outline, RecordedCluster, shipped, SNAPSHOT } from './support/planning.js';

vi.mock('../../activities/observe/logs.js', () => ({
  readLogs: async (session, { node }) => ({ texts: { journal: session.host(node).journal } }),
}));

const scratch = mkdtempSync(`${tmpdir()}/requorum-log-`);
afterAll(() => rmSync(scratch, { recursive: true }));

function message(fields: Record<number, number | string | Buffer>): Buffer {
  const writer = protobuf.Writer.create();
  for (const [field, value] of Object.entries(fields))
    if (typeof value === 'number') writer.uint32(+field * 8).uint32(value);
    else writer.uint32(+field * 8 + 2).bytes(Buffer.from(value));
  return Buffer.from(writer.finish());
}

/** Entry N puts /key/N in a transaction, as an API server does, and is committed at once. */
function logUpTo(last: number): Buffer {
  let crc = 0;
  const framed = (type: number, data: Buffer) => {
    const record = message({ 1: type, 2: (crc = crc32c.buf(data, crc) >>> 0), 3: data });
    const frame = Buffer.alloc(8 + Math.ceil(record.length / 8) * 8);
    frame.writeUInt32LE(record.length);
    record.copy(frame, 8);
    return frame;
  };
  const records = Array.from({ length: last }, (_, at) => {
    const request = message({ 6: message({ 2: message({ 2: message({ 1: `/key/${at + 1};`, 2: 'value' }) }) }) });
    return [framed(2, message({ 2: 2, 3: at + 1, 4: request })), framed(3, message({ 1: 2, 3: at + 1 }))];
  });
  return Buffer.concat([...records.flat(), Buffer.alloc(1024)]);
}

const overwritten = (bytes: Buffer, at: number, length = 1) => Buffer.from(bytes).fill('#', at, at + length);
const damagedAt = (log: Buffer, entry: number, length = 1) => overwritten(log, log.indexOf(`/key/${entry};`), length);
const uint64 = (value: number) => Buffer.from(value.toString(16).padStart(16, '0'), 'hex');

function fileUpTo(last: number, servers = 1, { password = 'secret', hasBootstrap = true, alarm = false } = {}) {
  const writer = new BboltWriter(1024);
  const bucket = (entries: [string | Buffer, string | Buffer][]) =>
    writer.tree(entries.map(([key, value]) => [Buffer.from(key), Buffer.from(value)]));
  const keys = Array.from({ length: last }, (_, at) => [`/key/${at + 1};`, 'value']);
  if (hasBootstrap) keys[0] = [`/bootstrap/${tokenHash(password)}`, SEALED[password]];
  const stamp = (revision: number) => Buffer.concat([uint64(revision), Buffer.from('_'), uint64(0)]);
  const stored = (n: number) => JSON.stringify({ id: n, name: member(n).name, peerURLs: [member(n).peerUrl] });
  return writer.finish({
    key: bucket(keys.map(([key, value], at) => [stamp(at + 1), message({ 1: key, 5: value })])),
    meta: bucket([
      ['consistent_index', uint64(last)],
      ['term', uint64(2)],
    ]),
    members: bucket(Array.from({ length: servers }, (_, at) => [`${at + 1}`, stored(at + 1)])),
    lease: bucket([['lease-1', '']]),
    alarm: bucket(alarm ? [[Buffer.of(2), '']] : []),
  });
}
const SEALED = { secret: encrypt('secret', '{}'), other: encrypt('other', '{}') };

interface Files {
  file: Buffer | Error;
  log: Buffer;
  journal?: string;
}

/** Stopped servers with these files. The others of the `count` are off. */
async function stoppedWith(hosts: Files[], count = hosts.length, query = {}) {
  const cluster = new RecordedCluster(count, 0).set({ seen: DOWN });
  const fenced = cluster.cluster.nodes.slice(hosts.length).map(({ name }) => name);
  for (const name of fenced) cluster.set({ isOff: true }, name);
  const { reached, servers, silent } = cluster.survey(cluster.cluster.nodes);
  const host = ({ name }) => {
    const { file, log, journal = '' } = hosts[name.at(-1) - 1];
    const download = async (path: string, copy: string) => {
      if (path.endsWith('.wal')) writeFileSync(copy, log);
      else if (file instanceof Error) throw file;
      else writeFileSync(copy, file);
    };
    return { journal, download, run: async () => `${log.length} ${log.length} /0.wal\n` };
  };
  const context = { scratch, progress() {}, session: Object.assign(new Session(), { host }) };
  const databases = await comparableDatabases(context, { servers: reached, ...query });
  const { findings, repair } = diagnose({
    ...{ cluster: 'prod', at: NOW, agents: [], obstacles: [], hashes: {}, answers: {}, unlisted: [], folder: [] },
    ...{ operations: [], snapshots: [{ ...SNAPSHOT, size: 2 ** 20 + 32 }], silent, databases },
    servers: servers.map((one) => ({ ...one, symptoms: [], lastWords: [], overrides: [], nextStart: [] })),
  });
  cluster.answer(compareDatabases, () => databases);
  const plan = (inputs = {}, runbook = 'recover-quorum') => cluster.plan(runbook, { fenced: fenced.join(), ...inputs });
  return { cluster, findings, repair, plan, advised: [repair?.runbook, repair?.inputs.seed] };
}

const LOG = logUpTo(20);
const BROKEN = { file: fileUpTo(18), log: damagedAt(LOG, 5) };

describe('what a damaged log held beyond a file that ends at entry 18', () => {
  const told = (...files: Buffer[]) => beyondTheFile({ remains: readRemains(files, 18) });
  const BOTH =
    'The log has 2 entries beyond the file, which are lost. Lost with that are any changes to /key/19; and /key/20;.';
  const UNKNOWN = 'The end of the log cannot be read, so what else it held is unknown';

  test.each([1, 8, 200])('is read past %i damaged bytes', (length) => {
    expect(told(damagedAt(LOG, 5, length))).toBe(BOTH);
  });

  test('is nothing, if the log ends there', () => {
    expect(told(damagedAt(logUpTo(18), 5))).toBe('The log, read to its end, has no write that the file lacks.');
  });

  test('counts the entries that the damage hides', () => {
    expect(told(damagedAt(LOG, 19))).toMatch(
      /^The log has 2 entries.*changes to \/key\/20;\. What 1 entry there changed cannot/,
    );
  });

  test.each([
    ['its last entry is damaged', damagedAt(logUpTo(19), 19)],
    ['it stops short of the file', logUpTo(12)],
    ['all of it is overwritten', overwritten(LOG, 0, LOG.length)],
    ['it is empty', Buffer.alloc(0)],
  ])('is unknown if %s', (_, log) => {
    expect(told(log)).toContain(UNKNOWN);
  });

  test('is never said to be less than it is, whichever byte is changed', () => {
    const log = logUpTo(19);
    for (let at = 0; at < log.length - 1024; at++)
      expect(told(overwritten(log, at)), `byte ${at}`).toMatch(/\/key\/19;|cannot be read/);
  });
});

describe('the only server', () => {
  test.each<[string, Files]>([
    ['a record of its log is damaged', BROKEN],
    ['only etcd has found the damage', { ...BROKEN, log: LOG, journal: 'panic: walpb: crc mismatch' }],
    ['its log stops short of its file', { ...BROKEN, log: logUpTo(12) }],
  ])('is rebuilt from its file if %s', async (_, files) => {
    const { advised, plan } = await stoppedWith([files]);
    expect(advised).toEqual(['recover-quorum', 'cp-1']);
    expect(outline(plan()).slice(3, 6)).toEqual(['save cp-1', 'restore cp-1', 'restart cp-1']);
  });

  test('is told what that loses, by the doctor and by a plan that another machine can read back', async () => {
    const { repair, plan } = await stoppedWith([BROKEN]);
    const planned = plan();
    expect(repair.loses).toMatch(/^Only writes that had not reached the database file of cp-1\. .*\/key\/19; and/);
    expect(planned.costs.slice(0, 2)).toEqual([
      expect.stringMatching(/^The write-ahead log of cp-1 is damaged.*kept: revision 18, raft term 2, index 18\.$/),
      expect.stringContaining('/key/19; and /key/20;'),
    ]);
    expect(planned.operation.token).toMatchObject({ fingerprint: tokenHash('secret') });
    const read = parsePlan(JSON.stringify(planned), { node: 'cp-1', file: 'plan.json', operation: 'op' });
    expect(outline(read)).toEqual(outline(planned));
  });

  const { file } = BROKEN;
  const pageOf = (text: string) => Math.floor(file.indexOf(text) / 1024) * 1024;
  const withOlderPage = Buffer.from(file);
  file.copy(withOlderPage, pageOf('/key/10;') + 8, pageOf('/key/4;') + 8, pageOf('/key/4;') + 1024);

  test.each<[string, Partial<Files>, string]>([
    ['has no header', { file: overwritten(file, 0, 2048) }, 'no valid bbolt header'],
    ['is cut short', { file: file.subarray(0, 4096) }, 'shorter than its header says'],
    ['has an older page in place of one', { file: withOlderPage }, 'out of order'],
    ['is damaged outside its keys', { file: overwritten(file, pageOf('lease-1')) }, 'holds another page'],
    ['has changed bootstrap data', { file: overwritten(file, file.indexOf(SEALED.secret)) }, 'does not decrypt'],
    ['has no bootstrap data', { file: fileUpTo(18, 1, { hasBootstrap: false }) }, 'no bootstrap data'],
    ['has a CORRUPT alarm', { file: fileUpTo(18, 1, { alarm: true }) }, 'CORRUPT'],
    ['is what etcd blames', { journal: 'panic: failed to recover v3 backend from snapshot' }, 'v3 backend'],
  ])('is never rebuilt from a file that %s', async (_, change, cause) => {
    const { advised, findings, plan } = await stoppedWith([{ ...BROKEN, ...change }]);
    expect([advised[0], findings[0].evidence[0]]).toEqual(['restore-snapshot', expect.stringContaining(cause)]);
    expect(errorsAmong(refusal(() => plan({ seed: 'cp-1' })))).toEqual(['error no-survivor null']);
  });

  test.each<[string, Files['file'], string]>([
    ['cannot be fetched', new Error('the connection broke'), 'the connection broke'],
    ['needs another token', fileUpTo(18, 1, { password: 'other' }), '"token" in the cluster file'],
  ])('is not rolled back while its file %s', async (_, file, cause) => {
    const { repair, findings } = await stoppedWith([{ ...BROKEN, file }]);
    expect([repair, findings[0].evidence[0]]).toEqual([undefined, expect.stringContaining(cause)]);
  });

  test("has its file opened by the cluster file's token", async () => {
    writeFileSync(`${scratch}/token`, 'other');
    const files = { ...BROKEN, file: fileUpTo(18, 1, { password: 'other' }) };
    const { plan } = await stoppedWith([files], 1, { token: { file: `${scratch}/token` } });
    expect(plan().operation.token.fingerprint).toBe(tokenHash('other'));
  });

  test('refuses a runbook that only resets', async () => {
    const { plan } = await stoppedWith([BROKEN]);
    const runbook = shipped('recover-quorum').replace(/^ +- { id: (save|restore),.*\n/gm, '');
    expect(errorsAmong(refusal(() => plan({}, runbook)))).toEqual(['error database-damaged cp-1']);
  });

  test('needs a new plan if its log has changed by the approval', async () => {
    const [broken, sound] = [await stoppedWith([BROKEN]), await stoppedWith([{ ...BROKEN, log: LOG }])];
    const [fromFile, withLog] = [broken.plan(), sound.plan()];
    expect(broken.cluster.recheck(fromFile)).toEqual(fromFile.fingerprints);
    expect(errorsAmong(refusal(() => sound.cluster.recheck(fromFile)))).toEqual(['error plan-outdated null']);
    expect(errorsAmong(refusal(() => broken.cluster.recheck(withLog)))).toEqual(['error plan-outdated null']);
  });

  test('is rebuilt from the kept file in an undo, though only etcd had found the damage', async () => {
    const { cluster, plan } = await stoppedWith([{ ...BROKEN, log: LOG }], 1, { damagedLogs: ['cp-1'] });
    const journal = journalOf(['op stop stop-service', 'op restore cluster-reset', 'op restart start-service']);
    const recovery = plan();
    const databases = cluster.rounds[cluster.questions.findIndex(([name]) => name === 'databases')][0].value;
    cluster.remember(recovery).set({ seen: { journal, member: 'cp-1-00000000' } });
    cluster.answer(compareDatabases, ({ damagedLogs }) => (damagedLogs.includes('cp-1') ? databases : {}));

    const undo = cluster.plan('undo', {}, 'undo');

    expect(outline(undo).slice(3, 6)).toEqual(['put-back cp-1', 'save cp-1', 'restore cp-1']);
    expect(undo.costs.join(' ')).toContain('/key/19;');
    expect(cluster.recheck(undo)).toEqual(undo.fingerprints);
  });
});

describe('of three servers, with the log of cp-1 damaged and its file at entry 18', () => {
  const broken = { ...BROKEN, file: fileUpTo(18, 3) };
  const sound = (last: number) => ({ file: fileUpTo(10, 3), log: logUpTo(last) });

  test.each([
    ['a sound log that is newer wins, though its file is older', 19, 'cp-2'],
    ['a sound log that is as new wins', 18, 'cp-2'],
    ['the file wins over a sound log that is behind', 17, 'cp-1'],
  ])('%s', async (_, last, seed) => {
    const { advised, plan } = await stoppedWith([broken, sound(last)], 3);
    expect(advised).toEqual(['recover-quorum', seed]);
    expect(outline(plan())[3]).toBe(seed === 'cp-1' ? 'save cp-1' : 'reset cp-2');
  });

  test('naming it does not pass over newer data', async () => {
    const { plan } = await stoppedWith([broken, sound(19)], 3);
    expect(errorsAmong(refusal(() => plan({ seed: 'cp-1' })))).toEqual(['error seed-behind null']);
  });

  test('two sound ones are started, and it is not', async () => {
    expect((await stoppedWith([broken, sound(17), sound(17)])).repair.inputs.servers).toEqual(['cp-2', 'cp-3']);
  });

  test('a file that contradicts a sound server is not offered', async () => {
    const file = overwritten(broken.file, broken.file.indexOf('value'));
    const { repair, findings } = await stoppedWith([{ ...broken, file }, sound(17)], 3);
    expect([repair, findings.find(({ code }) => code === 'data-differs').inputs]).toEqual([undefined, undefined]);
  });
});
