import { randomBytes } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { parse, parseAllDocuments } from 'yaml';
// Loaded here, so that the first test is not charged for it.
import '../../cli/commands/snapshots-get.js';
import { main } from '../../cli/main.js';
import { decodeObject } from '../../core/objects/decode.js';
import { exactJson, parseExact } from '../../core/objects/json.js';
import { parseSelector } from '../../core/objects/labels.js';
import { forApply, toYaml } from '../../core/objects/manifest.js';
import { CannotOpen } from '../../core/objects/stored.js';
import { commandsToBringBack } from '../../core/run/bring-back.js';
import { describeLoss } from '../../core/snapshots/diff.js';
import { folderWith } from './support/files.js';
import { readObjects } from './support/read-objects.js';
import { aescbc, bootstrap, message, snapshotOf, stored, type Write } from './support/stored-objects.js';

const TERMINATING = { 9: { 1: 1_767_607_200 } };
const labelled = (app: string) => ({ 11: { 1: 'app', 2: app } });

const configMap = (name: string, value = '', metadata = {}, namespace = 'shop'): Write => [
  `configmaps/${namespace}/${name}`,
  stored('v1', 'ConfigMap', { 1: { 1: name, 3: namespace, ...metadata }, 2: { 1: 'value', 2: value } }),
];
const namespace = (name: string, metadata = {}): Write => [
  `namespaces/${name}`,
  stored('v1', 'Namespace', { 1: { 1: name, ...metadata } }),
];
const node = (version: string): Write => [
  'minions/cp-1',
  stored('v1', 'Node', { 1: { 1: 'cp-1' }, 3: { 7: { 7: version } } }),
];
const secret = (name: string) => stored('v1', 'Secret', { 1: { 1: name, 3: 'shop' }, 2: { 1: 'key', 2: 'hidden' } });

function definition(
  plural: string,
  group: string,
  names: object,
  metadata = {},
  versions = [{ name: 'v1', served: true, storage: true }],
): Write {
  const name = `${plural}.${group}`;
  const spec = { group, names: { plural, ...names }, versions };
  const object = {
    apiVersion: 'apiextensions.k8s.io/v1beta1',
    kind: 'CustomResourceDefinition',
    metadata: { name, ...metadata },
    spec,
  };
  return [`apiextensions.k8s.io/customresourcedefinitions/${name}`, JSON.stringify(object)];
}
const custom = (group: string, plural: string, kind: string, name: string): Write => [
  `${group}/${plural}/shop/${name}`,
  JSON.stringify({ apiVersion: `${group}/v1`, kind, metadata: { name, namespace: 'shop' } }),
];

const read = (writes: Write[], options = {}) => readObjects(snapshotOf(writes), options);
const namesIn = ({ objects }) => objects.map(({ name }) => name);

describe('decoding', () => {
  test('integers of 64 bits, bytes and any key of a map are exact', () => {
    const revision = decodeObject(
      stored('apps/v1', 'ControllerRevision', { 2: { 1: '{"a":-9007199254740993}' }, 3: 2n ** 63n - 1n }),
    );
    expect(revision.object).toMatchObject({ data: { a: -9007199254740993n }, revision: 2n ** 63n - 1n });
    const { object } = decodeObject(
      stored('v1', 'Secret', { 2: [{ 1: '__proto__', 2: Buffer.of(0, 255) }, { 1: 'empty' }] }),
    );
    expect(exactJson(object)).toBe('{"apiVersion":"v1","kind":"Secret","data":{"__proto__":"AP8=","empty":""}}');
  });

  test('a field that the table lacks is named with its place', () => {
    const pod = stored('v1', 'Pod', { 1: { 1: 'a' }, 2: { 2: [{ 1: 'web', 900: 1 }], 901: 'new' }, 902: {} });
    expect(decodeObject(pod).unknownFields).toEqual(['#902', 'spec.#901', 'spec.containers[].#900']);
  });

  test('damage is only ever CannotOpen, which quotes nothing', () => {
    expect(() => decodeObject(Buffer.from('{"password": hidden'))).toThrow(/^damaged$/);
    const sound = configMap('a', 'value', { ...TERMINATING, ...labelled('web') })[1] as Buffer;
    for (let at = 0; at < sound.length; at++)
      for (const byte of [0, 7, 0x80, 0xff])
        try {
          decodeObject(Buffer.from(sound).fill(byte, at, at + 1));
        } catch (thrown) {
          expect(thrown).toBeInstanceOf(CannotOpen);
        }
  });

  test.each([
    ['v1.33.5+k3s1', { creationTimestamp: null }],
    ['v1.34.1+k3s1', {}],
  ])('an unset time is written as %s writes it', async (version, metadata) => {
    const template: Write = [
      'podtemplates/shop/a',
      stored('v1', 'PodTemplate', { 1: { 1: 'a' }, 2: { 1: { 8: {} } } }),
    ];
    const { objects } = await read([node(version), template], { wants: { kinds: ['podtemplates'] } });
    expect(objects[0].object.template).toEqual({ metadata });
  });

  test.each([
    ['storage.k8s.io/v1beta1', 'VolumeAttributesClass', {}, 'v1.33.0', 'storage.k8s.io/v1beta1'],
    ['storage.k8s.io/v1beta1', 'VolumeAttributesClass', {}, 'v1.34.0', 'storage.k8s.io/v1'],
    ['batch/v1beta1', 'CronJob', { 2: { 1: '* * * * *' } }, 'v1.30.0', 'batch/v1'],
    ['policy/v1beta1', 'PodDisruptionBudget', { 2: { 2: {} } }, 'v1.20.0', 'policy/v1beta1'],
    ['networking.k8s.io/v1beta1', 'Ingress', { 2: { 1: { 1: 'web' } } }, 'v1.30.0', 'networking.k8s.io/v1beta1'],
  ])('%s %s %j on %s is given as %s', async (apiVersion, kind, fields, version, expected) => {
    const { objects } = await read([
      node(version),
      ['things/a', stored(apiVersion, kind, { 1: { 1: 'a' }, ...fields })],
    ]);
    expect(objects[1].object.apiVersion).toBe(expected);
  });

  const PLACEHOLDER = 'pdb.kubernetes.io/deprecated-v1beta1-empty-selector-match';
  test.each([
    ['all', { 2: { 1: PLACEHOLDER, 2: 'DoesNotExist' } }, {}],
    ['none', {}, { matchExpressions: [{ key: PLACEHOLDER, operator: 'Exists' }] }],
    ['some', { 2: { 1: 'app', 2: 'Exists' } }, { matchExpressions: [{ key: 'app', operator: 'Exists' }] }],
  ])('a beta budget that takes %s of the pods does so in v1', async (_, selector, expected) => {
    const budget = stored('policy/v1beta1', 'PodDisruptionBudget', { 1: { 1: 'a' }, 2: { 2: selector } });
    const [, { object }] = (await read([node('v1.22.4'), ['poddisruptionbudgets/shop/a', budget]])).objects;
    expect([object.apiVersion, object.spec.selector]).toEqual(['policy/v1', expected]);
  });

  test("a Pod's projected volume has a mode", async () => {
    const pod = (projected) => stored('v1', 'Pod', { 1: { 1: 'a' }, 2: { 1: { 1: 'token', 2: { 26: projected } } } });
    const { objects } = await read([
      ['pods/shop/a', pod({})],
      ['pods/shop/b', pod({ 2: 0 })],
    ]);
    expect(objects.map(({ object }) => object.spec.volumes[0].projected.defaultMode)).toEqual([420, 0]);
  });

  test('what the API server adds on reading is added', async () => {
    const { objects } = await read([
      ['jobs/shop/a', stored('batch/v1', 'Job', { 1: { 1: 'a' }, 2: { 6: { 1: labelled('web') } } })],
      ['persistentvolumeclaims/shop/a', stored('v1', 'PersistentVolumeClaim', { 1: { 1: 'a' }, 3: { 1: '' } })],
      ['persistentvolumeclaims/shop/b', stored('v1', 'PersistentVolumeClaim', { 1: { 1: 'b' }, 3: { 1: 'Bound' } })],
      ['statefulsets/shop/a', stored('apps/v1', 'StatefulSet', { 1: { 1: 'a' }, 2: { 4: { 1: { 1: 'data' } } } })],
    ]);
    expect(objects.map(({ object }) => object)).toMatchObject([
      { metadata: { labels: { app: 'web' } } },
      { status: { phase: 'Pending' } },
      { status: { phase: 'Bound' } },
      { spec: { volumeClaimTemplates: [{ apiVersion: 'v1', kind: 'PersistentVolumeClaim' }] } },
    ]);
  });

  test('a custom resource whose stored version is not served is given one that is', async () => {
    const versions = [
      { name: 'v1', served: false, storage: false },
      { name: 'v2', served: true, storage: true },
    ];
    const writes = [
      definition('widgets', 'example.com', { kind: 'Widget' }, {}, versions),
      custom('example.com', 'widgets', 'Widget', 'a'),
    ];
    expect((await read(writes)).objects[1].object.apiVersion).toBe('example.com/v2');
  });
});

describe('encrypted objects', () => {
  const [old, current] = [randomBytes(32), randomBytes(32)];
  const keys = (name: string, key: Buffer) =>
    bootstrap('pw', [{ aescbc: { keys: [{ name, secret: key.toString('base64') }] } }, { identity: {} }]);
  const writes: Write[] = [
    keys('old', old),
    ['secrets/shop/gone', aescbc('old', old, secret('gone'))],
    ['secrets/shop/gone'],
    keys('new', current),
    ['secrets/shop/a-sound', aescbc('new', current, secret('a-sound'))],
    ['secrets/shop/b-other-key', aescbc('new', randomBytes(32), secret('b'))],
    ['secrets/shop/c-kms', 'k8s:enc:kms:v2:vault:bytes'],
    ['secrets/shop/d-cut', secret('d').subarray(0, 20)],
    ['secrets/shop/e-future', stored('v9', 'Secret', {})],
    ['secrets/shop/f-plain', secret('f-plain')],
  ];
  const token = (password: string) => ({ password, caHash: '' });

  test.each([
    [[token('other'), token('pw')], ['a-sound', 'f-plain'], ['no-key']],
    [token('other'), ['f-plain'], ['wrong-token', 'wrong-token']],
    [undefined, ['f-plain'], ['no-token', 'no-token']],
  ])('with %j, what cannot be opened is named, and the rest go on', async (given, opened, reasons) => {
    const reading = await read(writes, { token: given });
    expect(namesIn(reading)).toEqual(opened);
    expect(reading.unopened.map(({ reason }) => reason)).toEqual([...reasons, 'provider', 'damaged', 'unknown-kind']);
  });

  test('one that was deleted before the keys were rotated is opened with the old key', async () => {
    const { objects } = await read(writes, { token: token('pw'), deleted: true });
    expect(objects.map(({ object }) => object.data)).toEqual([{ key: btoa('hidden') }]);
  });

  test('without the token, only a finished deletion is sure', async () => {
    const { unopened } = await read(writes, { deleted: true, wants: { names: ['gone', 'a-sound'] } });
    expect(unopened).toMatchObject([
      { name: 'a-sound', isDoubtful: true },
      { name: 'gone', isDoubtful: false },
    ]);
  });
});

describe('deleted objects', () => {
  const [gone, namespaceGone]: Write[] = [['configmaps/shop/a'], ['namespaces/shop']];
  const a = (value: string, metadata = {}) => configMap('a', value, metadata);
  const going = namespace('shop', TERMINATING);

  test.each<[string, Write[], string | undefined, object?]>([
    ['a live one', [a('1'), a('2')], undefined],
    ['a deleted one', [a('1'), a('2'), gone], '2', { isBeforeHistory: false }],
    ['one with finalizers', [a('1'), a('2', TERMINATING), a('3', TERMINATING), gone], '1'],
    ['a terminating one', [a('1'), a('2', TERMINATING)], '1', { isBeforeHistory: false }],
    ['one that was terminating all along', [a('1', TERMINATING), gone], '1', { isBeforeHistory: true }],
    ['one that was made again', [a('1'), gone, a('empty')], '1'],
    ['one that was deleted twice', [a('1'), gone, a('2'), gone], '2'],
    ['one in a terminating namespace', [namespace('shop'), a('1'), going, a('2')], '1'],
    ['one that changed while its namespace went', [a('1'), going, a('2'), gone, namespaceGone], '1'],
    ['one in a namespace that was made again', [going, namespaceGone, namespace('shop'), a('1')], undefined],
  ])('%s', async (_, writes, value, deletion = {}) => {
    const { objects, unopened } = await read(writes, { deleted: true, wants: { kinds: ['cm'] } });
    expect([objects, unopened]).toMatchObject([value ? [{ object: { data: { value } }, deletion }] : [], []]);
  });

  test('the resources of a terminating definition count, under its short name', async () => {
    const widgets = (metadata = {}) =>
      definition('widgets', 'example.com', { kind: 'Widget', shortNames: ['wg'] }, metadata);
    const writes = [
      widgets(),
      custom('example.com', 'widgets', 'Widget', 'a'),
      widgets({ deletionTimestamp: '2026-01-01T00:00:00Z' }),
    ];
    expect(namesIn(await read(writes, { deleted: true, wants: { kinds: ['wg'] } }))).toEqual(['a']);
  });

  test('a deletion with nothing left before it is named', async () => {
    expect((await read([gone], { deleted: true })).unopened).toMatchObject([{ name: 'a', reason: 'compacted' }]);
  });

  test('the history begins with the first renewal after the compaction, whatever namespace is asked for', async () => {
    const lease = (name: string, seconds: number): Write => [
      `leases/kube-node-lease/${name}`,
      stored('coordination.k8s.io/v1', 'Lease', { 1: { 1: name }, 2: { 4: { 1: seconds } } }),
    ];
    const path = snapshotOf([lease('dead', 1), a('1'), lease('b', 60), lease('a', 120), lease('b', 180)], 2);
    expect((await readObjects(path, { wants: { namespaces: ['shop'] } })).history).toEqual({
      ...{ fromRevision: 2, toRevision: 5 },
      ...{ since: '1970-01-01T00:01:00Z', until: '1970-01-01T00:03:00Z' },
    });
    expect((await read([a('1')])).history.since).toBeNull();
  });
});

describe('selecting', () => {
  const writes: Write[] = [
    namespace('shop'),
    configMap('web', '', labelled('web')),
    configMap('other', '', {}, 'billing'),
    node('v1.34.0'),
    ['ranges/serviceips', stored('v1', 'RangeAllocation', {})],
    ['services/specs/shop/front', stored('v1', 'Service', { 1: { 1: 'front', 3: 'shop' } })],
    definition('services', 'serving.example.com', { kind: 'Service', shortNames: ['ksvc'], categories: ['all'] }),
    custom('serving.example.com', 'services', 'Service', 'served'),
    definition('workloads', 'example.com', { kind: 'Workload' }),
    custom('example.com', 'workloads', 'Workload', 'queued'),
    definition('octopi', 'a.example.com', { kind: 'Octopus' }),
    definition('octopi', 'b.example.com', { kind: 'Octopus' }),
    custom('a.example.com', 'octopi', 'Octopus', 'otto'),
  ];

  test.each([
    [{ kinds: ['svc'] }, ['front']],
    [{ kinds: ['Service'] }, ['front']],
    [{ kinds: ['services.v1.'] }, ['front']],
    [{ kinds: ['ksvc'] }, ['served']],
    [{ kinds: ['service.serving'] }, ['served']],
    [{ kinds: ['Octopus.v1.a.example.com'] }, ['otto']],
    [{ kinds: ['workloads'] }, ['queued']],
    [{ kinds: ['all'] }, ['front', 'served']],
    [{ kinds: ['cm/web,no'] }, ['web', 'cp-1']],
    [{ names: ['other', 'svc/front', 'svc/web'] }, ['other', 'front']],
    [{ namespaces: ['shop'] }, ['otto', 'web', 'queued', 'shop', 'front', 'served']],
    [{ namespaces: ['billing'], kinds: ['cm', 'nodes'] }, ['other']],
    [{ namespaces: ['billing'], kinds: ['cm', 'node/cp-1'] }, ['other', 'cp-1']],
    [{ selector: 'app=web' }, ['web']],
  ])('%j', async (wants, names) => {
    const reading = await read(writes, { wants });
    expect([namesIn(reading), reading.unopened]).toEqual([names, []]);
  });

  test.each([
    [{ kinds: ['octopus'] }, /several kinds/],
    [{ kinds: ['deploy.example.com'] }, /not a built-in kind/],
    [{ kinds: ['secret/shop/database'] }, /does not name a kind/],
    [{ kinds: [''] }, /does not name a kind/],
    [{ names: ['secret/'] }, /does not name an object/],
    ...['a=b c', 'a in b', 'a,', '=b', '!a=b', 'a in (b c)'].map((selector) => [{ selector }, /not a label selector/]),
  ])('%j is refused', (wants, why) => expect(read(writes, { wants })).rejects.toThrow(why));

  test.each([
    ['app==web, tier', true],
    ['app=', false],
    ['empty=', true],
    ['app!=web', false],
    ['absent!=web,absent notin (a)', true],
    ['app in (db, web),!constructor', true],
    ['app notin (db,web)', false],
    ['tier>2,tier<4', true],
    ['app>2', false],
  ])('the selector %s is %s', (selector, expected) => {
    expect(parseSelector(selector)({ app: 'web', tier: '3', empty: '' })).toBe(expected);
  });
});

describe('writing', () => {
  const text = fc.oneof(
    fc.string({ unit: 'binary', maxLength: 4 }),
    fc
      .array(fc.constantFrom(...'\n\n\n \t-:#."\\\x85ae01_xo', 'no', 'null', '12345678901234567'), { maxLength: 6 })
      .map((parts) => parts.join('')),
  );
  const large = fc.bigInt({ min: 2n ** 53n, max: 2n ** 63n }).chain((one) => fc.constantFrom(one, -one));

  test('JSON keeps every integer and every string', () =>
    fc.assert(
      fc.property(
        fc.array(fc.oneof(text, large, fc.integer(), fc.double({ min: 0, max: 1, noNaN: true }))),
        (values) => {
          expect(parseExact(exactJson(values))).toEqual(values);
        },
      ),
    ));

  test('YAML gives the same to readers of 1.1 and 1.2, with no control character', () =>
    fc.assert(
      fc.property(text, text, large, (key, value, integer) => {
        const object = { map: { [key]: value }, list: [value, integer], last: value };
        const yaml = toYaml(object);
        for (const version of ['1.1', '1.2'] as const)
          expect(parse(yaml, { version, intAsBigInt: true })).toEqual(object);
        expect(yaml).not.toMatch(/[^\P{Cc}\n]/u);
      }),
    ));

  test('a volume is freed of the uid of its claim, and nothing is left for the garbage collector', () => {
    const metadata = {
      name: 'a',
      uid: '1',
      deletionTimestamp: 'now',
      ownerReferences: [{ uid: '2' }],
      finalizers: ['orphan', 'f', 'foregroundDeletion'],
    };
    const volume = {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata,
      spec: { claimRef: { name: 'data', uid: '3' } },
    };
    expect(forApply(volume)).toEqual({
      ...volume,
      metadata: { name: 'a', finalizers: ['f'] },
      spec: { claimRef: { name: 'data' } },
    });
    expect(forApply({ ...volume, metadata: { name: 'a', finalizers: ['orphan'] } }).metadata).toEqual({ name: 'a' });
    const slice = { apiVersion: 'discovery.k8s.io/v1', kind: 'EndpointSlice', metadata: {}, endpoints: null };
    expect(forApply(slice).endpoints).toEqual([]);
  });

  test("a token Secret does not name its old account's uid, and lacks the token that Kubernetes issues anew", () => {
    const named = { 'kubernetes.io/service-account.name': 'ci' };
    const metadata = { name: 'ci', annotations: { ...named, 'kubernetes.io/service-account.uid': '1' } };
    const secret = { apiVersion: 'v1', kind: 'Secret', metadata, data: { token: 'dA==', own: 'bw==' } };
    const type = 'kubernetes.io/service-account-token';
    expect(parse(toYaml(forApply({ ...secret, type })))).toEqual({
      ...{ apiVersion: 'v1', kind: 'Secret', type },
      ...{ metadata: { name: 'ci', annotations: named }, data: { own: 'bw==' } },
    });
    expect(forApply({ ...secret, type: 'Opaque' })).toMatchObject(secret);
  });
});

describe('snapshots get', () => {
  async function get(path: string, ...args: string[]) {
    vi.stubEnv('REQUORUM_HOME', folderWith());
    onTestFinished(() => void vi.unstubAllEnvs());
    const printed = { stdout: '', stderr: '' };
    const spies = ['stdout', 'stderr'].map((name) =>
      vi.spyOn(process[name], 'write').mockImplementation((chunk, done) => {
        printed[name] += chunk;
        done?.();
        return true;
      }),
    );
    const code = await main(['snapshots', 'get', path, ...args]).finally(() =>
      spies.forEach((spy) => spy.mockRestore()),
    );
    const json = args.includes('--json') ? JSON.parse(printed.stdout) : undefined;
    return { code, ...printed, json, codes: json?.findings.map((found) => found.code) };
  }
  const key = randomBytes(32);
  const writes: Write[] = [
    bootstrap('pw', [{ aescbc: { keys: [{ name: 'key', secret: key.toString('base64') }] } }]),
    configMap('web', 'yes', { 13: { 1: 'Widget', 3: 'owner', 4: 'uid', 5: 'example.com/v1' } }),
    namespace('shop'),
    ['secrets/shop/database', aescbc('key', key, secret('database'))],
    ['pods/other/new', stored('v1', 'Pod', { 1: { 1: 'new' }, 2: message({ 901: 1 }) })],
  ];

  test('stdout has only YAML, with the namespace first, and a Secret only where it is asked for', async () => {
    const token = `${folderWith({ token: 'pw\n' })}/token`;
    const kinds = ({ stdout }) => parseAllDocuments(stdout).map((document) => document.get('kind'));
    const hidden = await get(snapshotOf(writes), '-n', 'shop', '--token-file', token);
    expect([hidden.code, kinds(hidden)]).toEqual([0, ['Namespace', 'ConfigMap']]);
    expect(hidden.stderr).toMatch(/secrets-hidden[^]*Secret shop\/database[^]*owners-left-out/);
    const shown = await get(snapshotOf(writes), '-n', 'shop', '--token-file', token, '--reveal-secrets');
    expect([shown.code, kinds(shown)]).toEqual([0, ['Namespace', 'Secret', 'ConfigMap']]);
  });

  test.each([
    [['-n', 'shop'], 0, 2, ['secrets-hidden']],
    [['-n', 'shop', '--reveal-secrets'], 1, 2, ['objects-unopened']],
    [['pods'], 1, 1, ['fields-lost']],
    [['cm/web', 'cm/typo'], 1, 1, ['object-missing']],
    [['-n', 'typo'], 1, 0, ['object-missing']],
    [['deploy'], 0, 0, ['nothing-selected']],
    [['cm', '--deleted'], 0, 0, ['nothing-selected', 'snapshot-history']],
    [['deplyo'], 2, undefined, ['invalid-input']],
    [['-n', ''], 2, undefined, ['invalid-input']],
    [['-l', ''], 2, undefined, ['invalid-input']],
  ])('%j exits %i', async (args, code, count, codes) => {
    const result = await get(snapshotOf(writes), ...args, '--json');
    expect([result.code, result.json.objects?.length, result.codes]).toEqual([code, count, codes]);
  });

  test('a file that fails its checksum gives nothing to apply', async () => {
    const path = snapshotOf(writes);
    writeFileSync(path, readFileSync(path, 'latin1').replace('yes', 'yet'), 'latin1');
    expect(await get(path)).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('snapshot-corrupt') });
  });
});

describe('leading to restore-objects', () => {
  const keys = (...names: string[]) => names.map((name) => `/registry/${name}`);
  const many = (prefix: string) => Array.from({ length: 9 }, (_, n) => `${prefix}${n}`);

  test.each([
    [['pods/a/x', 'leases/a/x', 'replicasets/a/x', 'minions/cp-1'], []],
    [['namespaces/a', 'secrets/a/x', 'pods/b/x'], ['namespaces=a']],
    [
      ['namespaces/a', 'example.com/widgets/b/x', 'clusterroles/y'],
      ['namespaces=a', 'namespaces=b --set names=widgets.example.com/x,ClusterRole/y'],
    ],
    [['clusterroles/$(reboot)'], ["'names=ClusterRole/$(reboot)'"]],
    [['clusterroles/a,b'], ['kinds=ClusterRole']],
    [
      [...many('secrets/b/x'), 'namespaces/a', 'storageclasses/y'],
      ['namespaces=a,b', 'kinds=StorageClass'],
    ],
  ])('for %j', (removed, filters) => {
    expect(commandsToBringBack(keys(...removed), 'prod', 'cp-1:/s')).toEqual(
      filters.map((filter) => `requorum run restore-objects -c prod --set snapshot=cp-1:/s --set ${filter}`),
    );
  });

  test('a rollback names each namespace that it would lose, or lose objects in', () => {
    const added = keys(
      'secrets/new0/x',
      'pods/new0/x',
      ...many('namespaces/new'),
      ...many('configmaps/old').map((key) => `${key}/x`),
    );
    const text = describeLoss({ added, changed: [], removed: [] }).join('\n');
    expect(text).toContain('Lost: the whole namespace new0, with Secret x.');
    expect([...many('new'), ...many('old')].filter((name) => !text.includes(name))).toEqual([]);
  });
});
