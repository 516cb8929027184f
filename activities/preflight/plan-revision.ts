import { highestRevision, nextRevision } from '../../core/etcd/revision.js';
import { listOperations } from '../observe/past-operations.js';
import type { Context } from '../session.js';
import type { Survey } from './survey.js';

/** A revision above all that is `known`, all that the members have reached, and all that earlier operations chose. */
export async function planRevision({ session }: Context, survey: Survey, known: (number | undefined)[]) {
  const earlier = await listOperations(
    session,
    survey.reached.filter(({ seen }) => seen.role === 'server'),
  );
  const held = Object.values(survey.databases ?? {}).map((one) => (one && 'revision' in one ? one.revision : 0));
  const all = [...known, ...held, ...earlier.map(({ revision }) => revision), highestRevision(survey.servers)];
  return nextRevision(Math.max(...all.map((revision) => revision || 0)), Date.now());
}
