import type { ClusterNode } from '../../core/cluster/cluster-file.js';
import { Fault, findingsOf } from '../../core/finding.js';
import { stateDir } from '../../core/host/layout.js';
import { parseRecords } from '../../core/host/records.js';
import { parseClaim, parseClosing } from '../../core/host/state-files.js';
import { agreedValues, MAX_VALUES_BYTES } from '../../core/runbook/step-values.js';
import { unique } from '../../core/text.js';
import type { Session } from '../session.js';

export type Notes = Awaited<ReturnType<typeof readNotes>>;

/** What the servers that answer have noted of an operation, for whichever run goes on with it. */
export async function readNotes(session: Session, servers: ClusterNode[], operation: string) {
  const answers = await Promise.allSettled(
    servers.map(async (node) => {
      const vars = { state_dir: stateDir(node), operation, bytes: MAX_VALUES_BYTES + 1 };
      return parseRecords(await session.host(node).run('notes-read', vars));
    }),
  );
  const all = answers.flatMap((answer) => (answer.status === 'fulfilled' ? [answer.value] : []));
  const problems = answers.flatMap((answer) => (answer.status === 'rejected' ? findingsOf(answer.reason) : []));
  return {
    claims: all.flatMap((records) => parseClaim(records.get('claim')) ?? []),
    closings: all.flatMap((records) => parseClosing(records.get('closed')) ?? []),
    owed: unique(all.flatMap((records) => [...records.keys()].flatMap((name) => /^(.*)\/owed$/.exec(name)?.[1] ?? []))),
    /** With no answer it is unknown whether there are any. */
    valuesOf(step: string) {
      if (!all.length && problems.length) throw new Fault(problems, true);
      const copies = all.map((records) => records.get(`${step}/values`));
      return agreedValues(step, copies);
    },
  };
}
