import { Fault } from '../../core/finding.js';
import { hostPath } from '../../core/host/layout.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { parseRecords } from '../../core/host/records.js';
import type { Session } from '../session.js';

interface Logs {
  /** By source: `journal`, and on RKE2 `etcd`. */
  texts: Record<string, string>;
  /** Lines of evidence that say why a log could not be read. */
  unread: string[];
}

/** The ends of a node's logs, without secrets. */
export async function readLogs(session: Session, { node, install, seen }: ReachedNode): Promise<Logs> {
  const vars = {
    unit: seen.unit,
    pod_logs: hostPath(node, '/var/log/pods'),
    log_file: install.settings.get('log') ?? '',
  };
  const records = await session
    .host(node)
    .run('logs', vars)
    .then(parseRecords, (thrown: unknown) => {
      if (!(thrown instanceof Fault)) throw thrown;
      return new Map([['unread', thrown.message]]);
    });
  const { unread, ...texts } = Object.fromEntries(
    [...records].map(([source, log]) => [source, session.redactor.scrub(log)]),
  );
  return { texts, unread: unread ? [`its log could not be read: ${unread}`] : [] };
}
