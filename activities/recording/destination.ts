import type { Cluster } from '../../core/cluster/cluster-file.js';
import { Fault } from '../../core/finding.js';
import { secretRefsIn } from '../../core/secrets.js';
import { parseDuration } from '../../core/text.js';
import type { Session } from '../session.js';
import { keyMaker, ownSecret, type KeyMaker, type Secret } from '../snapshots/recorded/keys.js';
import { Recording, settingsOf } from '../snapshots/recorded/recording.js';
import { openStore, type Store } from '../snapshots/recorded/store.js';

export async function requireOwnSecret(session: Session, cluster: Cluster): Promise<Secret> {
  const secret = await ownSecret(session, cluster);
  if (secret) return secret;
  throw Fault.of(
    'no-offsite-token',
    'the recording is encrypted with the token, and only the servers have that, so it would be lost with them',
    'Copy a server\'s server/token to a new file on the worker, and add "token: { file: PATH }" to the cluster file.',
  );
}

/** A recorder's store and key. They follow the cluster file, so that a rotated token or S3 key needs no restart. */
export class Destination {
  private recording: Recording | undefined;
  private maker: KeyMaker | undefined;
  /** As the store was last read. */
  lastTimeline = 0;

  private constructor(
    private readonly session: Session,
    private now: { store: Store; access: string; secret: Secret; keepMs: number },
  ) {}

  static async open(session: Session, cluster: Cluster): Promise<Destination> {
    return new Destination(session, await partsOf(session, cluster));
  }

  get store(): Store {
    return this.now.store;
  }

  get keepMs(): number {
    return this.now.keepMs;
  }

  async update(cluster: Cluster): Promise<void> {
    const [before, next] = [this.now, await partsOf(this.session, cluster, this.now)];
    if (this.maker) this.maker = await keyMaker(next.secret, this.maker.salt);
    this.now = next;
    if (next.store !== before.store || next.secret.password !== before.secret.password) this.recording = undefined;
    if (next.store !== before.store) await before.store.close();
  }

  async read(): Promise<Recording> {
    const recording = await (this.recording ??= new Recording(this.store, [this.now.secret])).refresh();
    this.maker ??= await keyMaker(this.now.secret, recording.chains.at(-1)?.key.salt);
    // A chain that still lacks its base takes no number, so two recorders that begin together come to the same one.
    const begun = recording.chains.filter(({ hasBase, to, time }) => hasBase || to > time);
    this.lastTimeline = Math.max(0, ...begun.map(({ timeline }) => timeline));
    return recording;
  }

  keys(): KeyMaker {
    if (!this.maker) throw new Error('the store has not been read');
    return this.maker;
  }
}

async function partsOf(session: Session, cluster: Cluster, before?: { store: Store; access: string }) {
  const { store: location, keep } = settingsOf(cluster);
  const secret = await requireOwnSecret(session, cluster);
  const s3 = location.startsWith('s3://') ? cluster.s3 : undefined;
  const access = JSON.stringify([s3, await Promise.all(secretRefsIn(s3).map((ref) => session.secret(ref)))]);
  const store = access === before?.access ? before.store : await openStore(session, cluster, location);
  return { store, access, secret, keepMs: parseDuration(keep) };
}
