import { createHash } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { verifyChecksum } from '../../snapshot/verify-checksum.js';

const sha256 = (bytes: Buffer) => createHash('sha256').update(bytes).digest();

test.each([
  ['a small file', 512],
  ['a file that is hashed in a thread', 2 ** 24 + 512],
])('%s is intact, damaged, shrunk or missing', async (_, size) => {
  const folder = mkdtempSync(`${tmpdir()}/requorum-unit-`);
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = `${folder}/it's a file`;
  const body = Buffer.alloc(size, 'etcd!');
  const file = Buffer.concat([body, sha256(body)]);
  for (const intact of [true, false]) {
    writeFileSync(path, file);
    expect(await verifyChecksum(path, file.length)).toEqual({ intact, sha256: sha256(file).toString('hex') });
    file[size - 1] ^= 1;
  }
  await expect(verifyChecksum(path, file.length + 1)).rejects.toThrow('it has shrunk');
  await expect(verifyChecksum(`${folder}/none`, file.length)).rejects.toMatchObject({
    code: 'ENOENT',
    syscall: 'open',
  });
});
