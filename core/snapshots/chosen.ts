import type { Finding } from '../finding.js';
import type { Content } from './content.js';
import type { Found, SnapshotCopy } from './copies.js';

export interface OpenedSnapshot {
  content: Content & { sha256: string; bytes: number };
  /** The token that opens its bootstrap data, and the files in that. */
  token?: { fingerprint: string; location: string } | undefined;
  files?: Record<string, string>;
  problems: Finding[];
  /** What has changed in the cluster since, and the revision of the last of those changes. */
  changesSince: string[];
  lastWrite: number;
  /** The keys that are gone since, if the cluster serves and so could take them back. */
  deletedSince?: string[];
}

/** The first sound copy of the snapshot that was asked for. */
export interface Chosen extends Pick<Found, 'findings' | 'byTime'> {
  copy: SnapshotCopy;
  opened: OpenedSnapshot;
  /** On new servers: the release to install, and whether they will get the snapshot's agent token. */
  release?: string | undefined;
  givesAgentToken?: boolean;
}

/** Why no copy can be used. */
export interface NotChosen {
  opened?: undefined;
  findings: Finding[];
}
