// Reads a user's file. Runbooks are parsed elsewhere, since that loads every action.
import { closeSync, openSync, readSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { NAME, parseCluster, type Cluster } from '../core/cluster/cluster-file.js';
import { decodeText } from '../core/encoding.js';
import { systemReason } from '../core/finding.js';
import { formatBytes } from '../core/text.js';
import { LIMITS } from '../core/yaml-limits.js';
import type { SourceFile } from '../core/yaml-source.js';
import { expandHome } from '../remote/expand-home.js';
import { unreadable } from '../remote/system-files.js';

export function readSource(path: string): SourceFile {
  let bytes: Buffer;
  try {
    bytes = readStart(path, LIMITS.bytes + 1);
  } catch (thrown) {
    throw unreadable(path, systemReason(thrown), undefined, thrown);
  }
  if (bytes.length > LIMITS.bytes) throw unreadable(path, `it is larger than ${formatBytes(LIMITS.bytes)}`);
  const text = decodeText(bytes);
  if (text.includes('\0')) {
    const line = text.slice(0, text.indexOf('\0')).split('\n').length;
    const why = `line ${line} has a NUL, so it is binary, UTF-32, or UTF-16 without a byte-order mark`;
    throw unreadable(path, why, 'Save it as UTF-8 text.');
  }
  return { path, text };
}

/** A pipe or a device has no size to ask for, and may have no end. */
function readStart(path: string, length: number): Buffer {
  const buffer = Buffer.allocUnsafe(length);
  const file = openSync(path, 'r');
  try {
    let filled = 0;
    for (let count = 1; count && filled < length; filled += count) count = readSync(file, buffer.subarray(filled));
    return buffer.subarray(0, filled);
  } finally {
    closeSync(file);
  }
}

export const resolveFrom = (path: string, file: string) => resolve(dirname(file), expandHome(path));

export const readCluster = (path: string, file = readSource(path)) =>
  parseCluster(file, (inner) => resolveFrom(inner, path));

/** A cluster that is found by a name goes by that name, whatever its file says. Its runs are then found by it too. */
export function readNamed(name: string, path: string): Cluster {
  const { cluster } = readCluster(path);
  return NAME.test(name) ? { ...cluster, name } : cluster;
}
