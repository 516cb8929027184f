// The requests that write one object.
import { setTimeout as sleep } from 'node:timers/promises';
import type { OwnerReference } from '../../../core/kubernetes/objects.js';
import { isBareAccount, replacing } from '../../../core/objects/restore/bodies.js';
import { printOf } from '../../../core/objects/restore/compare.js';
import { hasMark, managersOf, markOf, needsManagers, writerOf } from '../../../core/objects/restore/marks.js';
import { missingOwners } from '../../../core/objects/restore/owners.js';
import * as resource from '../../../core/objects/restore/resource.js';
import { refOf, type Resource } from '../../../core/objects/restore/resource.js';
import { withoutRefused } from '../../../core/objects/restore/services.js';
import { unique } from '../../../core/text.js';
import type { Answer, ObjectApi } from './api.js';

/** Controllers write an object's status meanwhile, and each write under a quota updates the quota. */
async function despiteConflicts(attempt: () => Promise<Answer>): Promise<Answer> {
  for (let tries = 1; ; tries++) {
    const answer = await attempt();
    if (answer.object || answer.reason !== 'Conflict' || tries === 20) return answer;
    await sleep(Math.random() * 20 * tries);
  }
}

export const CHANGED: Answer = { status: 0, reason: 'Changed', message: 'somebody changed it while the run was going' };

/** Does `change` to the object as it is at that moment, unless more than its status differs from `seen`. */
export function ifUnchanged(api: ObjectApi, seen: Resource, change: (live: Resource) => Promise<Answer>) {
  let isFirst = true;
  return despiteConflicts(async () => {
    const live = isFirst ? seen : await api.get(refOf(seen));
    isFirst = false;
    if (!live) return { status: 404, reason: 'NotFound', message: 'somebody deleted it while the run was going' };
    return live.metadata.uid === seen.metadata.uid && printOf(live) === printOf(seen) ? change(live) : CHANGED;
  });
}

export class Writer {
  constructor(
    private readonly api: ObjectApi,
    private readonly operation: string,
    private readonly dropsFields: boolean,
  ) {}

  /** Gives the object that has the name afterwards, whoever made it. `notes` gets what had to be given up. */
  async create(stored: Resource, body: Resource, notes: string[]): Promise<Answer & { existed?: true }> {
    const answer = await despiteConflicts(() => this.send('POST', stored, body));
    if (answer.object) return answer;
    // A Service that exists is refused for its address, and not for its name.
    const isService = resource.typeOf(body) === 'Service';
    const live = answer.reason === 'AlreadyExists' || isService ? await this.api.get(refOf(body)) : undefined;
    if (live && !live.metadata.deletionTimestamp)
      return isBareAccount(live) && !hasMark(live) ? this.takeOver(stored, body) : { object: live, existed: true };
    const moved = isService && !live ? withoutRefused(body, answer.message) : undefined;
    if (!moved?.notes.length) return answer;
    notes.push(...moved.notes);
    return this.create(stored, moved.body, notes);
  }

  replace(stored: Resource, body: Resource, seen: Resource): Promise<Answer> {
    return ifUnchanged(this.api, seen, (live) => {
      const { resourceVersion, finalizers = [] } = live.metadata;
      const all = unique([...(body.metadata.finalizers ?? []), ...finalizers]);
      const metadata = { ...body.metadata, resourceVersion, finalizers: all };
      return this.send('PUT', stored, { ...body, metadata, status: live.status }, live);
    });
  }

  /** A custom resource's status, and who manages which field. Neither can go in with the object itself. */
  async complete(stored: Resource, written: Resource, withStatus: boolean): Promise<Answer> {
    const ref = refOf(written);
    const query = { fieldManager: writerOf(stored) };
    const patch = (path: string, value: unknown) => [
      { op: 'test', path: '/metadata/uid', value: written.metadata.uid },
      { op: 'add', path, value },
    ];
    if (withStatus && resource.isCustom(stored) && stored.status && (await this.api.typeOf(ref))?.hasStatus) {
      const body = patch('/status', stored.status);
      const answer = await this.api.send('PATCH', ref, { body, query, subresource: 'status' });
      if (!answer.object) return answer;
    }
    if (!needsManagers(stored)) return { object: written };
    const body = patch('/metadata/managedFields', [...managersOf(stored), markOf(written, this.operation)]);
    return this.api.send('PATCH', ref, { body, query });
  }

  /** Adds the references that the object with that uid lacks. */
  link(stored: Resource, uid: string, owners: OwnerReference[]): Promise<Answer> {
    return despiteConflicts(async () => {
      const live = await this.api.get(refOf(stored), true);
      if (live?.metadata.uid !== uid) return CHANGED;
      const missing = missingOwners(live, owners);
      if (!missing.length) return { object: live };
      const { resourceVersion } = live.metadata;
      const body = { metadata: { resourceVersion, ownerReferences: [...resource.ownersOf(live), ...missing] } };
      return this.api.send('PATCH', refOf(stored), { body, query: { fieldManager: writerOf(stored) } });
    });
  }

  private takeOver(stored: Resource, body: Resource): Promise<Answer> {
    return despiteConflicts(async () => {
      const live = await this.api.get(refOf(body));
      if (!live || !isBareAccount(live)) return CHANGED;
      return this.send('PUT', stored, replacing(live, body), live);
    });
  }

  private send(method: 'POST' | 'PUT', stored: Resource, body: Resource, live?: Resource): Promise<Answer> {
    const managedFields = [...(live?.metadata.managedFields ?? []), markOf(body, this.operation)];
    return this.api.send(method, refOf(body), {
      body: { ...body, metadata: { ...body.metadata, managedFields } },
      query: { fieldManager: writerOf(stored), fieldValidation: this.dropsFields ? 'Ignore' : 'Strict' },
    });
  }
}
