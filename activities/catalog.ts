import { closeSync, existsSync, lstatSync, openSync, readdirSync, readlinkSync, readSync } from 'node:fs';
import { basename, dirname, resolve } from 'node:path';
import { NAME, parseCluster, type Cluster } from '../core/cluster/cluster-file.js';
import { decodeText } from '../core/encoding.js';
import { findingsOf, systemReason, UsageFault, type Finding } from '../core/finding.js';
import { parseRunbook, type Runbook } from '../core/runbook/parse.js';
import { formatBytes, namesOf, suggest, unique } from '../core/text.js';
import { LIMITS } from '../core/yaml-limits.js';
import type { SourceFile } from '../core/yaml-source.js';
import { expandHome } from '../remote/expand-home.js';
import { packageFile } from '../remote/package-files.js';
import { unreadable } from '../remote/system-files.js';

export type Kind = 'cluster' | 'runbook';

const YAML = /\.ya?ml$/;

export const isPath = (reference: string) => reference.includes('/') || YAML.test(reference);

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

const resolveFrom = (path: string, file: string) => resolve(dirname(file), expandHome(path));

export const readCluster = (path: string, file = readSource(path)) =>
  parseCluster(file, (inner) => resolveFrom(inner, path));

/** A cluster that is found by a name goes by that name, whatever its file says. Its runs are then found by it too. */
export function readNamed(name: string, path: string): Cluster {
  const { cluster } = readCluster(path);
  return NAME.test(name) ? { ...cluster, name } : cluster;
}

/** The cluster files and runbooks that a worker knows. A client can only name them. */
export class Catalog {
  constructor(private readonly folders: Record<Kind, string[]>) {}

  names(kind: Kind): string[] {
    return unique(namesOf(this.files(kind))).sort();
  }

  pathOf(kind: Kind, name: string): string {
    const file = this.files(kind).find((candidate) => candidate.name === name);
    // A link stands for its target, against which relative paths resolve.
    if (file)
      return lstatSync(file.path).isSymbolicLink() ? resolveFrom(readlinkSync(file.path), file.path) : file.path;
    const known = this.names(kind).filter((one) => !one.includes('@'));
    const remedy = `${suggest(name, known)} Or give the path of a ${kind} file.`;
    throw UsageFault.of(`unknown-${kind}`, `no ${kind} is named "${name}"`, remedy);
  }

  readRunbook(path: string, file = readSource(path)): Runbook {
    return parseRunbook(file, {
      include: (reference, from) =>
        readSource(isPath(reference) ? resolveFrom(reference, from) : this.pathOf('runbook', reference)),
      resolve: resolveFrom,
    });
  }

  /** Shipped runbooks come first, so that no file can take the place of one unnoticed. */
  private files(kind: Kind) {
    return [...(kind === 'runbook' ? [packageFile('runbooks')] : []), ...this.folders[kind]]
      .filter((folder) => existsSync(folder))
      .flatMap((folder) => readdirSync(folder).map((name) => resolve(folder, name)))
      .filter((path) => YAML.test(path))
      .map((path) => ({ name: basename(path).replace(YAML, ''), path }));
  }
}

/** A cluster file. If it cannot be used, it has no `cluster`, and `findings` says why. */
export interface KnownCluster {
  name: string;
  cluster?: Cluster | undefined;
  findings: Finding[];
}

/** A broken file hides no other. */
export const clustersIn = (
  catalog: Catalog,
  read = (name: string) => readNamed(name, catalog.pathOf('cluster', name)),
): KnownCluster[] =>
  catalog.names('cluster').map((name) => {
    try {
      return { name, cluster: read(name), findings: [] };
    } catch (thrown) {
      return { name, findings: findingsOf(thrown) };
    }
  });
