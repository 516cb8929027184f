import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { ReachedNode } from '../../core/host/observation.js';
import { etcdFolder } from '../../core/host/layout.js';
import { readRemains, readWal } from '../../snapshot/wal.js';
import type { Context } from '../session.js';
import { withScratchFile } from '../scratch-file.js';

/** The last two files of the write-ahead log in an etcd folder on a server: by default its own. */
async function lastFiles(context: Context, { node, install }: ReachedNode, folder = etcdFolder(install.dataDir)) {
  context.progress(`reading the write-ahead log of ${node.name}`);
  const host = context.session.host(node);
  const listed = await host.run('wal-files', { folder: `${folder}/member/wal` });
  const [newest, older] = [...listed.matchAll(/^(\d+) (\d+) (.+)$/gm)]
    .map(([, size, bytes, path = '']) => ({ size: Number(size), bytes: Number(bytes), path }))
    .reverse();
  // The listing may have failed, so this is not known to be damage.
  if (!newest) throw new Error(`no write-ahead log was found in ${folder}`);
  const download = ({ path, size, bytes }: typeof newest) =>
    withScratchFile(context, 'wal', async (copy) => {
      await host.download(path, copy, bytes);
      const content = await readFile(copy);
      // A transfer that was cut short would pass for the end of the log.
      if (content.length < Math.min(size, bytes)) throw new Error(`only a part of ${path} arrived`);
      return content;
    });
  return { newest, older, download };
}

/** The end of that log. */
export async function walOf(context: Context, server: ReachedNode, folder?: string) {
  const { newest, older, download } = await lastFiles(context, server, folder);
  const content = await download(newest);
  const end = readWal([content]);
  return {
    ...(end.isWhole || !older ? end : readWal([await download(older), content])),
    file: { path: newest.path, bytes: newest.bytes, sha256: createHash('sha256').update(content).digest('hex') },
  };
}

/** What a damaged log still shows beyond the entry `applied`. */
export async function remainsOf(context: Context, server: ReachedNode, folder: string | undefined, applied: number) {
  const { newest, older, download } = await lastFiles(context, server, folder);
  return readRemains([...(older ? [await download(older)] : []), await download(newest)], applied);
}
