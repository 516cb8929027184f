import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import type { ReachedNode } from '../../core/host/observation.js';
import { etcdFolder } from '../../core/host/layout.js';
import { readWal } from '../../snapshot/wal.js';
import type { Context } from '../session.js';
import { withScratchFile } from '../scratch-file.js';

/** The end of the write-ahead log in an etcd folder on a server: by default its own. */
export async function walOf(context: Context, { node, install }: ReachedNode, folder = etcdFolder(install.dataDir)) {
  context.progress(`reading the write-ahead log of ${node.name}`);
  const host = context.session.host(node);
  const listed = await host.run('wal-files', { folder: `${folder}/member/wal` });
  const [newest, older] = [...listed.matchAll(/^(\d+) (.+)$/gm)]
    .map(([, bytes, path = '']) => ({ bytes: Number(bytes), path }))
    .reverse();
  // The listing may have failed, so this is not known to be damage.
  if (!newest) throw new Error(`no write-ahead log was found in ${folder}`);
  const download = ({ path, bytes }: typeof newest) =>
    withScratchFile(context, 'wal', (copy) => host.download(path, copy, bytes).then(() => readFile(copy)));

  const content = await download(newest);
  const end = readWal([content]);
  return {
    ...(end.isWhole || !older ? end : readWal([await download(older), content])),
    file: { path: newest.path, bytes: content.length, sha256: createHash('sha256').update(content).digest('hex') },
  };
}
