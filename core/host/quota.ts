import type { Install } from './install.js';

const DEFAULT_QUOTA = 2 * 2 ** 30;

/**
 * The size at which its etcd raises NOSPACE. A negative setting turns that off.
 * See NewBackendQuota in https://github.com/etcd-io/etcd/blob/main/server/storage/quota.go
 */
export function quotaOf({ settings }: Install): number {
  const values = settings.list('etcd-arg').map((arg) => /^-*quota-backend-bytes=(-?\d+)$/.exec(arg)?.[1]);
  const quota = Number(values.findLast(Boolean)) || DEFAULT_QUOTA;
  return quota < 0 ? Number.MAX_SAFE_INTEGER : quota;
}

export const isNearQuota = (bytes: number, quota: number) => bytes > quota * 0.8;
