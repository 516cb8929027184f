import { expect, test } from 'vitest';
import { isTrusted, keyFingerprint, knownHostsName, knownKeys } from '../../remote/ssh/known-hosts.js';

// The key, its fingerprint and the hashed names come from ssh-keygen.
const KEY = 'AAAAC3NzaC1lZDI1NTE5AAAAIG+xGYXGVHlwsOmhKDuUjDM8Oa2lflZmYYdYphF9zxXT';
const HASHED = '|1|kvCuQqx6bLL1zqb6VTzLj/FT/VY=|Y4C09aRED1O2pSMBo4nOuOY3PX8=';
const HASHED_2222 = '|1|q59ReS8dgiC5moey1JBqivjZWBk=|qL/CWvIu7LicbjvH1Pmaq+EpFQQ=';
const offered = Buffer.from(KEY, 'base64');

test.each([
  [['192.0.2.11,cp-1.example.com'], 22, true],
  [['cp-1.example.com.example.net', 'cp-1xexample.com', '# cp-1.example.com'], 22, false],
  [[HASHED], 22, true],
  [[HASHED_2222], 22, false],
  [[HASHED_2222], 2222, true],
  [['[cp-1.example.com]:2222'], 2222, true],
  [['[cp-1.example.com]:2222'], 22, false],
  [['cp-?.EXAMPLE.*'], 22, true],
  [['*.example.com,!cp-1.*'], 22, false],
  [['*.example.com,!cp-2.*'], 22, true],
  [['!cp-2.*'], 22, false],
  [['cp-1.example.com', '@revoked *'], 22, false],
  [['@cert-authority *.example.com'], 22, false],
  [['@revoke cp-1.example.com'], 22, false],
])('with entries %j, the key of cp-1.example.com port %i is trusted: %s', (names, port, expected) => {
  const text = names.map((name) => `${name}\tssh-ed25519 ${KEY} a comment\r\n`).join('');
  expect(isTrusted(knownKeys(text, knownHostsName('CP-1.example.com', port)), offered)).toBe(expected);
});

test('another key than the one on record is not trusted', () => {
  const known = knownKeys(`cp-1 ssh-ed25519 ${KEY}`, 'cp-1');
  expect(known).toHaveLength(1);
  expect(isTrusted(known, offered.subarray(1))).toBe(false);
});

test('the fingerprint is the one that ssh-keygen shows', () => {
  expect(keyFingerprint(offered)).toBe('SHA256:K1mJYOdf4ET1mUYtPq5LZz9jw22b5/eiah0g6BvApNc');
});
