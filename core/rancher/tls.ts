import { createPrivateKey, X509Certificate } from 'node:crypto';
import { error, messageOf, type Finding } from '../finding.js';

export const INGRESS_SECRET = { namespace: 'cattle-system', name: 'tls-rancher-ingress' };
export const CA_SECRET = { namespace: 'cattle-system', name: 'tls-ca' };

export interface KeyPair {
  cert: string;
  key: string;
}

const certificatesIn = (pem: string) =>
  (pem.match(/-----BEGIN CERTIFICATE-----[^]*?-----END CERTIFICATE-----/g) ?? []).map(
    (one) => new X509Certificate(one),
  );

function whyUnfit({ cert, key }: KeyPair, hostname: string, cacerts: string, now: number): string | undefined {
  const chain = certificatesIn(cert);
  const [leaf] = chain;
  if (!leaf) return 'is missing, or is not PEM';
  if (!leaf.checkPrivateKey(createPrivateKey(key))) return 'does not belong to the key';
  if (!leaf.checkHost(hostname, { subject: 'never' })) return `is not for ${hostname}`;
  if (Date.parse(leaf.validTo) < now) return `expired on ${leaf.validTo}`;
  const roots = certificatesIn(cacerts);
  for (const [index, link] of chain.entries()) {
    if (roots.some((root) => link.verify(root.publicKey))) return undefined;
    const issuer = chain[index + 1];
    if (!issuer || !link.verify(issuer.publicKey)) break;
  }
  // With no CA of Rancher's own, the nodes' own trust stores decide.
  return roots.length ? "is not from the CA in the backup's cacerts, which the agents trust" : undefined;
}

export function unfitCertificate(pair: KeyPair, hostname: string, cacerts: string, now: number): Finding[] {
  const remedy =
    'Give the worker a certificate from the old CA, with its chain and key. migrate-rancher reads $RANCHER_TLS_CERT and $RANCHER_TLS_KEY.';
  const unfit = (why: string, ...evidence: string[]) =>
    error('rancher-certificate-unfit', `Rancher's certificate ${why}`, remedy, { evidence });
  try {
    const why = whyUnfit(pair, hostname, cacerts, now);
    return why ? [unfit(why)] : [];
  } catch (thrown) {
    return [unfit('or its key cannot be read as PEM', messageOf(thrown))];
  }
}
