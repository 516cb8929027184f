import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { undefinedOn } from '../core/expected-errors.js';

const [NONCE, TAG] = [12, 16];

/** AES-256-GCM: a random nonce, the ciphertext and the tag. It opens only with the same `label`. */
export function encrypt(key: Buffer, plain: Uint8Array, label = ''): Buffer {
  const nonce = randomBytes(NONCE);
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(label));
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

/** Undefined for a wrong key or label, or for changed bytes. Node has no type of error for those. */
export const decrypt = (key: Buffer, bytes: Buffer, label = '') =>
  undefinedOn([Error], () => {
    const decipher = createDecipheriv('aes-256-gcm', key, bytes.subarray(0, NONCE), { authTagLength: TAG });
    decipher.setAAD(Buffer.from(label)).setAuthTag(bytes.subarray(-TAG));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE, -TAG)), decipher.final()]);
  });
