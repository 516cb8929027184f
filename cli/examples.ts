import type { Command } from 'commander';

/** What follows each command's name in the examples of its help. */
const EXAMPLES: Record<string, string[]> = {
  demo: [''],
  init: ['--from-server ops@cp-1.example.com', '--from-ansible inventory.ini --name prod'],
  validate: ['prod.yaml my-runbook.yaml'],
  bind: ['-c prod-rebuilt.yaml'],
  doctor: ['-c prod.yaml', '-c prod --bundle bug.json', '--log rke2-server.log'],
  fleet: ['--clusters ./clusters', '--clusters ./clusters --html fleet.html'],
  explain: ['quorum-lost', '--json'],
  runbooks: ['', 'restore-snapshot'],
  plan: ['restore-snapshot -c prod.yaml --set snapshot=latest', 'recover-quorum -c prod --set fenced=cp-2,cp-3'],
  run: ['restore-snapshot -c prod.yaml --set snapshot=latest', 'reclaim-space -c prod --yes --detach'],
  runs: ['-c prod', '-c prod --runbook drill --all'],
  report: ['-c prod', '-c prod -o restore.html'],
  status: ['-c prod', '-c prod --json'],
  watch: ['-c prod'],
  approve: ['-c prod --confirm prod --reason "agreed in the incident call"'],
  pause: ['-c prod'],
  resume: ['-c prod', '-c prod --set fenced=cp-3', '-c prod.yaml --take-over'],
  skip: ['-c prod --reason "done by hand"'],
  abort: ['-c prod --reason "wrong snapshot"'],
  ui: ['-c prod.yaml', '--clusters ./clusters --port 8240'],
  'snapshots list': ['-c prod'],
  'snapshots inspect': ['./on-demand-cp-1-1767610800.zip --token-file prod.token', 'latest -c prod'],
  'snapshots copy': ['latest ./backups/ -c prod'],
  'snapshots diff': ['latest -c prod', './monday.zip ./tuesday.zip'],
  'snapshots find': ['secret/shop/database -c prod', 'node/cp-1 ./monday.zip ./tuesday.zip'],
  'snapshots get': [
    './monday.zip deploy/web configmaps -n shop',
    'before:20m secret/database -n shop -c prod --reveal-secrets',
    './monday.zip --deleted --json',
  ],
  'recording start': ['-c prod.yaml'],
  'recording stop': ['-c prod'],
  'recording status': ['-c prod'],
  history: ['-c prod --namespace shop --since 3h', '-c prod deployment/shop/web --since 2026-03-01T14:00Z'],
  'schedules apply': ['-c prod.yaml', '--clusters /etc/requorum/clusters'],
  'schedules list': ['-c prod'],
  'schedules remove': ['-c old-prod'],
  fetch: [''],
  'kept list': ['-c prod'],
  'kept purge': ['-c prod'],
  'lab up': ['--distro k3s', '--s3 --agents 1'],
  'lab kubectl': ['get nodes', 'create namespace shop'],
  'lab break': ['', 'nospace'],
  'lab mend': ['', 'cp-1'],
  'lab down': [''],
  serve: ['--clusters ./clusters', '--stop'],
  worker: ['--clusters /etc/requorum/clusters --runbooks /etc/requorum/runbooks'],
};

export function addExamples(command: Command, name: string): void {
  const examples = EXAMPLES[name]?.map((rest) => `  requorum ${name} ${rest}`.trimEnd());
  if (examples) command.addHelpText('after', ['\nExamples:', ...examples].join('\n'));
}

/** What follows the list of commands in the help. */
export const OVERVIEW = `
Examples:
  requorum init --from-server ops@cp-1.example.com > prod.yaml
  requorum doctor -c prod.yaml
  requorum plan restore-snapshot -c prod.yaml --set snapshot=latest
  requorum run restore-snapshot -c prod.yaml --set snapshot=before:2026-03-01T14:30Z

Exit codes: 0 done, 1 failed, aborted or a problem found, 2 bad usage or an invalid file,
3 the run waits for a person, 4 the run was refused and the cluster is unchanged.`;
