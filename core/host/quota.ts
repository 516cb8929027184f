import type { Install } from './install.js';

const DEFAULT_QUOTA = 2 * 2 ** 30;

/** The last value that `etcd-arg` gives one of etcd's flags, or NaN. */
export function etcdNumber({ settings }: Install, flag: string): number {
  const values = settings.list('etcd-arg').map((arg) => /^-*([\w-]+)=(-?\d+)$/.exec(arg));
  return Number(values.findLast((match) => match?.[1] === flag)?.[2]);
}

/**
 * The size at which its etcd raises NOSPACE. A negative setting turns that off.
 * See NewBackendQuota in https://github.com/etcd-io/etcd/blob/main/server/storage/quota.go
 */
export function quotaOf(install: Install): number {
  const quota = etcdNumber(install, 'quota-backend-bytes') || DEFAULT_QUOTA;
  return quota < 0 ? Number.MAX_SAFE_INTEGER : quota;
}

export const isNearQuota = (bytes: number, quota: number) => bytes > quota * 0.8;
