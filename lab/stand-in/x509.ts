// Node reads certificates but cannot issue them, and a host need not have openssl. This is just enough DER for that.
import { createHash, generateKeyPairSync, randomBytes, sign, X509Certificate } from 'node:crypto';
import { isIP, isIPv4 } from 'node:net';

export interface KeyPair {
  cert: string;
  key: string;
}

export interface Subject {
  name: string;
  group?: string;
  /** Names and addresses that the holder serves. */
  hosts?: string[];
}

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const n = body.length;
  return Buffer.concat([Buffer.from([tag, ...(n < 128 ? [n] : n < 256 ? [0x81, n] : [0x82, n >> 8, n & 255])]), body]);
}

const hex = (text: string) => Buffer.from(text, 'hex');
const sequence = (...parts: Buffer[]) => der(0x30, ...parts);
const oid = (encoded: string) => der(0x06, hex(encoded));
const TRUE = der(0x01, hex('ff'));
const ECDSA_SHA256 = sequence(oid('2a8648ce3d040302'));

const attribute = (id: string, value: string) => der(0x31, sequence(oid(id), der(0x0c, Buffer.from(value))));
const distinguishedName = ({ name, group }: Subject) =>
  sequence(...(group ? [attribute('55040a', group)] : []), attribute('550403', name));

function daysFromNow(days: number): Buffer {
  const digits = new Date(Date.now() + days * 86_400_000).toISOString().replace(/\D/g, '');
  return der(0x17, Buffer.from(`${digits.slice(2, 14)}Z`));
}

function addressBytes(address: string): Buffer {
  if (isIPv4(address)) return Buffer.from(address.split('.').map(Number));
  const digits = (half: string) => half.replace(/(\w+):?/g, (_, group: string) => group.padStart(4, '0'));
  const [head = '', tail = ''] = address.split('::').map(digits);
  return hex(head + tail.padStart(32 - head.length, '0'));
}

const altName = (host: string) => (isIP(host) ? der(0x87, addressBytes(host)) : der(0x82, Buffer.from(host)));

function extensions({ hosts }: Subject, isAuthority: boolean, publicKey: Buffer): Buffer[] {
  const keyUsage = sequence(oid('551d0f'), TRUE, der(0x04, der(0x03, hex(isAuthority ? '02a4' : '05a0'))));
  if (isAuthority) {
    const basicConstraints = sequence(oid('551d13'), TRUE, der(0x04, sequence(TRUE)));
    const keyId = sequence(oid('551d0e'), der(0x04, der(0x04, createHash('sha1').update(publicKey).digest())));
    return [keyUsage, basicConstraints, keyId];
  }
  const [serverAuth, clientAuth] = [oid('2b06010505070301'), oid('2b06010505070302')];
  const purposes = sequence(oid('551d25'), der(0x04, sequence(...(hosts ? [serverAuth] : []), clientAuth)));
  const altNames = hosts ? [sequence(oid('551d11'), der(0x04, sequence(...[...new Set(hosts)].map(altName))))] : [];
  return [keyUsage, purposes, ...altNames];
}

export function newKey() {
  const { privateKey, publicKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
  return {
    key: privateKey.export({ type: 'sec1', format: 'pem' }).toString(),
    publicKey: publicKey.export({ type: 'spki', format: 'der' }),
  };
}

/** Issues a certificate for a year or, with no issuer, makes an authority for ten. */
export function issue(subject: Subject, issuer?: KeyPair): KeyPair {
  const { key, publicKey } = newKey();
  const body = sequence(
    der(0xa0, der(0x02, hex('02'))),
    der(0x02, hex('01'), randomBytes(8)),
    ECDSA_SHA256,
    distinguishedName(issuer ? { name: new X509Certificate(issuer.cert).subject.replace('CN=', '') } : subject),
    sequence(daysFromNow(-0.01), daysFromNow(issuer ? 365 : 3650)),
    distinguishedName(subject),
    publicKey,
    der(0xa3, sequence(...extensions(subject, !issuer, publicKey))),
  );
  const signature = der(0x03, hex('00'), sign('sha256', body, issuer?.key ?? key));
  return { cert: new X509Certificate(sequence(body, ECDSA_SHA256, signature)).toString(), key };
}
