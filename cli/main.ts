import { Command, CommanderError } from 'commander';
import { error, Fault, findingsOf, UsageFault } from '../core/finding.js';
import { RELEASE } from '../remote/release.js';
import type { DoctorOptions } from './commands/doctor.js';
import { addExamples, OVERVIEW } from './examples.js';
import { EXIT } from './exit-codes.js';
import { Output } from './output.js';

/** Takes commander's arguments and options after the output. It returns an exit code, or nothing if that is 0. */
type Handler = (output: Output, ...given: never[]) => Promise<number | void> | number | void;

/** A command's module exports its handler under the command's name. */
type ModuleFor<Usage extends string> = Record<Usage extends `${infer Name} ${string}` ? Name : Usage, Handler>;

/** Every command and option. Commands load on demand, so that help is quick. */
export function commandLine(output: Output, exitWith: (code: number) => void): Command {
  const program = new Command('requorum')
    .description('Restore RKE2 and K3s clusters with runbooks that check every step against etcd.')
    .version(RELEASE)
    .exitOverride()
    .showHelpAfterError('Add --help for usage.')
    .addHelpText('after', OVERVIEW);

  const commandsOf =
    (parent: Command) =>
    <Usage extends string>(usage: Usage, description: string, load: () => Promise<ModuleFor<Usage>>) => {
      const added = parent.command(usage).description(description);
      addExamples(added, parent === program ? added.name() : `${parent.name()} ${added.name()}`);
      return added.option('--json', 'print one JSON document; progress goes to stderr').action(async (...given) => {
        const handler = (await load())[added.name() as keyof ModuleFor<Usage>];
        exitWith((await handler(output, ...(given as never[]))) ?? EXIT.done);
      });
    };
  const command = commandsOf(program);
  const group = (name: string, description: string) => commandsOf(program.command(name).description(description));
  const collect = (value: string, before: string[] = []) => [...before, value];
  const withInputs = (one: Command) =>
    one
      .requiredOption(...NAMED_CLUSTER)
      .option('--set <name=value>', "set one of the runbook's inputs; repeat it for more", collect);
  const ofRun = (one: Command) => one.option(CLUSTER, "use this cluster's open run, or else its latest run");
  const signed = (one: Command) =>
    one
      .option('--by <name>', 'who you are (default: user@host)')
      .option('--reason <text>', 'why you do this; it is recorded with the run');
  const withFolders = (one: Command) =>
    one.option('--clusters <dir>', 'a folder of cluster files').option('--runbooks <dir>', 'a folder of runbooks');
  const runModule = () => import('./commands/run.js');
  const steerModule = () => import('./commands/steer.js');

  /** A log needs none of the modules that reach a cluster. */
  async function doctor(_: Output, { cluster, log, bundle }: Partial<DoctorOptions> & { log?: string }) {
    if (log !== undefined && !cluster && !bundle)
      return (await import('./commands/doctor-log.js')).doctorLog(output, log);
    if (cluster && log === undefined) return (await import('./commands/doctor.js')).doctor(output, { cluster, bundle });
    throw UsageFault.of(
      'usage',
      'doctor takes either a cluster or a log',
      'Give -c CLUSTER, with or without --bundle FILE; or --log FILE.',
    );
  }

  command('demo', 'Break a practice cluster and restore it', () => import('./commands/demo.js'));
  command('init', 'Print a cluster file, from a server or an Ansible inventory', () => import('./commands/init.js'))
    .option('--from-server <[user@]host>', 'ask this server for the other nodes')
    .option('--from-ansible <inventory>', 'read this inventory file or folder')
    .option('--name <name>', "the cluster's name")
    .option('--server-group <groups>', "the inventory's groups of servers, separated by commas")
    .option('--agent-group <groups>', "the inventory's groups of agents, separated by commas")
    .option('--user <user>', 'the SSH user')
    .option('--port <port>', 'the SSH port')
    .option('--identity-file <file>', 'the SSH key')
    .option('--known-hosts-file <file>', "the known_hosts file with the hosts' SSH keys")
    .option('--jump <[user@]host[:port]>', 'a jump host');
  command('validate <files...>', 'Check cluster files and runbooks', () => import('./commands/validate.js'));
  command(
    'bind',
    "Point a cluster's name at the servers in this file",
    () => import('./commands/bind.js'),
  ).requiredOption(CLUSTER, "a cluster file's path");
  command('doctor', 'Say what is wrong, and which repair loses the least data', () => Promise.resolve({ doctor }))
    .option(...NAMED_CLUSTER)
    .option('--bundle <file>', 'also write what it saw, and the logs, for a bug report')
    .option('--log <file>', "diagnose a journal or a pod's log instead; - is standard input");
  command(
    'fleet',
    'Say which clusters could be restored now, and what each would lose',
    () => import('./commands/fleet.js'),
  )
    .option('--clusters <dir>', 'a folder of cluster files (default: every known cluster)')
    .option('--html <file>', 'also write it as a page');
  command('explain [code]', "Say what a finding's code means, or list them", () => import('./commands/explain.js'));
  command('runbooks [name]', 'List the runbooks, or show one', () => import('./commands/runbooks.js'));
  withInputs(
    command(
      'plan <runbook>',
      'Check the cluster and print what a run would do; changes nothing',
      () => import('./commands/plan.js'),
    ),
  );
  signed(withInputs(command('run <runbook>', 'Start a runbook and follow it', runModule)))
    .option('--yes', 'approve the plan without being asked')
    .option('--take-over', "let an undo end another engineer's run")
    .option('--runbook <file>', 'for an undo: the runbook of the operation, so that its finally steps can run')
    .option(...DETACH);
  command('runs', 'List runs, with their data age and recovery time', () => import('./commands/runs.js'))
    .option(CLUSTER, 'only those of this cluster')
    .option('--runbook <name>', 'only those of this runbook, such as drill')
    .option('--all', 'list all runs, also archived ones, and not only the last 50');
  ofRun(command('report [run]', 'Write a report of a run, for an audit', () => import('./commands/report.js')))
    .option('--format <name>', "markdown, html or json (default: by the file's ending, else markdown)")
    .option('-o, --output <file>', 'write it to this file');
  ofRun(command('status [run]', 'Show the state of a run and its steps', () => import('./commands/status.js')));
  ofRun(command('watch [run]', 'Follow a run until it ends or needs a person', steerModule));
  signed(ofRun(command('approve [run]', "Approve a run's plan, and follow it", steerModule)))
    .option('--confirm <cluster>', "give the cluster's name here, so that you are not asked for it")
    .option('--yes', 'approve without being asked')
    .option(...DETACH);
  signed(ofRun(command('pause [run]', 'Stop a run before its next step', steerModule)));
  signed(ofRun(command('resume [run]', 'Go on with a run that is paused, blocked or has ended unfinished', runModule)))
    .option('--take-over', "finish another engineer's operation; their run can then change nothing")
    .option('--runbook <file>', "the operation's runbook, if it is not one that this machine knows")
    .option(
      '--set <name=value>',
      'fenced=NODES for nodes that are now switched off, or accept=CODES to accept errors',
      collect,
    )
    .option('--yes', 'approve the plan without being asked, if it still needs that')
    .option(...DETACH);
  signed(ofRun(command('skip [run]', 'Skip the step at which a run is blocked', steerModule))).option(...DETACH);
  signed(ofRun(command('abort [run]', 'End a run; servers that it stopped stay locked against starting', steerModule)));

  command(
    'ui',
    'Serve a web page on this machine, to see your clusters and restore them',
    () => import('./commands/ui.js'),
  )
    .option(CLUSTER, 'a cluster file, to show beside the known clusters')
    .option('--clusters <dir>', 'show the cluster files in this folder instead')
    .option('--port <port>', 'listen on this port, if it is free');

  const snapshots = group('snapshots', 'See what snapshots there are, and what is in them');
  snapshots(
    'list',
    'List the snapshots on every server and in the bucket, even if the cluster is down',
    () => import('./commands/snapshots-list.js'),
  ).requiredOption(...NAMED_CLUSTER);
  snapshots(
    'inspect <snapshot>',
    'Say whether a snapshot can be restored, and what it holds',
    () => import('./commands/snapshots-inspect.js'),
  )
    .option(...NAMED_CLUSTER)
    .option('--token-file <file>', 'check that this token decrypts the snapshot');
  snapshots(
    'copy <snapshot> <file>',
    'Copy a snapshot to a file or folder on this machine',
    () => import('./commands/snapshots-copy.js'),
  ).option(...NAMED_CLUSTER);
  snapshots(
    'diff <from> [to]',
    'Compare a snapshot with another one, or with the cluster as it is now',
    () => import('./commands/snapshots-diff.js'),
  ).option(...NAMED_CLUSTER);
  snapshots(
    'find <kind/namespace/name> [snapshots...]',
    'Say which snapshots contain an object',
    () => import('./commands/snapshots-find.js'),
  )
    .option(...NAMED_CLUSTER)
    .option('--limit <count>', 'read only this many snapshots, newest first');
  snapshots(
    'get <snapshot> [kind[/name]...]',
    "Print a snapshot's objects, as YAML for kubectl apply",
    () => import('./commands/snapshots-get.js'),
  )
    .option(...NAMED_CLUSTER)
    .option('-n, --namespace <name>', 'only objects in this namespace; repeat it for more', collect)
    .option('-l, --selector <labels>', 'only objects with these labels, as kubectl takes them')
    .option('--deleted', 'print the objects that were deleted shortly before the snapshot was taken')
    .option('--token-file <file>', 'decrypt Secrets with this token')
    .option('--reveal-secrets', 'print Secrets too');

  const recording = group('recording', 'Store every change, so that any second can be restored');
  const recordingModule = () => import('./commands/recording.js');
  recording('start', 'Begin to record, and return once the first base is stored', recordingModule).requiredOption(
    ...NAMED_CLUSTER,
  );
  recording('stop', 'End it; what is stored stays', recordingModule).requiredOption(...NAMED_CLUSTER);
  recording('status', 'Show the times that can be restored, the lag and the gaps', recordingModule).requiredOption(
    ...NAMED_CLUSTER,
  );
  command(
    'history [kind/namespace/name]',
    'Show what changed when, from the recording',
    () => import('./commands/history.js'),
  )
    .requiredOption(...NAMED_CLUSTER)
    .option('-n, --namespace <name>', 'only what is in this one; repeat it for more', collect)
    .option('--kind <kind>', 'only objects of this kind; repeat it for more', collect)
    .option('--since <time>', 'an age such as 2h, or a time with its zone (default: the last hour)')
    .option('--until <time>', 'the same, for the end')
    .option('--token-file <file>', 'open the recording with this token');

  const schedules = group('schedules', "Manage the cluster files' schedules");
  withFolders(
    schedules(
      'apply',
      'Make the schedules in Temporal match the cluster files',
      () => import('./commands/schedules-apply.js'),
    ),
  )
    .option(CLUSTER, 'default: every known cluster')
    .option('--rebind', 'move the name and its schedules, if they were for another cluster');
  schedules(
    'list',
    'Show the next run and the last result of each schedule',
    () => import('./commands/schedules-list.js'),
  ).option(CLUSTER, 'only those of this cluster');

  schedules(
    'remove',
    'Remove all schedules of one cluster from Temporal',
    () => import('./commands/schedules-remove.js'),
  ).requiredOption(CLUSTER, "the cluster's name, or the path of its file");

  const kept = group('kept', 'Manage the old data that runs keep on the servers for an undo');
  kept('list', 'List the kept data, with its size', () => import('./commands/kept.js')).requiredOption(
    ...NAMED_CLUSTER,
  );
  kept(
    'purge [operation]',
    'Delete the kept data of one operation, or of all but the newest',
    () => import('./commands/kept.js'),
  )
    .requiredOption(...NAMED_CLUSTER)
    .option('--yes', 'do not ask; needed without a terminal');

  const lab = group('lab', 'Practise on a cluster on this machine');
  const labModule = () => import('./commands/lab.js');
  lab('up', 'Start the practice cluster in the background', labModule)
    .option('--distro <name>', 'rke2 (default) or k3s')
    .option('--datastore <name>', 'etcd (default), or sqlite for one K3s server')
    .option('--rancher', 'set up the nodes as Rancher does, with a simulated Rancher agent')
    .option('--agents <count>', 'also start this many agents')
    .option('--s3', 'also start a bucket, with a snapshot in it');
  lab('kubectl <args...>', 'Run kubectl against the practice cluster', labModule).allowUnknownOption();
  lab('break [fault]', 'Cause a fault in the practice cluster, or list the faults', labModule);
  lab('mend [host]', 'Switch one practice host on, or all of them, and end a crash loop', labModule);
  lab('down', 'Stop the practice cluster, and remove its files', labModule);

  command(
    'fetch',
    'Download the programs that runs need, so that none is missing in an incident',
    () => import('./commands/fetch.js'),
  );
  withFolders(command('serve', 'Run the embedded Temporal and a worker', () => import('./commands/serve.js')))
    .hook('preAction', beforeWorking)
    .option('--idle <duration>', 'end after this long with nothing to do')
    .option('--stop', 'end the running service')
    .option(...METRICS)
    .option(...CHECK_EVERY);
  withFolders(
    command(
      'worker',
      'Run a worker for the Temporal that TEMPORAL_ADDRESS names',
      () => import('./commands/worker.js'),
    ),
  )
    .hook('preAction', beforeWorking)
    .option(...METRICS)
    .option(...CHECK_EVERY);
  return program;
}

const beforeWorking = async () => (await import('../worker/heap.js')).keepHeapSmall();

/** Parses the command line, runs the command, and returns its exit code. */
export async function main(args: string[]): Promise<number> {
  const output = new Output(args.includes('--json'));
  let code = EXIT.done;
  try {
    await commandLine(output, (given) => (code = given)).parseAsync(args, { from: 'user' });
    return code;
  } catch (thrown) {
    if (thrown instanceof CommanderError) {
      if (thrown.exitCode) output.result({ findings: [error('usage', thrown.message, 'Add --help for usage.')] }, []);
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
const CHECK_EVERY = [
  '--check-every <duration>',
  'how often to check the clusters for --metrics (default: 5m)',
] as const;
const DETACH = ['--detach', 'do not follow the run'] as const;
