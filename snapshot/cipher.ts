import { createCipheriv, randomBytes } from 'node:crypto';
import { CIPHERS } from '../core/ciphers.js';
import { undefinedOn } from '../core/expected-errors.js';

/** AES-256-GCM: a random nonce, the ciphertext and the tag. It opens only with the same `label`. */
export function encrypt(key: Buffer, plain: Uint8Array, label = ''): Buffer {
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', key, nonce).setAAD(Buffer.from(label));
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

/** Undefined for a wrong key or label, or for changed bytes. Node has no type of error for those. */
export const decrypt = (key: Buffer, bytes: Buffer, label = '') =>
  undefinedOn([Error], () => CIPHERS.aesgcm(key, bytes, label));
