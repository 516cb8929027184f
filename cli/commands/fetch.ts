import { Fault, messageOf, type Finding } from '../../core/finding.js';
import { columns, inWords, lines } from '../../core/text.js';
import { DRILLED_VERSIONS, findEtcd } from '../../worker/etcd-programs.js';
import { output as outputOf } from '../../worker/programs.js';
import { programForDatabase } from '../../worker/temporal-database.js';
import { sharedTemporal } from '../../worker/temporal-settings.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';

interface Program {
  name: 'temporal' | 'etcd';
  version: string;
  path: string;
  /** For etcd: the versions whose snapshots it serves in a drill. */
  serves?: string[];
}

/** It looks for each program as a run does, so a run finds the same ones. */
export async function fetch(output: Output): Promise<number> {
  const programs: Program[] = [];
  const findings: Finding[] = [];
  const missing = (thrown: unknown) => {
    if (!(thrown instanceof Fault)) throw thrown;
    findings.push(...thrown.findings);
  };

  if (!sharedTemporal()) await temporal(output).then((found) => programs.push(found), missing);
  for (const needed of DRILLED_VERSIONS) {
    const found = await findEtcd(needed, output.note).catch((thrown: unknown) => {
      // Whoever names an etcd knows which their clusters have, and nothing is downloaded in its place.
      if (!process.env.REQUORUM_ETCD || !programs.some(({ serves }) => serves)) return missing(thrown);
      output.note(`The etcd in REQUORUM_ETCD cannot drill snapshots of etcd ${needed} or later.`);
    });
    if (!found) break;
    const same = programs.find(({ path }) => path === found.etcd);
    if (same) same.serves?.push(needed);
    else programs.push({ name: 'etcd', version: found.version, path: found.etcd, serves: [needed] });
  }

  output.result({ programs, findings }, () => {
    const useOf = ({ serves }: Program) => (serves ? `drills of etcd ${inWords(serves)}` : 'the embedded service');
    const rows = programs.map((one) => [one.name, one.version, useOf(one), one.path]);
    if (rows.length) output.say(columns([['PROGRAM', 'VERSION', 'FOR', 'PATH'], ...rows]));
    output.findings(findings);
    if (!findings.length) output.say('Everything that a run needs is installed.', 'green');
  });
  return findings.length ? EXIT.failed : EXIT.done;
}

async function temporal(output: Output): Promise<Program> {
  const path = await programForDatabase(output.note);
  const said = await outputOf(path, ['--version']).catch((thrown: unknown) => {
    const evidence = lines(messageOf(thrown)).slice(-1);
    throw Fault.of('no-temporal', `${path} cannot be run`, 'Fix or delete it, and fetch again.', { evidence });
  });
  return { name: 'temporal', version: /\d+\.\d+\.\d+/.exec(said)?.[0] ?? 'unknown', path };
}
