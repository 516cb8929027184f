import { existsSync, lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import type { Cluster } from '../core/cluster/cluster-file.js';
import { findingsOf, UsageFault, type Finding } from '../core/finding.js';
import { parseRunbook, type Runbook } from '../core/runbook/parse.js';
import { namesOf, suggest, unique } from '../core/text.js';
import { packageFile } from '../remote/package-files.js';
import { readNamed, readSource, resolveFrom } from './source-files.js';

export type Kind = 'cluster' | 'runbook';

const YAML = /\.ya?ml$/;

export const isPath = (reference: string) => reference.includes('/') || YAML.test(reference);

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
