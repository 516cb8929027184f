// What has changed from one version of an object to the next.
import { undefinedOn } from '../../../core/expected-errors.js';
import { finalFault, onFault, type Finding } from '../../../core/finding.js';
import type { Source } from '../../../core/host/observation.js';
import { decodeObject } from '../../../core/objects/decode.js';
import { CannotOpen } from '../../../core/objects/stored.js';
import type { Change } from '../../../core/recording/format.js';
import { fieldChanges, type HistoryEntry } from '../../../core/recording/history.js';
import { baseFor } from '../../../core/recording/points.js';
import type { Span } from '../../../core/recording/spans.js';
import { mapStrings } from '../../../core/runbook/inputs.js';
import { objectOf } from '../../../core/snapshots/objects.js';
import { BOOTSTRAP } from '../../../snapshot/content.js';
import { decrypter } from '../../../snapshot/encryption.js';
import { clusterFileToken } from '../../observe/tokens.js';
import type { Context } from '../../session.js';
import type { Recording } from './recording.js';
import { replay } from './replay.js';

export class Versions {
  private readonly latest = new Map<string, Buffer>();
  /** They have the keys of encrypted Secrets. */
  private readonly bootstraps: [fingerprint: string, value: string][] = [];
  private decrypt: ((value: Buffer) => Buffer) | undefined;
  private hasReplayed = false;

  constructor(
    private readonly context: Context,
    private readonly source: Source,
    private readonly recording: Recording,
    private readonly span: Span,
    private readonly query: { wants: (key: string) => boolean; wantsNoise?: boolean; findings: Finding[] },
  ) {}

  notice({ key, value }: Change): void {
    const name = key.toString('latin1');
    if (!name.startsWith(BOOTSTRAP) || !value.length) return;
    this.bootstraps.push([name.slice(BOOTSTRAP.length), value.toString()]);
    this.decrypt = undefined;
  }

  /** Takes each wanted change, in order. */
  async compare({ key, value, revision, version, isDeletion }: Change): Promise<Pick<HistoryEntry, 'fields'>> {
    const name = key.toString('latin1');
    const isUpdate = !isDeletion && version > 1;
    if (isUpdate && !this.hasReplayed) await this.replayUpTo(revision - 1);
    const before = this.latest.get(name);
    this.latest.set(name, Buffer.from(value));
    if (!isUpdate) return {};

    const { session } = this.context;
    const decrypt = (this.decrypt ??= decrypter(
      this.bootstraps,
      await clusterFileToken(session, this.source.cluster).catch(onFault([])),
    ));
    const [old, now] = [before, value].map(
      (one) => one && undefinedOn([CannotOpen], () => decodeObject(decrypt(one)).object),
    );
    if (!old || !now) return { fields: null };
    // Whatever the cluster encrypts is as secret as a Secret. So are the servers' own keys, outside /registry.
    const isEncrypted = [before, value].some((one) => one?.toString('latin1', 0, 8) === 'k8s:enc:');
    const isSecret = isEncrypted || objectOf(name).kind === 'Secret' || !name.startsWith('/registry/');
    const fields = fieldChanges(old, now, isSecret);
    return { fields: mapStrings(fields, (text) => session.redactor.scrub(text)) as typeof fields };
  }

  private async replayUpTo(revision: number): Promise<void> {
    this.hasReplayed = true;
    const base = baseFor(this.span.chains, this.span.timeline, revision);
    const take = (live: Change[]) => {
      for (const one of live) {
        this.notice(one);
        if (this.query.wants(one.key.toString('latin1')))
          this.latest.set(one.key.toString('latin1'), Buffer.from(one.value));
      }
    };
    if (!base) return;
    await replay(this.recording, { base, revision, take, skipsQuiet: !this.query.wantsNoise }).catch(
      (thrown: unknown) => {
        this.query.findings.push(...finalFault(thrown).findings);
      },
    );
  }
}
