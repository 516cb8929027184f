// How Kubernetes encrypts a stored value, by the name of the provider. Rancher's backup operator does the same.
import { createDecipheriv, type CipherGCMTypes } from 'node:crypto';
import nacl from 'tweetnacl';

/** With a wrong key, each throws, or gives bytes that mean nothing. */
export const CIPHERS = {
  aescbc(key: Buffer, data: Buffer) {
    const cipher = createDecipheriv(`aes-${key.length * 8}-cbc`, key, data.subarray(0, 16));
    return Buffer.concat([cipher.update(data.subarray(16)), cipher.final()]);
  },
  aesgcm(key: Buffer, data: Buffer, context: string) {
    const name = `aes-${key.length * 8}-gcm` as CipherGCMTypes;
    const cipher = createDecipheriv(name, key, data.subarray(0, 12), { authTagLength: 16 });
    cipher.setAAD(Buffer.from(context)).setAuthTag(data.subarray(-16));
    return Buffer.concat([cipher.update(data.subarray(12, -16)), cipher.final()]);
  },
  secretbox: (key: Buffer, data: Buffer) =>
    Buffer.from(nacl.secretbox.open(data.subarray(24), data.subarray(0, 24), key) ?? []),
};
