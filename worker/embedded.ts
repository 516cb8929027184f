import { spawn, type ChildProcess } from 'node:child_process';
import { closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { Fault, UsageFault } from '../core/finding.js';
import { DURATION, inWords, lines } from '../core/text.js';
import { packageFile } from '../remote/package-files.js';
import { done, notYet, pollUntil, type Polled } from '../remote/poll.js';
import { cachePath, homePath } from './home.js';
import { privateNetwork } from './private-network.js';
import { end, environmentOf, isAlive } from './processes.js';
import { scheduleSecrets } from './schedule-secrets.js';
import { embeddedSettings, embeddedUi, requireOwnHome } from './service-access.js';
import {
  AUTOMATIC,
  differingVariables,
  lastRecord,
  liveRecord,
  markUsed,
  processesOf,
  REPLACES,
  type Ports,
  type ServiceRecord,
} from './service-record.js';
import { nextEnvironment, requireSameVariables, sharedAccess, type VariableUser } from './service-variables.js';
import { programForDatabase, type Say } from './temporal-database.js';
import type { TemporalSettings } from './temporal-settings.js';

const START_MS = 120_000;

type UsersOf = (settings: TemporalSettings) => Promise<VariableUser[]>;

/** Returns whether there was a service to stop. Runs go on when it next starts. */
export async function stopService(): Promise<boolean> {
  const record = lastRecord();
  const wasRunning = record !== undefined && isAlive(record.service);
  // This service only: another command may already have started the next.
  for (const target of record ? processesOf(record) : []) await end(target, 15_000);
  return wasRunning;
}

/**
 * Finds the embedded service, or starts it in the background. It must have `variables` as the caller has them, set or
 * unset. `usersOf` tells what else depends on its variables.
 */
export async function ensureService(variables: string[], say: Say, usersOf: UsersOf): Promise<TemporalSettings> {
  requireOwnHome();
  let child: ChildProcess | undefined;
  let replaced: number | undefined;
  // Installing Temporal may take longer than any start, so the deadline moves when the first child begins.
  let deadline = Date.now() + START_MS;
  const find = async (): Promise<Polled<TemporalSettings | undefined, void>> => {
    if (Date.now() >= deadline) return done(undefined);
    const [exitCode, signalCode] = [child?.exitCode, child?.signalCode];
    const record = liveRecord();
    if (record && record.number !== replaced) {
      // This may be another command's service, if our child lost the lock to it and exited.
      if (!record.ready || !record.ports || !record.temporal || !isAlive(record.temporal)) return notYet();
      const next = await replacementFor(record, record.ports, variables, usersOf, say).catch((thrown: unknown) => {
        if (liveRecord()?.number === record.number) throw thrown;
      });
      // Another command may have replaced it while we asked.
      if (liveRecord()?.number !== record.number) return notYet();
      if (!next) {
        markUsed(record);
        return done({ ...embeddedSettings(record.ports), ...embeddedUi(record.ports) });
      }
      if (record.version === 1)
        say(
          'The background service is of an earlier release, and open to every user until it is replaced or you run "requorum serve --stop".',
        );
      privateNetwork();
      say(`Restarting the background service, so that ${next.why}.`);
      // The new one takes the lock before it ends the old, so no other command can start one with its own variables.
      child = startInBackground(idleLimit(), { ...next.env, [REPLACES]: String(record.number) });
      replaced = record.number;
      return notYet();
    }
    if (exitCode || signalCode) return done(undefined);
    // Exit 0 is a child that another command has stopped.
    if (!child || exitCode === 0) {
      const idle = idleLimit();
      privateNetwork();
      await programForDatabase(say);
      say(`Starting Temporal and a worker in the background ("requorum serve --stop" ends them).`);
      if (!child) deadline = Date.now() + START_MS;
      child = startInBackground(idle, { ...process.env, ...scheduleSecrets() });
    }
    return notYet();
  };
  const { value: settings } = await pollUntil(find, { intervalMs: 50 });
  if (settings) return settings;
  const evidence = child ? lines(readFileSync(homePath('service.log'), 'utf8')).slice(-5) : [];
  throw Fault.of(
    'no-temporal',
    'the background service did not start',
    'Run "requorum serve --stop", then "requorum serve" to see why.',
    { evidence },
  );
}

/** Undefined if this service will do. */
async function replacementFor(record: ServiceRecord, ports: Ports, variables: string[], usersOf: UsersOf, say: Say) {
  const mine = process.env;
  if (record.version === 1) {
    // Its open runs and schedules keep the variables that they had.
    const its = environmentOf(record.service);
    if (record.automatic) return { why: 'only you can use it', env: Object.keys(its).length ? its : mine };
    throw Fault.of(
      'service-outdated',
      'the "requorum serve" that is running is of an earlier release, which any user of this machine can use',
      'Run "requorum serve --stop", and start it again as you did before. Open runs go on.',
    );
  }
  if (!record.automatic) return void requireSameVariables(record, variables, mine);
  const differing = differingVariables(record, variables, mine);
  if (!differing.length) return undefined;

  const its = environmentOf(record.service);
  const users = await usersOf(embeddedSettings(ports));
  const hasAgent = existsSync(its.SSH_AUTH_SOCK ?? '');
  const restart = { record, its, mine, variables, users, hasAgent };
  const shared = sharedAccess(restart).filter((name) => differing.includes(name));
  const changes = differing.flatMap((name) => (shared.includes(name) ? [] : `${mine[name] ? 'your' : 'no'} ${name}`));
  if (!changes.length) return void say(`The background service keeps its ${inWords(shared)}, which other runs use.`);
  const own = variables.filter((name) => !shared.includes(name));
  return { why: `it has ${inWords(changes)}`, env: nextEnvironment({ ...restart, variables: own }) };
}

export function requireDuration(setting: string, text: string): string {
  if (DURATION.test(text)) return text;
  throw UsageFault.of('invalid-input', `${setting}: "${text}" is not a duration`, 'Write it as in 10m.');
}

const idleLimit = () => requireDuration('REQUORUM_IDLE', process.env.REQUORUM_IDLE || '10m');

function startInBackground(idle: string, env: NodeJS.ProcessEnv) {
  const log = openSync(homePath('service.log'), 'a', 0o600);
  // Its own session, so that neither Ctrl-C nor a lost terminal reaches it.
  const child = spawn(process.execPath, [packageFile('bin/requorum.js'), 'serve', '--idle', idle], {
    detached: true,
    stdio: ['ignore', log, log],
    env: { ...env, REQUORUM_HOME: homePath(), REQUORUM_CACHE: cachePath('.'), [AUTOMATIC]: '1' },
    cwd: '/',
  });
  closeSync(log);
  child.unref();
  return child;
}
