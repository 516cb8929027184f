import { error, type Finding } from '../finding.js';

/** Each setting of sudoers that records a stream, with the one that implies it. */
const STREAMS = { log_stdin: 'log_input', log_stdout: 'log_output' };

/** Whether sudo would record what our scripts read or print, going by the listing of `sudo -l`. */
export function sudoLogProblem(node: string, listing: string): Finding | undefined {
  const settings = /^Matching Defaults entries.*\n((?:[ \t].*\n?)*)/m.exec(listing)?.[1]?.split(/[,\s]+/) ?? [];
  const forRoot = [...listing.matchAll(/^\s+Defaults(?:>(?:root|ALL)|!(?:ALL|\S*\/sh)) (.*)/gm)].flatMap(
    ([, line = '']) => line.split(/[,\s]+/),
  );
  const tags = listing.match(/\b(NO)?LOG_(IN|OUT)PUT(?=:.*(\bALL|\/sh)\b)/g) ?? [];
  // The last setting for a stream counts, and a rule's tag beats the defaults.
  const words = [...settings, ...forRoot, ...tags.map((tag) => tag.toLowerCase().replace(/^no/, '!'))];
  const active = Object.entries(STREAMS).flatMap((names) => {
    const last = words.findLast((word) => names.includes(word.replace(/^!/, '')));
    return last && !last.startsWith('!') ? last : [];
  });
  if (!active.length) return undefined;
  return error(
    'sudo-logs-secrets',
    `sudo has ${active.join(' and ')} on, so its log would get the server token, private keys and snapshots`,
    'Add "Defaults:USER !log_input, !log_output" at the end of sudoers, or set ssh.user to root. If that log may hold them, add "allowSudoLog: true" under "ssh" in the cluster file.',
    { node },
  );
}
