import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip } from 'node:zlib';
import { extract } from 'tar-stream';
import { parseJson } from '../../core/expected-errors.js';
import { error, Fault, messageOf } from '../../core/finding.js';
import { keyOf, type KubeObject, type Secret } from '../../core/kubernetes/objects.js';
import { decrypt, requireUncovered, type Key } from '../../core/rancher/encryption.js';
import { PLAN_TYPE, RESOURCES, valueOf } from '../../core/rancher/inventory.js';
import type { RancherBackup } from '../../core/rancher/move.js';
import { INGRESS_SECRET } from '../../core/rancher/tls.js';

const ENTRY = /^([^/#]+)#[^/]+\/(?:([^/]+)\/)?([^/]+)\.json$/;
/** Far more than etcd accepts for one object. */
const MAX_OBJECT_BYTES = 64 * 2 ** 20;
const END_OF_TAR = Buffer.alloc(1024);

/** Reads a rancher-backup archive to its end, and decrypts all that is encrypted. It keeps little of it. */
export async function readBackup(path: string, keys: Key[] | undefined): Promise<RancherBackup> {
  const archive: RancherBackup = { settings: {}, managed: [], provisioned: [], machines: [], plans: [], secrets: 0 };
  const plain = new Set<string>();
  const entries = extract();
  async function read() {
    for await (const entry of entries) {
      const { name: file, type, size = 0 } = entry.header;
      if (size > MAX_OBJECT_BYTES) throw new Error('it holds a file that is too large to be an object');
      const bytes = await buffer(entry);
      const [, resource, namespace, name = ''] = ENTRY.exec(file) ?? [];
      if (type !== 'file' || !resource) continue;
      let object = parseJson(bytes.toString());
      if (typeof object === 'string') {
        archive.isSealed = true;
        object = decrypt(Buffer.from(object, 'base64'), resource, namespace ? `${namespace}#${name}` : name, keys);
      } else plain.add(resource);
      if (!(object as Partial<KubeObject> | undefined)?.metadata) throw new Error('one of its files is not an object');
      note(archive, resource, object as KubeObject);
    }
  }
  try {
    await Promise.all([read(), pipeline(createReadStream(path), createGunzip(), requireEnd, entries)]);
  } catch (thrown) {
    if (thrown instanceof Fault) throw thrown;
    const message = `the backup is cut off, damaged, or not a tar.gz: ${messageOf(thrown)}`;
    const remedy = 'Copy it to the bucket again, or choose another backup.';
    throw new Fault(error('backup-damaged', message, remedy), false, { cause: thrown });
  }
  if (archive.isSealed && keys) requireUncovered([...plain], keys);
  return archive;
}

/** A tar that stops between two files would otherwise pass for a whole one. */
async function* requireEnd(chunks: AsyncIterable<Buffer>) {
  let tail = Buffer.alloc(0);
  for await (const chunk of chunks) {
    tail = Buffer.concat([tail, chunk]).subarray(-END_OF_TAR.length);
    yield chunk;
  }
  if (!tail.equals(END_OF_TAR)) throw new Error('it lacks the end of a tar');
}

function note(archive: RancherBackup, resource: string, object: KubeObject): void {
  if (resource === RESOURCES.settings) archive.settings[object.metadata.name] = valueOf(object);
  for (const list of ['managed', 'provisioned', 'machines'] as const)
    if (resource === RESOURCES[list]) archive[list].push(object);
  if (resource !== 'secrets.') return;
  archive.secrets++;
  if ((object as Secret).type === PLAN_TYPE) archive.plans.push(object.metadata);
  if (keyOf(object.metadata) === keyOf(INGRESS_SECRET)) archive.ingress = object;
}
