// One worker serves every run, with one environment. A command's run must see that command's variables, set or unset,
// and open runs and schedules must keep theirs.
import { UsageFault } from '../core/finding.js';
import { inWords, unique } from '../core/text.js';
import { PROXY_VARIABLES } from '../remote/proxy.js';
import { scheduleSecretsPath } from './schedule-secrets.js';
import { differingVariables, type ServiceRecord } from './service-record.js';

/** An open run or a schedule. */
export interface VariableUser {
  /** As in "run ID". */
  name: string;
  variables: string[];
  /** Whether the caller is steering this run, and so means to change its variables. */
  isSteered: boolean;
  /** For a schedule: the variables that it has on disk, and so gets back at each start of the service. */
  stored?: string[];
}

const AGENT = 'SSH_AUTH_SOCK';

/** They change only the way to the same hosts and bucket. */
export const ACCESS_VARIABLES = [
  AGENT,
  'AWS_ACCESS_KEY_ID',
  'AWS_SECRET_ACCESS_KEY',
  'AWS_SESSION_TOKEN',
  'AWS_PROFILE',
  'AWS_SHARED_CREDENTIALS_FILE',
  'AWS_CONFIG_FILE',
  ...PROXY_VARIABLES,
];

export interface Restart {
  record: ServiceRecord;
  /** The environments of the service and of the caller. */
  its: NodeJS.ProcessEnv;
  mine: NodeJS.ProcessEnv;
  /** Those that must become the caller's. */
  variables: string[];
  users: VariableUser[];
  /** Whether the service's SSH agent is still there. */
  hasAgent: boolean;
}

/** Those that a new run shares with the open runs and schedules, since its caller has none and should not be refused. */
export function sharedAccess({ mine, variables, users, hasAgent }: Restart): string[] {
  if (!users.length || users.some(({ isSteered }) => isSteered)) return [];
  // Half of one set of keys and half of another would open nothing.
  const hasOwnKeys = ACCESS_VARIABLES.some((name) => name.startsWith('AWS_') && mine[name]);
  const isUsable = (name: string) => (name === AGENT ? hasAgent : !name.startsWith('AWS_') || !hasOwnKeys);
  return variables.filter((name) => ACCESS_VARIABLES.includes(name) && !mine[name] && isUsable(name));
}

/** The environment of the next service. It refuses to take a value from a run or schedule that the caller is not steering. */
export function nextEnvironment({ record, its, mine, variables, users, hasAgent }: Restart): NodeJS.ProcessEnv {
  const kept = users.flatMap((user) => user.variables).filter((name) => !variables.includes(name));
  const next = { ...mine, ...Object.fromEntries(kept.map((name) => [name, its[name]])) };

  const hadValue = (name: string) => differingVariables(record, [name], {}).length > 0;
  // Each login has an agent of its own, and any of the owner's will do.
  const isHarmless = (name: string) => name === AGENT && (Boolean(next[AGENT]) || !hasAgent);
  const lostBy = ({ variables: used, isSteered }: VariableUser) =>
    isSteered ? [] : differingVariables(record, used, next).filter((name) => hadValue(name) && !isHarmless(name));
  const losers = users.filter((user) => lostBy(user).length);
  if (!losers.length) return next;

  const names = inWords(unique(losers.flatMap(lostBy)));
  const isStored = losers.some((user) => lostBy(user).some((name) => user.stored?.includes(name)));
  const otherwise = isStored
    ? `The values of schedules and recordings are in ${scheduleSecretsPath()}. To give them yours, run "requorum schedules apply" or "requorum recording start"; to end them, "requorum schedules remove -c CLUSTER" or "requorum recording stop".`
    : 'Or, to give these the variables of this shell too, run "requorum serve --stop" and then this command again.';
  throw UsageFault.of(
    'variables-in-use',
    `your ${names} is unset or has another value, and the background service's is in use`,
    `Set ${names} as before. ${otherwise}`,
    { evidence: losers.map((user) => `${user.name} uses ${inWords(lostBy(user))}`) },
  );
}

/**
 * A service that a person started has its own settings, as a shared Temporal's worker has, so a caller needs none. But a
 * value that the caller does give must not be passed over. An agent or a proxy changes only the way to the same place.
 */
export function requireSameVariables(record: ServiceRecord, variables: string[], mine: NodeJS.ProcessEnv): void {
  const given = variables.filter((name) => mine[name] && name !== AGENT && !PROXY_VARIABLES.includes(name));
  const names = differingVariables(record, given, mine);
  if (!names.length) return;
  throw UsageFault.of(
    'variables-differ',
    `"requorum serve" was not started with your ${inWords(names)}, and would not use it`,
    `To go on with what it has, run "unset ${names.join(' ')}". To use yours, start "requorum serve" again with it.`,
  );
}
