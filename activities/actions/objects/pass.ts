// One walk through the objects, level by level. It may be cut off anywhere, and made again.
import { inChunks } from '../../../core/chunks.js';
import type { ListedObject } from '../../../core/object-list.js';
import { differences, printOf } from '../../../core/objects/restore/compare.js';
import { reasonOf, type Decision } from '../../../core/objects/restore/decide.js';
import { moveFor, whyHeldBack, type Entry } from '../../../core/objects/restore/ledger.js';
import { hasMark } from '../../../core/objects/restore/marks.js';
import { remapped } from '../../../core/objects/restore/owners.js';
import { wordsOf } from '../../../core/objects/restore/refusals.js';
import * as resource from '../../../core/objects/restore/resource.js';
import { refOf, typeOf, versionedType, type Resource } from '../../../core/objects/restore/resource.js';
import type { Present } from '../../../core/objects/restore/volumes.js';
import { groupBy, inWords } from '../../../core/text.js';
import { done, notYet, pollUntil } from '../../../remote/poll.js';
import type { OperationContext } from '../../session.js';
import { each, type ObjectApi } from './api.js';
import type { LedgerWriter } from './ledger.js';
import type { Writer } from './write.js';

/** The servers record this many before any is written, and so also confirm that the run still holds them. */
const AT_A_TIME = 2500;
const SETTLE_MS = 30_000;

export interface Means {
  context: OperationContext;
  api: ObjectApi;
  writer: Writer;
  book: LedgerWriter;
  approved: Map<string, ListedObject>;
  /** Saves the ledger. Throws once the step is out of time. */
  save(this: void): Promise<void>;
}

interface Task {
  decision: Decision;
  move: 'create' | 'replace' | 'finish';
  body: Resource;
  entry: Entry;
}

const uidsOf = (object: Resource) => resource.ownersOf(object).map(({ uid }) => uid);

export class Pass {
  /** How many objects it has written. */
  written = 0;
  private readonly uids = new Map<string, string | undefined>();

  constructor(
    private readonly means: Means,
    private readonly decisions: Decision[],
    private readonly present: Present,
  ) {}

  async walk(): Promise<void> {
    const { context, save } = this.means;
    let count = 0;
    for (const level of groupBy(this.decisions, (one) => String(one.level)).values()) {
      for (const chunk of inChunks(level, AT_A_TIME)) {
        context.progress(`writing objects: ${count} of ${this.decisions.length} are done`);
        const tasks = chunk.flatMap((one) => this.begin(one) ?? []);
        if (tasks.length) await save();
        await each(tasks, (task) => this.perform(task));
        count += chunk.length;
      }
      await this.link(new Set(level.map(({ id }) => id)));
      await this.settle(level);
    }
    await save();
  }

  private readonly uidOf = (id: string) => this.uids.get(id) ?? this.present(id)?.metadata.uid;

  /** Notes what is about to be done, or why nothing is. */
  private begin(decision: Decision): Task | undefined {
    const { book, approved, context } = this.means;
    const { id, stored, level, live } = decision;
    const [earlier, planned] = [book.ledger.get(id), approved.get(id)];
    const move = moveFor(decision, planned, earlier);
    if (move === 'nothing') return undefined;
    const base = { ref: refOf(stored), level };
    if (earlier && live && (move === 'finish' || hasMark(live, context.operation.id))) {
      const entry = { ...earlier, reason: earlier.outcome ? (planned?.reason ?? '') : earlier.reason };
      return { decision, move: 'finish', body: live, entry };
    }
    if (typeof move === 'object') return void book.note({ ...base, ...move });
    const heldBack = live ? undefined : whyHeldBack(decision, book.ledger);
    if (heldBack) return void book.note({ ...base, outcome: 'failed', reason: heldBack });
    if (move === 'replace' && decision.outcome !== 'replaced')
      return void book.note({ ...base, outcome: 'kept', reason: decision.why });

    const replaces = move === 'replace';
    const ownerReferences = replaces ? decision.body.metadata.ownerReferences : remapped(decision.owners, this.uidOf);
    const body = { ...decision.body, metadata: { ...decision.body.metadata, ownerReferences } };
    // Kubernetes may have made the default account of a new namespace by now.
    const reason = live && !replaces ? (planned?.reason ?? '') : reasonOf(decision);
    const entry = { ...base, reason, print: printOf(body), owners: uidsOf(body), before: replaces ? live : undefined };
    book.note(entry);
    return { decision, move, body, entry };
  }

  private async perform({ decision: { id, stored, live }, move, body, entry }: Task): Promise<void> {
    const { writer, book, context } = this.means;
    const { ref, level, before } = entry;
    const notes: string[] = [];
    const answer =
      move === 'finish'
        ? { object: body }
        : before
          ? await writer.replace(stored, body, before)
          : await writer.create(stored, body, notes);
    if (!answer.object)
      return book.note({ ref, level, outcome: 'failed', reason: wordsOf(answer.message, stored, body, live) });

    const { object } = answer;
    const { uid } = object.metadata;
    this.uids.set(id, uid);
    // A webhook may have taken the mark off, so only an object that was there before needs one.
    if (move === 'create' && 'existed' in answer && !hasMark(object, context.operation.id))
      return book.note({ ref, level, outcome: 'kept', reason: 'somebody else has created it since the plan' });
    const changed = move === 'finish' || notes.length ? [] : differences(body, object, true);
    if (changed.length) notes.push(`the API server changed ${inWords(changed, 6)}`);
    // After a crash the object may have been changed since, so what was sent stands for it.
    const own = { ...entry, uid, ...(move !== 'finish' && { print: printOf(object), owners: uidsOf(object) }) };
    const isRebound = !!before && typeOf(stored) === resource.VOLUME;
    const completed = isRebound ? answer : await writer.complete(stored, object, !before);
    const outcome = before ? 'replaced' : 'created';
    this.written++;
    book.note(
      completed.object
        ? { ...own, outcome, reason: [entry.reason, ...notes].join('; ') }
        : {
            ...own,
            outcome: 'failed',
            reason: `it was ${outcome}, but not whole: ${wordsOf(completed.message, stored)}`,
          },
    );
  }

  /** Gives the objects that came before these owners their references. */
  private async link(owners: Set<string>): Promise<void> {
    const { book, writer } = this.means;
    await each(this.decisions, async ({ id, stored, owners: own }) => {
      const entry = book.ledger.get(id);
      const wanted = remapped(
        own.filter((owner) => owners.has(owner.id)),
        this.uidOf,
      ).filter(({ uid }) => !entry?.owners?.includes(uid));
      if (!entry?.uid || !wanted.length || entry.uid !== this.uidOf(id)) return;
      const answer = await writer.link(stored, entry.uid, wanted);
      if (answer.object)
        return book.note({ ...entry, owners: [...(entry.owners ?? []), ...wanted.map(({ uid }) => uid)] });
      const reason = `it is back, but without its owner: ${wordsOf(answer.message, stored)}`;
      book.note({ ...entry, outcome: 'failed', reason });
    });
  }

  /** Waits until new definitions are served, and new quotas are counted and so enforced. */
  private async settle(level: Decision[]): Promise<void> {
    const { api, context } = this.means;
    const fresh = level.filter(({ id }) => this.uids.has(id)).map(({ stored }) => stored);
    const defined = new Set(fresh.map(resource.definedBy));
    const kinds = groupBy(this.decisions, ({ stored }) => versionedType(stored)).values();
    const instances = [...kinds].map(([{ stored }]) => stored).filter((one) => defined.has(typeOf(one)));
    const quotas = fresh.filter((one) => typeOf(one) === 'ResourceQuota' && one.status?.hard);
    if (!instances.length && !quotas.length) return;
    const isSettled = async () => {
      api.forgetTypes();
      const served = await each(instances, (one) => api.typeOf(one));
      const counted = await each(quotas, async (one) => (await api.get(refOf(one)))?.status?.hard);
      context.progress('waiting for new definitions to be served, and new quotas to be counted');
      return [...served, ...counted].every(Boolean) ? done() : notYet();
    };
    // The objects of a definition that is still not served then fail, and say so.
    await pollUntil(isSettled, { deadline: Date.now() + SETTLE_MS, intervalMs: 100, signal: context.signal });
  }
}
