import { readLogs } from '../../activities/observe/logs.js';
import type { Session } from '../../activities/session.js';
import { memberTable } from '../../core/doctor/describe.js';
import { isError } from '../../core/finding.js';
import { reportMember } from '../../core/run/member-report.js';
import { mapStrings } from '../../core/runbook/inputs.js';
import { commandOf, describeNext } from '../../core/run/advice.js';
import { RELEASE } from '../../remote/release.js';
import { consult } from '../consult.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import { saveAs, type Output } from '../output.js';
import { loadCluster } from '../../client/targets.js';

export interface DoctorOptions {
  cluster: string;
  bundle?: string;
}

export const doctor = (output: Output, options: DoctorOptions) =>
  directly(output, async (context) => {
    const cluster = loadCluster(options.cluster);
    const examination = await consult(context, cluster, options.cluster);
    const { facts, advice } = examination;
    const { findings, verdict } = advice;
    // The bundle is written first: with --json, a failure to write it must be the only document printed.
    if (options.bundle) await writeBundle(context.session, examination, options.bundle);

    const members = facts.servers.map(reportMember);
    output.result(
      { cluster: cluster.name, members, recording: facts.recording, ...advice, next: commandOf(advice) },
      () => {
        output.say([...memberTable(facts), '']);
        output.findings(findings);
        if (findings.length) output.say('');
        output.say(verdict.summary, verdict.healthy ? 'green' : undefined);
        output.say(describeNext(advice, 'Run:  '), 'bold');
      },
    );
    if (options.bundle)
      output.note(`Wrote ${options.bundle}. It has host names, addresses and logs: read it before you share it.`);
    return findings.some(isError) ? EXIT.failed : EXIT.done;
  });

async function writeBundle(
  session: Session,
  { reached, facts, advice }: Awaited<ReturnType<typeof consult>>,
  path: string,
) {
  const logs = await Promise.all(
    reached.map(async (one) => {
      const {
        texts,
        unread: [unread],
      } = await readLogs(session, one);
      return [one.node.name, unread ? { ...texts, unread } : texts] as const;
    }),
  );
  const bundle = { version: 1, requorum: RELEASE, facts, ...advice, logs: Object.fromEntries(logs) };
  const clean = mapStrings(bundle, (text) => session.redactor.scrub(text));
  await saveAs(path, `${JSON.stringify(clean, null, 2)}\n`, 0o600);
}
