// `snapshots get` against the API server's own answers, on any lab.
import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import type { LabHost } from '../../dist/lab/index.js';
import type { World } from './doctor.js';

const fixture = (name: string) => readFileSync(new URL(`../fixtures/objects/${name}.yaml`, import.meta.url));

/** Strings that some reader of YAML takes for something else, or cannot hold. */
const AWKWARD = [
  ...'y N on Off ~ null NULL true 010 0o17 0x1F 0b11 1_000 1e3 e3 .5 +1 -.inf .NaN 12:30:45 2026-01-01 = << - ? ! a: *a &a #'.split(
    ' ',
  ),
  ...[
    '',
    ' ',
    'a: b',
    'a #b',
    ' lead',
    'trail ',
    '---',
    'a\n---\nb\n',
    'a\n...\n',
    'two\nlines',
    'kept\n\n',
    '\n',
    '\n a',
    ' a\nb',
  ],
  ...[
    'a \nb',
    'a\n  b\n\nc\n',
    'a\r\nb',
    'a\tb\n\tc',
    '\0',
    '\x1b[2J',
    '\x7f',
    '\x85',
    '\xa0',
    'a\n\xa0',
    '\u2028',
    '\ufeffa',
    '\uffff',
    'ü😀\n',
  ],
  ...['"', "'", '\\', '\\u0041', '<&>', 'long '.repeat(100)],
];

/** JSON.parse would round them. Both sides are indented, so a number ends its line. */
const parse = (text: string) => JSON.parse(text.replace(/(?<=^ *(?:"[^"]*": )?)-?\d{16,}(?=,?$)/gm, '"integer $&"'));

export async function send(host: LabHost, input: string | Buffer, ...args: string[]) {
  const file = `${host.dataDir}/objects.yaml`;
  await host.writeFile(file, input);
  return host.kubectl(...args, '-f', file);
}

export async function createEveryKind(host: LabHost) {
  await send(host, fixture('definitions'), 'create');
  await host.kubectl('wait', '--for=condition=Established', '--timeout=2m', 'crd', '--all');
  await send(host, fixture('common-kinds'), 'create');
  const data = Object.fromEntries([...AWKWARD.entries(), ['__proto__', 'a key'], ['no', 'a key']]);
  const awkward = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'awkward', namespace: 'shop' }, data };
  await send(host, JSON.stringify(awkward), 'create', '--validate=false');
}

const byName = (objects) =>
  new Map(objects.map((one) => [`${one.kind} ${one.metadata.namespace ?? ''}/${one.metadata.name}`, one]));

const served = async (host: LabHost, kinds: string, ...args: string[]) =>
  byName(parse(await host.kubectl('get', kinds, ...args, '-o', 'json', '--show-managed-fields')).items);

export const get = ({ lab, operator }: World, snapshot: string, ...args: string[]) =>
  operator.cli('snapshots', 'get', snapshot, ...args, '-c', lab.clusterFile);

/** Gives the kinds and the number of the objects that were equal. */
export async function expectAsServed(world: World) {
  const [host] = world.lab.servers;
  // The first is not stored, and the second is a view of the core group's events.
  const kinds = (await host.kubectl('api-resources', '--verbs=list', '-o', 'name'))
    .split('\n')
    .filter((kind) => kind && !['componentstatuses', 'events.events.k8s.io'].includes(kind))
    .join();
  const before = await served(host, kinds, '-A');
  const snapshot = await host.saveSnapshot();
  const after = await served(host, kinds, '-A');

  // As one would on a laptop: from a copy of the file and of the token.
  const file = world.operator.write('snapshot', await host.readFile(snapshot.path));
  const token = world.operator.write('token', await host.readFile(`${host.dataDir}/server/token`));
  const result = await world.operator.cli(
    'snapshots',
    'get',
    file,
    '--token-file',
    token,
    '--reveal-secrets',
    '--json',
  );
  expect([result.code, result.json.findings]).toEqual([0, []]);
  const stored = byName(parse(result.stdout).objects);

  const version = (object) => object?.metadata.resourceVersion;
  const steady = [...before].filter(([name, object]) => version(after.get(name)) === version(object));
  // Kubernetes 1.22 alone stores this zero and does not serve it.
  for (const [, { kind, status }] of steady) if (kind === 'StatefulSet') status.availableReplicas ??= 0;
  for (const [name, object] of steady) expect.soft(stored.get(name), name).toStrictEqual(object);
  expect([...stored.keys()].filter((name) => !before.has(name) && !after.has(name))).toEqual([]);
  expect([...before.keys()].filter((name) => after.has(name) && !stored.has(name))).toEqual([]);
  expect(stored.get('Widget shop/large').spec.size).toBe('integer 9223372036854775807');
  return { count: steady.length, kinds: new Set(steady.map(([, { kind }]) => kind)) };
}

/** Deletes most of the namespace, and applies the YAML of all of it. */
export async function expectApplied(world: World) {
  const [host] = world.lab.servers;
  const kinds = 'cm,secret,deploy,sts,ds,rc,job,cj,svc,ing,netpol,pdb,hpa,role,rolebinding,limits,podtemplate,widget';
  const contents = async () => {
    // Controllers make these in their own time.
    const objects = [...(await served(host, kinds, '-n', 'shop'))].filter(
      ([name]) => !/-token-|kube-root-ca/.test(name),
    );
    // A Job's selector and some of its labels are made from its uid.
    const own = ({ labels = {}, uid }) => Object.entries(labels).filter(([, value]) => value !== uid);
    const content = ({ metadata, ...rest }) =>
      JSON.stringify([own(metadata), { ...rest, status: undefined }]).replaceAll(metadata.uid, 'uid');
    return Object.fromEntries(objects.map(([name, object]) => [name, content(object)]));
  };
  const before = await contents();
  const { name } = await host.saveSnapshot();
  const { code, stdout, stderr } = await get(world, name, '-n', 'shop', '--reveal-secrets');
  expect(code, stderr).toBe(0);

  await host.kubectl('delete', kinds, '--all', '-n', 'shop');
  await send(host, stdout, 'apply');
  expect(await contents()).toEqual(before);
}
