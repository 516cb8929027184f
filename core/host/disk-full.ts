import { error, type Finding } from '../finding.js';
import { formatBytes } from '../text.js';

/** The C library's words. Go's are in lower case, and a program such as kubectl may pass them on from another host. */
const NO_ROOM = /: (No space left on device|Disk quota exceeded)$/;

/** From the output of a script that has failed on `node`. Undefined if that shows no full disk. */
export function diskFull(node: string, output: string[]): Finding | undefined {
  const line = output.findLast((one) => NO_ROOM.test(one));
  if (!line) return undefined;
  const [, bytes, path] = /cannot write (\d+) bytes to (.*): /.exec(line) ?? [];
  const what = path ? `there is no room for ${formatBytes(Number(bytes))} at ${path}` : line.replace(NO_ROOM, '');
  const remedy =
    'Free space on that file system, and leave server/db alone. "df -h" and "df -i" show what has run out.';
  return error('disk-full', `the disk is full: ${what}`, remedy, { node, evidence: [line] });
}
