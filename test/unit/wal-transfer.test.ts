import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { expect, onTestFinished, test } from 'vitest';
import { walOf } from '../../activities/observe/wal.js';

test('a write-ahead log of which only a part arrives is not taken for a shorter log', async () => {
  const scratch = mkdtempSync(`${tmpdir()}/requorum-wal-`);
  onTestFinished(() => rmSync(scratch, { recursive: true }));
  const read = (arrives: number) => {
    const host = {
      run: async () => '4096 2097152 /data/0.wal\n',
      download: async (_: string, copy: string) => writeFileSync(copy, Buffer.alloc(arrives)),
    };
    const context = { scratch, progress: () => undefined, session: { host: () => host } };
    return walOf(context, { node: { name: 'cp-1' }, install: { dataDir: '/data' } });
  };

  await expect(read(2048)).rejects.toThrow('only a part of /data/0.wal arrived');
  // The host hashes as much as was asked for, and so also notices a file that has grown.
  expect((await read(4096)).file.bytes).toBe(2097152);
});
