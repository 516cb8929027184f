// Each chain has a random key, which is kept encrypted under the stretched `recording.key` or token.
import { createHash, randomBytes, scrypt, type ScryptOptions } from 'node:crypto';
import { promisify } from 'node:util';
import { Fault } from '../../../core/finding.js';
import type { Source } from '../../../core/host/observation.js';
import type { ChainRecord } from '../../../core/recording/format.js';
import { damaged } from '../../../core/recording/points.js';
import { describeSecret } from '../../../core/secrets.js';
import { decrypt, encrypt } from '../../../snapshot/cipher.js';
import { clusterFileToken, tokensOn } from '../../observe/tokens.js';
import type { Session } from '../../session.js';

export interface Secret {
  password: string;
  location: string;
}

/** The one that a recorder uses. It is never taken from the servers. */
export async function ownSecret(session: Session, cluster: Source['cluster']): Promise<Secret | undefined> {
  const ref = cluster.recording?.key;
  if (ref) return { password: await session.secret(ref), location: describeSecret(ref) };
  return (await clusterFileToken(session, cluster))[0];
}

/** All that a reader may try. A token may have been the key before `recording.key` was set. */
export async function secretsOf(session: Session, { cluster, servers }: Source): Promise<Secret[]> {
  const own = await ownSecret(session, cluster);
  const others = cluster.recording?.key ? await clusterFileToken(session, cluster).catch(session.passOver) : [];
  return [own ?? [], others ?? [], servers.flatMap(tokensOn)].flat();
}

/** A token may be a weak password. These are among OWASP's settings for scrypt, and take 32 MiB. */
const COST = { N: 2 ** 15, r: 8, p: 3, maxmem: 2 ** 26 };

const derive = promisify<string, string, number, ScryptOptions, Buffer>(scrypt);

/** A store keeps one salt, so a process stretches each secret once. */
const stretched = new Map<string, Promise<{ key: Buffer; id: string }>>();

function stretch({ password }: Secret, salt: string) {
  // The id comes of the stretched key. The token's usual fingerprint would let a guess be checked at no cost.
  const withId = (key: Buffer) => ({ key, id: createHash('sha256').update(key).digest('hex').slice(0, 8) });
  const known = stretched.get(`${salt} ${password}`) ?? derive(password, salt, 32, COST).then(withId);
  stretched.set(`${salt} ${password}`, known);
  return known;
}

type Unkeyed = Omit<ChainRecord, 'key'>;

/** The key opens only while these are as they were written. */
const labelOf = ({ version, id, cluster, clusterId, timeline, reason, revision, time, follows }: Unkeyed) =>
  JSON.stringify([version, id, cluster, clusterId, timeline, reason, revision, time, follows ?? '']);

export async function keyMaker(secret: Secret, salt = randomBytes(16).toString('hex')) {
  const { key: outer, id } = await stretch(secret, salt);
  return {
    id,
    salt,
    forChain(chain: Unkeyed): { record: ChainRecord; key: Buffer } {
      const key = randomBytes(32);
      const wrapped = encrypt(outer, key, labelOf(chain)).toString('base64');
      return { key, record: { ...chain, key: { id, salt, source: secret.location, wrapped } } };
    },
  };
}

export type KeyMaker = Awaited<ReturnType<typeof keyMaker>>;

/** Undefined if none of the secrets is its own. */
export async function keyOf(chain: ChainRecord, secrets: Secret[]): Promise<Buffer | undefined> {
  for (const secret of secrets) {
    const { key: outer, id } = await stretch(secret, chain.key.salt);
    if (id !== chain.key.id) continue;
    const key = decrypt(outer, Buffer.from(chain.key.wrapped, 'base64'), labelOf(chain));
    if (!key) throw new Fault(damaged(`${chain.id}.json has been altered`));
    return key;
  }
  return undefined;
}
