import { hostPath } from '../../core/host/layout.js';
import type { ReachedNode } from '../../core/host/observation.js';
import { parseRecords } from '../../core/host/records.js';
import { tryRun } from '../../remote/host.js';
import type { Session } from '../session.js';

/** The ends of a node's logs, without secrets, by source: `journal`, and on RKE2 `etcd`. Empty if unreadable. */
export async function readLogs(
  session: Session,
  { node, install, seen }: ReachedNode,
): Promise<Record<string, string>> {
  const vars = {
    unit: seen.unit,
    pod_logs: hostPath(node, '/var/log/pods'),
    log_file: install.settings.get('log') ?? '',
  };
  const logs = (await tryRun(session.host(node), 'logs', vars)) ?? '';
  return Object.fromEntries([...parseRecords(logs)].map(([source, log]) => [source, session.redactor.scrub(log)]));
}
