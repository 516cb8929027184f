// The ledger on the servers. It has the former content of replaced Secrets, so its pages are sealed with the token.
import { randomBytes, scrypt } from 'node:crypto';
import { promisify } from 'node:util';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Fault } from '../../../core/finding.js';
import { stateDir } from '../../../core/host/layout.js';
import type { ReachedNode, Source } from '../../../core/host/observation.js';
import { exactJson, parseExact } from '../../../core/objects/json.js';
import type { Entry, Ledger } from '../../../core/objects/restore/ledger.js';
import { idOfRef } from '../../../core/objects/restore/resource.js';
import { serversOf } from '../../../core/plan/plan.js';
import { lines, unique } from '../../../core/text.js';
import { decrypt, encrypt } from '../../../snapshot/cipher.js';
import { clusterFileToken, tokensOn } from '../../observe/tokens.js';
import type { Context } from '../../session.js';
import type { BatchContext } from '../../steps/activity.js';
import { lockedOut, tellHost } from '../../steps/claims.js';

const seal = (key: Buffer, entries: Entry[]) => encrypt(key, gzipSync(exactJson(entries))).toString('base64');

function unseal(key: Buffer, page: string): Entry[] | undefined {
  const packed = decrypt(key, Buffer.from(page, 'base64'));
  return packed && (parseExact(gunzipSync(packed).toString()) as unknown as Entry[]);
}

/** The servers' own come first, since the first seals new pages, and whoever takes over has to open them. */
export const tokensOf = async ({ session }: Context, { cluster, servers }: Source) => [
  ...servers.flatMap(tokensOn),
  ...(await clusterFileToken(session, cluster)),
];

/** From every server, since one may have missed some pages. */
export async function openLedger(context: Context, source: Source, operation: string) {
  const passwords = unique((await tokensOf(context, source)).map(({ password }) => password));
  const keys = await Promise.all(passwords.map((one) => promisify(scrypt)(one, operation, 32) as Promise<Buffer>));
  const listings = source.servers.map(({ node }) =>
    context.session.host(node).run('ledger-read', { state_dir: stateDir(node), operation }),
  );
  const pages = unique((await Promise.all(listings)).flatMap((listing) => lines(listing))).sort();
  if (pages.includes('purged')) {
    const message = `the record of what operation ${operation} wrote has been purged`;
    throw Fault.of('kept-missing', message, 'Change its objects by hand, or start a new run of restore-objects.');
  }
  const sealedAway = () =>
    Fault.of(
      'ledger-sealed',
      `no token opens the record of what operation ${operation} wrote`,
      'Give the token that the cluster had then, as "token" in the cluster file.',
    );
  const ledger: Ledger = new Map();
  for (const page of pages) {
    const entries = keys.map((key) => unseal(key, page.slice(page.indexOf(':') + 1))).find(Boolean);
    if (!entries) throw sealedAway();
    for (const entry of entries) ledger.set(idOfRef(entry.ref), entry);
  }
  const [key] = keys;
  if (!key) throw sealedAway();
  return { ledger, key, pages: pages.length };
}

/** Notes in each server's journal that the step has begun. Throws unless the run still holds the servers. */
export async function tellServers(step: BatchContext, servers: ReachedNode[], { name = '', page = '', undoes = '' }) {
  const vars = { name, page, undoes, step: step.batch.step, action: step.batch.action };
  const answering = serversOf(step.operation).filter((one) => servers.some(({ node }) => node.name === one.name));
  await Promise.all(
    answering.map(async (node) => {
      const { answer, claim } = await tellHost(step, node, 'ledger-add', vars);
      if (answer !== 'recorded') throw lockedOut(node.name, claim);
    }),
  );
}

/** A page reaches a server as a shell variable, which is read a byte at a time. */
const PAGE_BYTES = 2_000_000;

export type LedgerWriter = Awaited<ReturnType<typeof writeLedger>>;

export async function writeLedger(step: BatchContext, servers: ReachedNode[]) {
  const opened = await openLedger(step, { cluster: step.operation.cluster, servers }, step.operation.id);
  const { ledger, key } = opened;
  await tellServers(step, servers, {});
  const unsaved = new Set<Entry>();
  const save = async (entries: Entry[]): Promise<void> => {
    const page = seal(key, entries);
    if (page.length > PAGE_BYTES && entries.length > 1) {
      await save(entries.slice(0, entries.length >> 1));
      return save(entries.slice(entries.length >> 1));
    }
    // The random part keeps an attempt that was given up for dead from overwriting its successor's page.
    const name = `${String(opened.pages++).padStart(6, '0')}-${randomBytes(4).toString('hex')}.page`;
    await tellServers(step, servers, { name, page });
  };
  return {
    ledger,
    note(entry: Entry): void {
      ledger.set(idOfRef(entry.ref), entry);
      unsaved.add(entry);
    },
    async save(): Promise<void> {
      if (unsaved.size) await save([...unsaved]);
      unsaved.clear();
    },
  };
}
