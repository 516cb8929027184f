import { hasEnded, type Phase } from '../core/run/state.js';
import { secretRefsIn } from '../core/secrets.js';
import { unique } from '../core/text.js';
import { ACCESS_VARIABLES } from '../worker/service-variables.js';

const SETTINGS = ['REQUORUM_ETCD', 'REQUORUM_SSH_CONFIG', ...ACCESS_VARIABLES];

export const secretVariables = (source: unknown) =>
  unique(secretRefsIn(source).flatMap((ref) => ('env' in ref ? ref.env : [])));

/** The variables that a worker needs for these clusters, runbooks or plans. */
export const variablesFor = (...sources: unknown[]) => unique([...SETTINGS, ...secretVariables(sources)]);

/**
 * Those that a run takes from a caller who tells it to go on. An open run keeps what the caller lacks, since its plan
 * was made with that. But unsetting a proxy or an agent may be what mends one that is blocked.
 */
export const variablesToSteer = (state: Phase, variables: string[], env = process.env) =>
  variables.filter((name) => env[name] || hasEnded(state) || (state === 'blocked' && SETTINGS.includes(name)));
