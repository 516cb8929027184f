import assert from 'node:assert';
import { createHmac, randomBytes } from 'node:crypto';
import { existsSync, linkSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { hasCode } from '../core/expected-errors.js';
import { replaceFile } from '../remote/system-files.js';
import { homeFolder, homePath } from './home.js';
import { identify, isAlive, type ProcessId } from './processes.js';

export interface Ports {
  grpc: number;
  ui: number;
}

/** What the embedded service tells other processes. The record with the highest number is also its lock. */
export interface ServiceRecord {
  /** A service of version 1 is open to every user of the machine. */
  version: 1 | 2;
  number: number;
  service: ProcessId;
  temporal?: ProcessId | undefined;
  relay?: ProcessId | undefined;
  /** The processes of earlier services, which this one ends before it starts its own. */
  former?: ProcessId[];
  /** Kept from one service to the next, so that links keep working. */
  ports?: Ports | undefined;
  ready: boolean;
  /** Whether a command started it, and so may restart it. */
  automatic: boolean;
  salt: string;
  /** A keyed hash of each of its variables, so that a caller can tell whether its own differ. */
  environment: Record<string, string>;
}

/** The variable by which a command tells the service that it has started it. */
export const AUTOMATIC = 'REQUORUM_AUTOMATIC';

/** The variable that gives the number of the live service whose place it is to take. */
export const REPLACES = 'REQUORUM_REPLACES';

const pathOf = (number: number) => homePath('service', `${number}.json`);

const numbers = () =>
  (existsSync(homePath('service')) ? readdirSync(homePath('service')) : [])
    .flatMap((name) => (/^\d+\.json$/.test(name) ? parseInt(name) : []))
    .sort((a, b) => b - a);

export function lastRecord(): ServiceRecord | undefined {
  const [number] = numbers();
  return number === undefined ? undefined : (JSON.parse(readFileSync(pathOf(number), 'utf8')) as ServiceRecord);
}

export function liveRecord(): ServiceRecord | undefined {
  const record = lastRecord();
  return record && isAlive(record.service) ? record : undefined;
}

const hash = (salt: string, value: string) => createHmac('sha256', salt).update(value).digest('base64');

/** Those of `names` that `env` has otherwise than the service. Empty is the same as unset. */
export const differingVariables = ({ salt, environment }: ServiceRecord, names: string[], env: NodeJS.ProcessEnv) =>
  names.filter((name) => hash(salt, env[name] ?? '') !== (environment[name] ?? hash(salt, '')));

/** In the order in which to end them: a worker cannot shut down without its server. */
export const processesOf = ({ former = [], service, temporal, relay }: ServiceRecord) =>
  [...former, service, temporal, relay].filter((one) => one !== undefined);

/**
 * Takes the lock, unless a live service has it that this one is not to replace. Each service creates a file with the next
 * number, and only one of two rivals can create it.
 */
export function takeLock(): ServiceRecord | undefined {
  const last = lastRecord();
  if (last && isAlive(last.service) && process.env[REPLACES] !== String(last.number)) return undefined;
  const salt = randomBytes(16).toString('hex');
  const service = identify(process.pid);
  assert(service, 'this process is not in the process table');
  const record: ServiceRecord = {
    version: 2,
    number: (last?.number ?? 0) + 1,
    service,
    ready: false,
    automatic: Boolean(process.env[AUTOMATIC]),
    salt,
    former: last ? processesOf(last).filter(isAlive) : [],
    ports: last?.ports,
    environment: Object.fromEntries(Object.entries(process.env).map(([name, value = '']) => [name, hash(salt, value)])),
  };
  const draft = `${homeFolder('service')}/${process.pid}.draft`;
  writeFileSync(draft, JSON.stringify(record), { mode: 0o600, flush: true });
  try {
    linkSync(draft, pathOf(record.number));
  } catch (thrown) {
    if (hasCode(thrown, 'EEXIST')) return undefined;
    throw thrown;
  } finally {
    rmSync(draft);
  }
  for (const old of numbers().slice(10)) rmSync(pathOf(old), { force: true });
  return record;
}

export const saveRecord = (record: ServiceRecord) =>
  replaceFile(`${homeFolder('service')}/${record.number}.json`, JSON.stringify(record));

export const markUsed = ({ number }: ServiceRecord) => utimesSync(pathOf(number), new Date(), new Date());

export const idleMs = ({ number }: ServiceRecord) => Date.now() - statSync(pathOf(number)).mtimeMs;
