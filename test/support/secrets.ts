import { readdirSync, readFileSync, statSync } from 'node:fs';
import { expect } from 'vitest';
import type { Lab } from '../../dist/lab/index.js';
import { out } from './cluster.js';
import type { Operator } from './operator.js';

/** The text, and its base64 wherever it stands in a longer one: a host sends all its files as one such text. */
export function formsOf(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const wholeGroups = (start: number) => bytes.subarray(start, bytes.length - ((bytes.length - start) % 3));
  return [secret, ...[0, 1, 2].map((start) => wholeGroups(start).toString('base64'))];
}

/** Collects the arguments of every process that lives long enough to be seen, and of every run of rke2 or k3s. */
export async function watchProcesses(lab: Lab) {
  // Those two hide their arguments a moment after they start.
  const log = `${lab.dir}/arguments`;
  for (const host of lab.servers)
    await host.sh(`sed -i '1a echo "$*" >>${log}' ${host.path(`/usr/local/bin/${lab.distro}`)}`);
  const seen = new Set<string>();
  const timer = setInterval(() => {
    for (const pid of readdirSync('/proc').filter((name) => /^\d+$/.test(name))) {
      try {
        seen.add(readFileSync(`/proc/${pid}/cmdline`, 'utf8'));
      } catch {
        // It has ended.
      }
    }
  }, 40);
  return () => {
    clearInterval(timer);
    return [...seen, readFileSync(log, 'utf8')].join('\n');
  };
}

export async function expectNoSecrets(lab: Lab, operator: Operator, id: string, processes: string) {
  const [first] = lab.servers;
  const keyLine = (pem: string) =>
    pem
      .split('\n')
      .filter((line) => line.length > 60)
      .at(1)!;
  const plain = [
    lab.token,
    lab.s3!.accessKey,
    lab.s3!.secretKey,
    keyLine(readFileSync(`${lab.dir}/id_ed25519`, 'utf8')),
  ];
  plain.push(keyLine(await out(first, `cat ${first.dataDir}/server/tls/etcd/client.key`)));
  const secrets = plain.flatMap(formsOf);

  const homeFiles = readdirSync(operator.home, { recursive: true }).map((name) => `${operator.home}/${name}`);
  const onHosts = lab.servers.map((host) =>
    out(
      host,
      `find ${host.path('/var/lib/requorum')} -type f -exec cat {} +; journalctl -u ${host.unit} -n 1000 -o cat`,
    ),
  );
  // Each place with something that must be in it, so that an empty one cannot pass.
  const places = {
    history: [await historyText(operator, id), 'cluster-reset'],
    'process arguments': [processes, '--cluster-reset-restore-path='],
    'terminal output': [operator.transcript, 'wipe-db'],
    "the worker's log and Temporal's database": [
      homeFiles
        .filter((path) => statSync(path).isFile() && !path.endsWith('/temporal/temporal'))
        .map((path) => readFileSync(path, 'latin1'))
        .join(),
      'cluster-reset',
    ],
    "the hosts' receipts and logs": [(await Promise.all(onHosts)).join(), 'restart without --cluster-reset'],
  };
  expect(places.history[0]).toContain('\\"fingerprint\\"');
  for (const [place, [text, landmark]] of Object.entries(places)) {
    expect(text.includes(landmark), `${landmark} in ${place}`).toBe(true);
    expect(
      secrets.filter((secret) => text.includes(secret)),
      place,
    ).toEqual([]);
  }
}

/** With its payloads readable. */
export async function historyText(operator: Operator, id: string) {
  const { events } = await operator.temporal().workflow.getHandle(id).fetchHistory();
  return JSON.stringify(
    events!.map((event) => ({ ...event })),
    decodePayloads,
  );
}

function decodePayloads(_key: string, value) {
  if (!value || typeof value !== 'object' || Array.isArray(value)) return value;
  // A message's own toJSON would turn its bytes into base64.
  const open = (inner) =>
    inner instanceof Uint8Array
      ? Buffer.from(inner).toString()
      : Array.isArray(inner)
        ? inner.map(open)
        : inner?.toJSON
          ? { ...inner }
          : inner;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, open(inner)]));
}
