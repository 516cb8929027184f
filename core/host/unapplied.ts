import { error, warning, type Finding } from '../finding.js';
import { unique } from '../text.js';
import { keyOf, parseFlags, type Flag } from './flags.js';
import type { Install } from './install.js';
import { isOverride } from './layout.js';

/** Edits that the service has not taken up, by the records of survey.sh. A run reloads and restarts it. */
export function unappliedEdits(node: string, install: Install, records: ReadonlyMap<string, string>): Finding[] {
  const { unit, dataDir, execStart } = install;
  const findings = [...ignoredFlags(node, install), ...hiddenByOverride(node, install)];

  const running = records.get('running-data-dir');
  if (running) {
    const message = `${unit} runs on the data in ${running}, but would next start on ${dataDir}`;
    const remedy = `Set data-dir back to ${running}, or finish the move and restart it.`;
    findings.push(error('data-dir-differs', message, remedy, { node }));
  }

  // systemd shows the words unquoted, so both sides are cut at every space.
  const loaded = /argv\[\]=(.*?) ; ignore_errors=/s.exec(records.get('loaded-command') ?? '')?.[1];
  if (loaded !== undefined && loaded !== execStart.join(' ')) {
    const flagsOf = (command: string) => parseFlags(command.split(' ').slice(2), () => true).flags;
    const evidence = differences(flagsOf(loaded), flagsOf(execStart.join(' ')));
    const message = `the ExecStart of ${unit} has been edited since systemd loaded it, so its next start is with a command that it has never run`;
    const remedy = `Look at "systemctl cat ${unit}". Take the edit back, or confirm it with "systemctl daemon-reload".`;
    findings.push(error('unit-edited', message, remedy, { node, evidence }));
  }
  return findings;
}

/** Only the flags' names are given, since a value may be a secret. */
function differences(one: Flag[], other: Flag[]): string[] {
  const spelling = (flags: Flag[], key: string) =>
    String(flags.flatMap((flag) => (flag.key === key ? flag.value : [])));
  return unique([...one, ...other].flatMap(({ key, words }) => (words[0]?.startsWith('--') ? key : [])))
    .filter((key) => spelling(one, key) !== spelling(other, key))
    .map((key) => `--${key} differs`);
}

/** A join override that replaces ExecStart holds a copy of it, so later edits to the unit have no effect. */
function hiddenByOverride(node: string, { unit, unitDropIns, settings, own }: Install): Finding[] {
  const rest = (flags: Flag[]) => flags.filter(({ key }) => !/^(server|token|token-file)$/.test(key));
  const evidence = differences(rest(settings.flags), rest(own.settings.flags));
  if (!evidence.length) return [];
  const message = `the ExecStart of ${unit} has an edit that requorum's join override hides, and a run would put into effect`;
  const remedy = `Give the unit a working join address and token, delete ${unitDropIns.filter(isOverride).join(' ')}, and run "systemctl daemon-reload".`;
  return [error('unit-edited', message, remedy, { node, evidence })];
}

function ignoredFlags(node: string, { unit, ignoredArgs }: Install): Finding[] {
  // Only the flags' names are given, since a value may be a secret.
  const keys = ignoredArgs.filter((word) => /^(--[a-z][a-z\d-]*|-[a-z])(=|$)/.test(word)).map(keyOf);
  const evidence = unique(keys.filter((key) => key !== 'config')).map((key) => `--${key}`);
  if (!evidence.length) return [];
  const message = `${unit} ignores the flags after a bare word in its ExecStart, and so does requorum`;
  const remedy =
    'Leave it until the cluster is healthy. Then write a switch as "--name=true", and give each value its own flag.';
  return [warning('flags-ignored', message, remedy, { node, evidence })];
}
