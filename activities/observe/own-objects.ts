import type { ReachedNode } from '../../core/host/observation.js';
import { isSomeonesOwn } from '../../core/rebuild/own-objects.js';
import { objectOf, type ObjectName } from '../../core/snapshots/objects.js';
import type { Context } from '../session.js';
import { liveKeys } from './live-keys.js';

export async function ownObjectsOn(context: Context, server: ReachedNode): Promise<ObjectName[]> {
  const { entries } = await liveKeys(context, [server], false);
  return [...entries.keys()].map(objectOf).filter(isSomeonesOwn);
}
