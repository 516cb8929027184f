// The download is ours, since the AWS SDK does not resume a body that breaks.
import { createHash } from 'node:crypto';
import { createReadStream, createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { paginateListObjectsV2, S3 as Client } from '@aws-sdk/client-s3';
import { Upload } from '@aws-sdk/lib-storage';
import { snapshotCopy, type SnapshotCopy } from '../core/snapshots/copies.js';
import type { Protection } from '../core/snapshots/retention.js';
import type { Origin } from '../core/snapshots/storage.js';
import { agentsFor, type Route } from './s3-agents.js';

export interface S3Settings {
  /** A URL; undefined for AWS itself. */
  endpoint: string | undefined;
  region: string;
  pathStyle: boolean;
  ca: string | undefined;
  verifyTls: boolean;
  /** Undefined for the SDK's default credential chain. */
  credentials: { accessKeyId: string; secretAccessKey: string; sessionToken?: string } | undefined;
}

/** How often in a row a download may break without having got further. */
const MAX_BREAKS = 5;
const [PART_BYTES, MAX_PARTS] = [16 * 2 ** 20, 10_000];

const statusOf = (thrown: unknown) => (thrown as { $metadata?: { httpStatusCode?: number } }).$metadata?.httpStatusCode;

/** For a `catch` that takes these statuses for no answer. */
function ignoring(...statuses: number[]) {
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

export class S3 {
  private readonly client: Client;
  private readonly agents: ReturnType<typeof agentsFor>;
  /** Whether each bucket has Object Lock, which is asked only once. */
  private readonly lockable = new Map<string, ReturnType<typeof ask>>();

  constructor({ endpoint, region, pathStyle, ca, verifyTls, credentials }: S3Settings, route: Route = {}) {
    const tls = { ca, rejectUnauthorized: verifyTls };
    this.agents = agentsFor(route, tls);
    this.client = new Client({
      endpoint,
      region,
      credentials,
      forcePathStyle: pathStyle,
      followRegionRedirects: true,
      // Many other makers' servers reject the SDK's own checksums, and a snapshot has one in it.
      requestChecksumCalculation: 'WHEN_REQUIRED',
      responseChecksumValidation: 'WHEN_REQUIRED',
      requestHandler: {
        connectionTimeout: 10_000,
        socketTimeout: 60_000,
        httpAgent: this.agents?.httpAgent,
        httpsAgent: this.agents?.httpsAgent ?? tls,
      },
    });
    // Under Object Lock, AWS refuses a body with no checksum. Content-MD5 is the one that every server knows.
    this.client.middlewareStack.add((next) => (args) => {
      if ('Body' in args.input && args.input.Body instanceof Uint8Array)
        Object.assign(args.input, { ContentMD5: createHash('md5').update(args.input.Body).digest('base64') });
      return next(args);
    });
  }

  /** The delimiter leaves out `.metadata/`, and the slash keeps folder `prod` from matching `prod-2`. */
  async list(bucket: string, folder: string): Promise<SnapshotCopy[]> {
    const copies: SnapshotCopy[] = [];
    const request = { Bucket: bucket, Prefix: folder && `${folder}/`, Delimiter: '/' };
    for await (const page of paginateListObjectsV2({ client: this.client }, request)) {
      for (const { Key: key = '/', Size = 0, LastModified = new Date(0) } of page.Contents ?? []) {
        if (!key.endsWith('/')) copies.push(snapshotCopy({ kind: 's3', bucket, key }, Size, LastModified));
      }
    }
    return copies;
  }

  async find(bucket: string, key: string): Promise<SnapshotCopy | undefined> {
    const head = await this.head(bucket, key);
    if (!head) return undefined;
    return snapshotCopy({ kind: 's3', bucket, key }, head.ContentLength ?? 0, head.LastModified ?? new Date(0));
  }

  /** A text that differs once the object is replaced, or is moved to a storage class that may not be readable. */
  async stamp(bucket: string, key: string): Promise<string> {
    const head = await this.head(bucket, key);
    if (!head) throw new Error(`${key} is no longer there`);
    const { ETag, VersionId, ContentLength, LastModified, StorageClass, ArchiveStatus } = head;
    return [ETag, VersionId, ContentLength, LastModified?.toISOString(), StorageClass, ArchiveStatus].join(' ').trim();
  }

  private head(bucket: string, key: string) {
    return this.client.headObject({ Bucket: bucket, Key: key }).catch((thrown: unknown) => {
      // The answer to a HEAD has no body, so only its status tells what went wrong.
      const status = statusOf(thrown);
      if (status !== 404) throw status ? new Error(`HTTP status ${status}`) : thrown;
    });
  }

  /** The cluster, node and token that the object's metadata names, if any. */
  async origin(bucket: string, key: string): Promise<Origin | undefined> {
    // Retention may have removed it since it was listed, and keys that may list need not be allowed to read.
    const head = await this.client.headObject({ Bucket: bucket, Key: key }).catch(ignoring(403, 404));
    const [cluster, token, node] = ['cluster-id', 'token-hash', 'node-name'].map(
      (name) => head?.Metadata?.[`rke2-${name}`] || head?.Metadata?.[`k3s-${name}`],
    );
    return cluster || token || node ? { cluster, node, tokens: token ? [token] : [] } : undefined;
  }

  async protection(Bucket: string, Key: string): Promise<Protection> {
    const head = await this.client.headObject({ Bucket, Key }).catch(ignoring(404));
    // Object Lock needs versioning, so keys for a plain bucket need no further rights.
    if (!head?.VersionId) return 'none';

    const isLockable = async () =>
      !!(await this.client.getObjectLockConfiguration({ Bucket })).ObjectLockConfiguration?.ObjectLockEnabled;
    const hasLocks = this.lockable.get(Bucket) ?? ask(isLockable());
    this.lockable.set(Bucket, hasLocks);
    // Where versioning is suspended, a delete does remove the version "null".
    const unlocked = head.VersionId === 'null' ? 'none' : 'versioned';
    if (!(await hasLocks)) return unlocked;

    // The answer to the HEAD has these too, but is silent on what the keys may not read.
    const isAhead = (date: Date | undefined) => !!date && date > new Date();
    const locks = await Promise.all([
      ask(this.client.getObjectRetention({ Bucket, Key }).then(({ Retention }) => isAhead(Retention?.RetainUntilDate))),
      ask(this.client.getObjectLegalHold({ Bucket, Key }).then(({ LegalHold }) => LegalHold?.Status === 'ON')),
    ]);
    if (locks.includes(true)) return 'locked';
    return locks.includes('denied') ? 'unknown' : unlocked;
  }

  /** For an object that fits in memory. Undefined if there is none. */
  async read(Bucket: string, Key: string): Promise<Buffer | undefined> {
    const body = (await this.client.getObject({ Bucket, Key }).catch(ignoring(404)))?.Body;
    // Node's own buffer() goes through a Blob, whose copy of the bytes only a full collection frees.
    return body && Buffer.concat((await (body as Readable).toArray()) as Buffer[]);
  }

  async write(Bucket: string, Key: string, Body: Buffer): Promise<void> {
    await this.client.putObject({ Bucket, Key, Body });
  }

  /** Goes on from where it broke, as long as the object stays the same. */
  async download(bucket: string, key: string, local: string, signal?: AbortSignal): Promise<void> {
    let etag: string | undefined;
    for (let [start, breaks] = [0, 0]; ; await sleep(250 * 2 ** breaks, undefined, { signal })) {
      const request = { Bucket: bucket, Key: key, IfMatch: etag, Range: start ? `bytes=${start}-` : undefined };
      try {
        const { Body, ETag, ContentRange } = await this.client.getObject(request, { abortSignal: signal });
        etag = ETag ?? '*';
        // A server is free to ignore the range.
        const file = createWriteStream(local, { mode: 0o600, flags: start && ContentRange ? 'a' : 'w' });
        return await pipeline(Body as Readable, file, { signal });
      } catch (thrown) {
        const isLocal = !!(thrown as NodeJS.ErrnoException).syscall?.match(/^(open|write)/);
        if (!etag || isLocal || signal?.aborted || (statusOf(thrown) ?? 500) < 500) throw thrown;
        const { size } = await stat(local);
        [start, breaks] = [size, size > start ? 0 : breaks + 1];
        if (breaks === MAX_BREAKS) throw thrown;
      }
    }
  }

  /** A large file goes in parts, each of which the SDK sends again if it breaks. */
  async upload(
    bucket: string,
    key: string,
    local: string,
    metadata: Record<string, string>,
    onSent: (bytes: number) => void,
  ) {
    const { size } = await stat(local);
    const ContentType = key.endsWith('.zip') ? 'application/zip' : 'application/octet-stream';
    const params = { Bucket: bucket, Key: key, Body: createReadStream(local), ContentType, Metadata: metadata };
    const partSize = Math.max(PART_BYTES, Math.ceil(size / MAX_PARTS));
    // One part at a time bounds the memory, and leaves a slow link to that part.
    const upload = new Upload({ client: this.client, params, partSize, queueSize: 1, leavePartsOnError: true });
    onSent(0);
    upload.on('httpUploadProgress', ({ loaded = 0 }) => loaded < size && onSent(loaded));
    await upload.done().catch(async (thrown: unknown) => {
      // The library's own abort would hide this error behind its own, as where the keys may not abort an upload.
      const abort = { Bucket: bucket, Key: key, UploadId: upload.uploadId };
      if (abort.UploadId) await Promise.allSettled([this.client.abortMultipartUpload(abort)]);
      throw thrown;
    });
  }

  /**
   * One at a time, since deleting many at once needs a checksum on which servers disagree. It names no version, so that
   * a bucket with versioning keeps them all. Returns whether that is so, and the object is only hidden.
   */
  async remove(bucket: string, key: string): Promise<boolean> {
    const answer = await this.client.deleteObject({ Bucket: bucket, Key: key }).catch(ignoring(404));
    return !!answer?.DeleteMarker && (answer.VersionId ?? 'null') !== 'null';
  }

  /** Why the host that it goes through could not connect, if that is so. */
  tunnelFailure = async () => this.agents?.failure();

  async close(): Promise<void> {
    this.client.destroy();
    await this.agents?.close();
  }
}
