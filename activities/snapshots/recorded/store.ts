// Where a recording is kept: a folder, or a folder in a bucket.
import { mkdir, open, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import pMap from 'p-map';
import type { Cluster } from '../../../core/cluster/cluster-file.js';
import { ignoreCode } from '../../../core/expected-errors.js';
import { error, Fault, systemReason } from '../../../core/finding.js';
import { pathIn } from '../../../core/snapshots/copies.js';
import type { Route } from '../../../remote/s3-agents.js';
import type { S3 } from '../../../remote/s3.js';
import type { Session } from '../../session.js';
import { s3Settings, withS3 } from '../bucket.js';

/** Names are relative to the store. Every failure is a transient Fault. */
export interface Store {
  /** The objects directly in a folder. */
  list(folder: string): Promise<string[]>;
  read(name: string): Promise<Buffer | undefined>;
  /** It stores the whole object or nothing, and returns once that would outlast a power cut. */
  write(name: string, bytes: Buffer): Promise<void>;
  remove(name: string): Promise<void>;
  removeFolder(folder: string): Promise<void>;
  close(): Promise<void>;
}

/** How many requests go to a store at a time. */
export const AT_ONCE = 8;

export const removeAll = (store: Store, names: string[]) =>
  pMap(names, (name) => store.remove(name), { concurrency: AT_ONCE });

const joined = (...parts: string[]) => parts.filter(Boolean).join('/');

function inFolder(root: string): Store {
  const failed = (cause: unknown): never => {
    const message = `cannot use the recording's folder ${root}: ${systemReason(cause)}`;
    const remedy = 'Check that it has room, and that this user may read and write it.';
    throw new Fault(error('recording-store', message, remedy), true, { cause });
  };
  const syncFolder = async (path: string) => {
    const folder = await open(path);
    await folder.sync().finally(() => folder.close());
  };
  async function write(name: string, bytes: Buffer) {
    const path = `${root}/${name}`;
    const isNew = await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    try {
      await writeFile(`${path}.draft`, bytes, { mode: 0o600, flush: true });
      await rename(`${path}.draft`, path);
    } finally {
      await rm(`${path}.draft`, { force: true });
    }
    await Promise.all([syncFolder(dirname(path)), isNew && syncFolder(root)]);
  }
  const remove = (name: string) => rm(`${root}/${name}`, { force: true, recursive: true }).catch(failed);
  return {
    async list(folder) {
      const names = await readdir(joined(root, folder)).catch(ignoreCode('ENOENT')).catch(failed);
      return (names ?? []).filter((name) => !name.endsWith('.draft')).map((name) => joined(folder, name));
    },
    read: (name) => readFile(`${root}/${name}`).catch(ignoreCode('ENOENT')).catch(failed),
    write: (name, bytes) => write(name, bytes).catch(failed),
    remove,
    removeFolder: remove,
    close: () => Promise.resolve(),
  };
}

async function inBucket(
  session: Session,
  cluster: Pick<Cluster, 's3'>,
  bucket: string,
  prefix: string,
): Promise<Store> {
  // No server is asked for a setting or a route, since a recording has to outlast them.
  const settings = await s3Settings(session, { s3: { ...cluster.s3, bucket, via: 'worker' } }, []);
  const clients = new Map<Route, S3>();
  const ask = <T>(use: (s3: S3) => Promise<T>) => withS3(settings, use, clients);
  const store: Store = {
    async list(folder) {
      const objects = await ask((s3) => s3.list(bucket, joined(prefix, folder)));
      return objects.map(({ place }) => pathIn(place).slice(prefix ? prefix.length + 1 : 0));
    },
    read: (name) => ask((s3) => s3.read(bucket, joined(prefix, name))),
    write: (name, bytes) => ask((s3) => s3.write(bucket, joined(prefix, name), bytes)),
    remove: async (name) => void (await ask((s3) => s3.remove(bucket, joined(prefix, name)))),
    async removeFolder(folder) {
      await removeAll(store, await store.list(folder));
    },
    close: async () => void (await Promise.all([...clients.values()].map((s3) => s3.close()))),
  };
  return store;
}

export async function openStore(session: Session, cluster: Pick<Cluster, 's3'>, location: string): Promise<Store> {
  const [, bucket, prefix = ''] = /^s3:\/\/([^/]+)\/*(.*?)\/*$/.exec(location) ?? [];
  if (!bucket) return inFolder(location);
  if (cluster.s3) return inBucket(session, cluster, bucket, prefix);
  const message = `the recording is in ${location}, but the cluster file has no "s3" that says how to reach it`;
  const remedy = 'Add "s3" with the endpoint and the keys. The servers\' own settings would be lost with them.';
  throw Fault.of('recording-store', message, remedy);
}
