import { readFileSync } from 'node:fs';
import { Command, CommanderError } from 'commander';
import { error, Fault, findingsOf, UsageFault } from '../core/finding.js';
import { packageFile } from '../remote/package-files.js';
import type { DoctorOptions } from './commands/doctor.js';
import type { InitOptions } from './commands/init.js';
import type { KeptOptions } from './commands/kept.js';
import type { ResumeOptions } from './commands/resume.js';
import type { RunOptions } from './commands/run.js';
import type { SteerOptions } from './commands/steer.js';
import { addExamples, OVERVIEW } from './examples.js';
import { EXIT } from './exit-codes.js';
import { Output } from './output.js';

/** Parses the command line, runs the command, and returns its exit code. Commands load on demand, so that help is quick. */
export async function main(args: string[]): Promise<number> {
  const output = new Output(args.includes('--json'));
  let code = EXIT.done;
  const { version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8')) as { version: string };
  const program = new Command('requorum')
    .description('Restore RKE2 and K3s clusters with runbooks that check every step against etcd.')
    .version(version)
    .exitOverride()
    .showHelpAfterError('Add --help for usage.')
    .addHelpText('after', OVERVIEW);

  const command = <Args extends unknown[]>(
    usage: string,
    description: string,
    run: (...args: Args) => Promise<number>,
    parent = program,
  ) =>
    parent
      .command(usage)
      .description(description)
      .option('--json', 'print one JSON document; progress goes to stderr')
      .action(async (...given: unknown[]) => void (code = await run(...(given as Args))));
  const collect = (value: string, before: string[] = []) => [...before, value];
  const withInputs = (one: Command) =>
    one.requiredOption(...NAMED_CLUSTER).option('--set <name=value>', "a runbook's input", collect);
  const ofRun = (one: Command) => one.option(CLUSTER, "this cluster's open run, or else its latest");
  const signed = (one: Command) =>
    one.option('--by <name>', 'who you are (default: user@host)').option('--reason <text>', 'why, for the record');
  const withFolders = (one: Command) =>
    one.option('--clusters <dir>', 'a folder of cluster files').option('--runbooks <dir>', 'a folder of runbooks');
  type Id = string | undefined;

  command('demo', 'Break a practice cluster and restore it', async () =>
    (await import('./commands/demo.js')).demo(output),
  );
  command('init', 'Print a cluster file, from a server or an Ansible inventory', async (options: InitOptions) =>
    (await import('./commands/init.js')).init(output, options),
  )
    .option('--from-server <[user@]host>', 'ask this server for the other nodes')
    .option('--from-ansible <inventory>', 'read this inventory file or folder')
    .option('--name <name>', "the cluster's name")
    .option('--server-group <groups>', "the inventory's groups of servers, separated by commas")
    .option('--agent-group <groups>', 'the same for agents')
    .option('--user <user>', 'the SSH user')
    .option('--port <port>', 'the SSH port')
    .option('--identity-file <file>', 'the SSH key')
    .option('--known-hosts-file <file>', "the hosts' keys")
    .option('--jump <[user@]host[:port]>', 'a jump host');
  command('validate <files...>', 'Check cluster files and runbooks', async (files: string[]) =>
    (await import('./commands/validate.js')).validate(output, files),
  );
  command('bind', "Make a cluster's name stand for the servers in this file", async (options: { cluster: string }) =>
    (await import('./commands/bind.js')).bind(output, options),
  ).requiredOption(CLUSTER, "a cluster file's path");
  command(
    'doctor',
    'Say what is wrong, and the repair that loses least',
    async (options: Partial<DoctorOptions> & { log?: string }) => {
      const { cluster, log } = options;
      if (log !== undefined && !cluster && !options.bundle)
        return (await import('./commands/doctor-log.js')).doctorLog(output, log);
      if (cluster && log === undefined)
        return (await import('./commands/doctor.js')).doctor(output, { ...options, cluster }, version);
      throw new UsageFault(
        error(
          'usage',
          'doctor takes either a cluster or a log',
          'Give -c CLUSTER, with or without --bundle FILE; or --log FILE.',
        ),
      );
    },
  )
    .option(...NAMED_CLUSTER)
    .option('--bundle <file>', 'also write what it saw, and the logs, for a bug report')
    .option('--log <file>', "diagnose a journal or a pod's log instead; - is standard input");
  command('runbooks [name]', 'List the runbooks, or show one', async (name: Id) =>
    (await import('./commands/runbooks.js')).runbooks(output, name),
  );
  withInputs(
    command(
      'plan <runbook>',
      'Run preflight and print the plan; changes nothing',
      async (name: string, options: RunOptions) => (await import('./commands/plan.js')).plan(output, name, options),
    ),
  );
  signed(
    withInputs(
      command('run <runbook>', 'Start a runbook and follow it', async (name: string, options: RunOptions) =>
        (await import('./commands/run.js')).run(output, name, options),
      ),
    ),
  )
    .option('--yes', 'approve the plan without being asked')
    .option('--take-over', "let an undo end another engineer's run")
    .option(...DETACH);
  command('runs', 'List runs, with their data age and recovery time', async (options: object) =>
    (await import('./commands/runs.js')).runs(output, options),
  )
    .option(CLUSTER, "only this cluster's")
    .option('--runbook <name>', "only this runbook's, such as drill")
    .option('--all', 'not only the last 50, and also those that Temporal has forgotten');
  ofRun(
    command('report [run]', 'Write up a run for an auditor', async (id: Id, options: object) =>
      (await import('./commands/report.js')).report(output, id, options),
    ),
  )
    .option('--format <name>', "markdown, html or json (default: by the file's ending, else markdown)")
    .option('-o, --output <file>', 'write it to this file');
  ofRun(
    command('status [run]', 'Show where a run stands', async (id: Id, options: SteerOptions) =>
      (await import('./commands/status.js')).status(output, id, options),
    ),
  );
  ofRun(
    command('watch [run]', 'Follow a run until it ends or needs a person', async (id: Id, options: SteerOptions) =>
      (await import('./commands/watch.js')).watch(output, id, options),
    ),
  );
  signed(
    ofRun(
      command('approve [run]', "Approve a run's plan, and follow it", async (id: Id, options: SteerOptions) =>
        (await import('./commands/approve.js')).approve(output, id, options),
      ),
    ),
  )
    .option('--confirm <cluster>', "the cluster's name, in place of being asked for it")
    .option('--yes', 'approve without being asked')
    .option(...DETACH);

  const steering = (name: 'pause' | 'skip' | 'abort', description: string) =>
    signed(
      ofRun(
        command(`${name} [run]`, description, async (id: Id, options: SteerOptions) =>
          (await import('./commands/steer.js')).steer(output, name, id, options),
        ),
      ),
    );
  steering('pause', 'Stop a run before its next step');
  signed(
    ofRun(
      command(
        'resume [run]',
        'Go on with a run that is paused, blocked or has ended unfinished',
        async (id: Id, options: ResumeOptions) => (await import('./commands/resume.js')).resume(output, id, options),
      ),
    ),
  )
    .option('--take-over', "finish another engineer's operation, and lock their run out")
    .option('--runbook <file>', "the operation's runbook, if it is not one that this machine knows")
    .option('--set <name=value>', 'fenced=NODES that are now switched off, or accept=CODES', collect)
    .option('--yes', 'approve the plan without being asked, if it still needs that')
    .option(...DETACH);
  steering('skip', 'Pass over a blocked step').option(...DETACH);
  steering('abort', 'End a run; stopped servers stay fenced');

  const snapshots = program.command('snapshots').description('See what snapshots there are, and what is in them');
  command(
    'list',
    "List every server's and the bucket's, even with the cluster down",
    async (options: { cluster: string }) => (await import('./commands/snapshots-list.js')).list(output, options),
    snapshots,
  ).requiredOption(...NAMED_CLUSTER);
  command(
    'inspect <snapshot>',
    'Say whether one can be restored, and what it holds',
    async (name: string, options: object) =>
      (await import('./commands/snapshots-inspect.js')).inspect(output, name, options),
    snapshots,
  )
    .option(...NAMED_CLUSTER)
    .option('--token-file <file>', 'check that this token opens it');
  command(
    'diff <from> [to]',
    'Show what differs from another, or from the cluster now',
    async (a: string, b: Id, options: object) =>
      (await import('./commands/snapshots-diff.js')).diff(output, a, b, options),
    snapshots,
  ).option(...NAMED_CLUSTER);
  command(
    'find <kind/namespace/name> [snapshots...]',
    'Say which of them hold an object',
    async (name: string, among: string[], options: object) =>
      (await import('./commands/snapshots-find.js')).find(output, name, among, options),
    snapshots,
  )
    .option(...NAMED_CLUSTER)
    .option('--limit <count>', 'read only so many, from the newest');

  const schedules = program.command('schedules').description("Manage the cluster files' schedules");
  withFolders(
    command(
      'apply',
      'Create, update and remove them in Temporal',
      async (options: object) => (await import('./commands/schedules-apply.js')).apply(output, options),
      schedules,
    ),
  )
    .option(CLUSTER, 'default: every known cluster')
    .option('--rebind', 'move the name and its schedules, if they were for another cluster');
  command(
    'list',
    'Show the next run and the last result of each',
    async (options: object) => (await import('./commands/schedules-list.js')).list(output, options),
    schedules,
  ).option(CLUSTER, "only this cluster's");

  const kept = program.command('kept').description('Manage the data that operations have moved aside');
  command(
    'list',
    'Show it, with its size',
    async (options: KeptOptions) => (await import('./commands/kept.js')).list(output, options),
    kept,
  ).requiredOption(...NAMED_CLUSTER);
  command(
    'purge [operation]',
    "Delete one operation's, or all but the newest",
    async (id: Id, options: KeptOptions) => (await import('./commands/kept.js')).purge(output, id, options),
    kept,
  )
    .requiredOption(...NAMED_CLUSTER)
    .option('--yes', 'do not ask; needed without a terminal');

  const lab = program.command('lab').description('Practise on a cluster on this machine');
  const labs = () => import('./commands/lab.js');
  command(
    'up',
    'Start it in the background',
    async (options: object) => (await labs()).up(output, options),
    lab,
  ).option('--distro <name>', 'rke2 (default) or k3s');
  command(
    'break [fault]',
    'Cause a fault, or list them',
    async (name: Id) => (await labs()).breakIt(output, name),
    lab,
  );
  command('mend', 'Switch its hosts on, and end a crash loop', async () => (await labs()).mend(output), lab);
  command('down', 'End it, and remove its files', async () => (await labs()).down(output), lab);

  withFolders(
    command('serve', 'Run the embedded Temporal and a worker', async (options: object) =>
      (await import('./commands/serve.js')).serve(output, options),
    ),
  )
    .option('--idle <duration>', 'end after this long with nothing to do')
    .option('--stop', 'end the running service')
    .option(...METRICS);
  withFolders(
    command('worker', 'Run a worker for the Temporal that TEMPORAL_ADDRESS names', async (options: object) =>
      (await import('./commands/worker.js')).worker(output, options),
    ),
  ).option(...METRICS);

  addExamples(program);

  try {
    await program.parseAsync(args, { from: 'user' });
    return code;
  } catch (thrown) {
    if (thrown instanceof CommanderError) {
      if (thrown.exitCode)
        output.result({ findings: [error('usage', thrown.message, 'Add --help for usage.')] }, () => undefined);
      return thrown.exitCode ? EXIT.usage : EXIT.done;
    }
    const findings = findingsOf(thrown);
    output.result({ findings }, () => output.findings(findings, process.stderr));
    if (!(thrown instanceof Fault)) (await import('../worker/log.js')).logUnexpected('The command failed')(thrown);
    return thrown instanceof UsageFault ? EXIT.usage : EXIT.failed;
  }
}

const CLUSTER = '-c, --cluster <cluster>';
const NAMED_CLUSTER = [CLUSTER, "a cluster file's path, or a known cluster's name"] as const;
const METRICS = ['--metrics <[host:]port>', 'serve Prometheus metrics there (default host: 127.0.0.1)'] as const;
const DETACH = ['--detach', 'do not follow the run'] as const;
