import { X509Certificate } from 'node:crypto';

/** Undefined if OpenSSL cannot read the text as a certificate. */
export function parseCertificate(pem: string): X509Certificate | undefined {
  try {
    return new X509Certificate(pem);
  } catch (thrown) {
    if (thrown instanceof Error && 'code' in thrown && String(thrown.code).startsWith('ERR_OSSL')) return undefined;
    throw thrown;
  }
}
