import type { Protection } from '../core/snapshots/protection.js';
import type { S3 as Client } from '@aws-sdk/client-s3';

export const statusOf = (thrown: unknown) =>
  (thrown as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;

/** For a `catch` that takes these statuses for no answer. */
export function ignoring(...statuses: number[]) {
  return (thrown: unknown): undefined => {
    if (!statuses.includes(statusOf(thrown) ?? 0)) throw thrown;
  };
}

/** How stores say that there is no lock, or that they have no such thing. */
const NO_LOCK = [400, 404, 405, 501];

const ask = (isSet: Promise<boolean>): Promise<boolean | 'denied'> =>
  isSet.catch((thrown: unknown) => {
    if (statusOf(thrown) === 403) return 'denied' as const;
    if (NO_LOCK.includes(statusOf(thrown) ?? 0)) return false;
    throw thrown;
  });

/** Asks about each bucket's own setting only once. */
export function protectionReader(client: Client) {
  const lockable = new Map<string, Promise<boolean | 'denied'>>();

  return async (Bucket: string, Key: string): Promise<Protection> => {
    const head = await client.headObject({ Bucket, Key }).catch(ignoring(404));
    // Object Lock needs versioning, so keys for a plain bucket need no further rights.
    if (!head?.VersionId) return 'none';

    const hasLocks =
      lockable.get(Bucket) ??
      ask(
        client.getObjectLockConfiguration({ Bucket }).then((got) => !!got.ObjectLockConfiguration?.ObjectLockEnabled),
      );
    lockable.set(Bucket, hasLocks);
    // Where versioning is suspended, a delete does remove the version "null".
    const unlocked = head.VersionId === 'null' ? 'none' : 'versioned';
    if (!(await hasLocks)) return unlocked;

    // The answer to the HEAD has these too, but is silent on what the keys may not read.
    const isAhead = (date: Date | undefined) => !!date && date > new Date();
    const locks = await Promise.all([
      ask(client.getObjectRetention({ Bucket, Key }).then(({ Retention }) => isAhead(Retention?.RetainUntilDate))),
      ask(client.getObjectLegalHold({ Bucket, Key }).then(({ LegalHold }) => LegalHold?.Status === 'ON')),
    ]);
    if (locks.includes(true)) return 'locked';
    return locks.includes('denied') ? 'unknown' : unlocked;
  };
}
