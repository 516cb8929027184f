import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { readCluster } from '../../activities/source-files.js';
import { draftFromAnsible } from '../../activities/init/read-inventory.js';
import { NAME } from '../../core/cluster/cluster-file.js';
import { draftNode, formatDraft, sshProblem, type Draft } from '../../core/init/draft.js';
import { withAbsolutePaths, type SshSettings } from '../../core/cluster/ssh-settings.js';
import { isError, UsageFault } from '../../core/finding.js';
import { plural, splitList } from '../../core/text.js';
import { expandHome } from '../../remote/expand-home.js';
import { packageFile } from '../../remote/package-files.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';

const SSH_FLAGS = ['user', 'port', 'identityFile', 'knownHostsFile', 'jump'] as const;

type Flag = 'fromServer' | 'fromAnsible' | 'name' | 'serverGroup' | 'agentGroup' | (typeof SSH_FLAGS)[number];
export type InitOptions = Partial<Record<Flag, string>>;

const usage = (message: string, remedy = 'Add --help for usage.') => UsageFault.of('usage', message, remedy);

/** A cluster file's relative paths resolve against it, and we do not know where it will be saved. */
const portable = (path: string) => (path.startsWith('~/') ? path : resolve(path));

export async function init(output: Output, options: InitOptions): Promise<number> {
  const { fromServer, fromAnsible, name, serverGroup, agentGroup } = options;
  if (!fromServer === !fromAnsible) throw usage('init takes either --from-server or --from-ansible');
  if (fromServer && (serverGroup ?? agentGroup)) throw usage('groups go with --from-ansible');
  if (name !== undefined && !NAME.test(name))
    throw usage('--name is not a name', 'Use up to 63 letters, digits, dots, dashes and underscores.');

  const groups = (list?: string) => (list === undefined ? undefined : splitList(list));
  const draft = fromAnsible
    ? await draftFromAnsible(fromAnsible, {
        serverGroups: groups(serverGroup),
        agentGroups: groups(agentGroup),
        ssh: sshFrom(options),
        resolve: portable,
      })
    : await askServer(output, fromServer ?? '', options);

  const schema = pathToFileURL(packageFile('runbooks/cluster.schema.json')).href;
  const text = formatDraft({ ...draft, name: name ?? draft.name }, schema);
  // Whatever is printed passes `validate`.
  readCluster('.', { path: 'the new cluster file', text });
  const { servers, agents, findings } = draft;
  const isShort = findings.some(isError);
  output.result({ file: text, findings }, () => {
    process.stdout.write(text);
    output.findings(findings, process.stderr);
    const found = `${plural(servers.length, 'server')} and ${plural(agents.length, 'agent')}`;
    const next = isShort ? ', which may not be all. Complete' : '. Save';
    output.note(`Found ${found}${next} the file, and try it with "requorum doctor -c FILE".`);
  });
  return isShort ? EXIT.failed : EXIT.done;
}

function sshFrom(options: InitOptions): SshSettings {
  const entries = SSH_FLAGS.flatMap((key) => {
    const text = options[key];
    if (text === undefined) return [];
    const value = key === 'port' ? Number(text) : key.endsWith('File') ? portable(text) : text;
    const problem = sshProblem({ [key]: value });
    if (problem) throw usage(`the SSH setting "${key}": ${problem}`);
    return [[key, value] as const];
  });
  return Object.fromEntries(entries);
}

async function askServer(output: Output, target: string, options: InitOptions): Promise<Draft> {
  const [, user = options.user, host = ''] = /^(?:(.*)@)?(.*)$/s.exec(target) ?? [];
  if (user?.includes(':')) throw usage('--from-server takes no password', 'Give [USER@]HOST, and log in with a key.');
  const asked = draftNode({ host: host.replace(/^\[(.*)\]$/, '$1'), ssh: sshFrom({ ...options, user }) }, (problem) =>
    usage(`the host of --from-server ${problem}`, 'Give [USER@]HOST, and a port with --port.'),
  );
  const ssh = withAbsolutePaths(asked.ssh, expandHome);
  const node = { name: asked.host, host: asked.host, role: 'server', ssh, paths: {} } as const;
  // SSH and etcd's client are slow to load, and an inventory needs neither.
  const { draftFromServer } = await import('../../activities/init/find-nodes.js');
  const { directly } = await import('../direct.js');
  return directly(output, (context) => draftFromServer(context, node, asked));
}
