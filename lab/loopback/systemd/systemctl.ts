import { readFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import type { Output } from '../../types.js';
import { unitId, type Manager } from './manager.js';
import { UnitFile } from './unit-file.js';

type Answer = Partial<Output>;

const flag = { type: 'boolean' } as const;
const options = {
  property: { type: 'string', short: 'p', multiple: true },
  quiet: { type: 'boolean', short: 'q' },
  ...{
    value: flag,
    now: flag,
    version: flag,
    'no-block': flag,
    'no-legend': flag,
    'no-pager': flag,
    'no-ask-password': flag,
  },
} as const;

const lines = (items: string[]) => items.map((item) => `${item}\n`).join('');

/** In systemd's order, which is not the order that they are asked for in. */
function properties(manager: Manager, id: string) {
  const service = manager.service(id);
  return {
    MainPID: service.mainPid,
    Result: service.result,
    NRestarts: service.restarts,
    ExecStart: service.file.shownCommand,
    Id: id,
    LoadState: service.file.loadState,
    ActiveState: service.activeState,
    SubState: service.subState,
    FragmentPath: service.file.fragment ?? '',
    DropInPaths: service.file.dropIns.join(' '),
    UnitFileState: manager.fileState(id),
  };
}

function show(manager: Manager, ids: string[], wanted: string[] | undefined, valueOnly = false): Answer {
  const block = (id: string) =>
    Object.entries(properties(manager, id))
      .filter(([name]) => wanted?.includes(name) ?? true)
      .map(([name, value]) => (valueOnly ? `${value}` : `${name}=${value}`));
  return { stdout: ids.map(block).map(lines).join('\n') };
}

function listUnitFiles(manager: Manager, patterns: string[]): Answer {
  const globs = patterns.map((pattern) => new RegExp(`^${pattern.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`));
  const ids = manager.unitFiles().filter((id) => globs.length === 0 || globs.some((glob) => glob.test(id)));
  const width = Math.max(...ids.map((id) => id.length));
  const row = (id: string, state: string) =>
    `${id.padEnd(width)} ${state} ${state.endsWith('abled') ? 'enabled' : '-'}`;
  return { code: ids.length > 0 ? 0 : 1, stdout: lines(ids.map((id) => row(id, manager.fileState(id)))) };
}

function cat(manager: Manager, ids: string[]): Answer {
  const paths = ids.flatMap((id) => {
    const { fragment, dropIns } = new UnitFile(manager.root, id);
    if (!fragment) throw new Error(`No files found for ${id}.`);
    return [fragment, ...dropIns];
  });
  return { stdout: paths.map((path) => `# ${path}\n${readFileSync(path, 'utf8')}`).join('\n') };
}

async function runJobs(
  manager: Manager,
  verb: 'start' | 'stop' | 'restart',
  ids: string[],
  wait: boolean,
): Promise<Answer> {
  let answer: Answer = {};
  for (const id of ids) {
    const service = manager.service(id);
    const { loadState } = service.file;
    if (loadState === 'not-found' && (verb !== 'stop' || service.subState === 'dead')) {
      answer = {
        code: 5,
        stderr: `Failed to ${verb} ${id}: Unit ${id} not ${verb === 'stop' ? 'loaded' : 'found'}.\n`,
      };
    } else if (loadState === 'bad-setting' && verb !== 'stop') {
      answer = { code: 1, stderr: `Failed to ${verb} ${id}: Unit ${id} has a bad unit file setting.\n` };
    } else {
      const job = verb === 'restart' ? service.stop().then(() => service.start()) : service[verb]();
      if (wait) await job;
      else job.catch(() => {});
    }
  }
  return answer;
}

export async function systemctl(manager: Manager, args: string[]): Promise<Answer> {
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  const [verb, ...names] = positionals;
  const ids = names.map(unitId);
  const report = (states: string[], code: number) => ({ code, stdout: values.quiet ? '' : lines(states) });
  if (values.version) return { stdout: 'systemd 257 (lab stand-in)\n' };
  manager.forgetIdle();

  switch (verb) {
    case 'show':
      return show(
        manager,
        ids,
        values.property?.flatMap((list) => list.split(',')),
        values.value,
      );
    case 'list-unit-files':
      return listUnitFiles(manager, names);
    case 'cat':
      return cat(manager, ids);
    case 'start':
    case 'stop':
    case 'restart':
      return runJobs(manager, verb, ids, !values['no-block']);
    case 'enable':
    case 'disable':
      for (const id of ids) manager.setEnabled(id, verb === 'enable');
      return values.now ? runJobs(manager, verb === 'enable' ? 'start' : 'stop', ids, !values['no-block']) : {};
    case 'daemon-reload':
      manager.reload();
      return {};
    case 'reset-failed':
      for (const id of ids.length > 0 ? ids : manager.loaded()) {
        if (!manager.loaded().includes(id))
          throw new Error(`Failed to reset failed state of unit ${id}: Unit ${id} not loaded.`);
        manager.service(id).resetFailed();
      }
      return {};
    case 'is-active': {
      const services = ids.map((id) => manager.service(id));
      const states = services.map(({ activeState }) => activeState);
      return report(states, states.includes('active') ? 0 : services.some(({ file }) => file.fragment) ? 3 : 4);
    }
    case 'is-enabled': {
      const states = ids.map((id) => manager.fileState(id) || 'not-found');
      return report(
        states,
        states.some((state) => /enabled|static/.test(state)) ? 0 : states.includes('not-found') ? 4 : 1,
      );
    }
    default:
      throw new Error(`Unknown command verb '${verb}' (the lab's systemctl has only some).`);
  }
}
