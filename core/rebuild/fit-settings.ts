// Which of the old servers' settings one new server gets. What its owner has set there wins.
import { error, type Finding } from '../finding.js';
import type { Install } from '../host/install.js';
import { yamlText } from '../host/join.js';
import type { ReachedNode } from '../host/observation.js';
import { configEntries, Settings } from '../host/settings.js';
import { criticalSettings } from '../host/surveyed-server.js';
import { groupBy, splitList, splitPair, unique } from '../text.js';
import type { SourceFile } from '../yaml-source.js';
import { idOf, isList, itemOf, itemsIn, pairsInEnv, type Setting } from './node-settings.js';
import { describeSetting, isOfBucket, withWholeBucket, type LeftOut, type OldCluster } from './old-cluster.js';

const ownValues = ({ own: { settings, env, distro } }: Install, key: string) =>
  [
    ...settings.all(key),
    ...pairsInEnv(env, distro).flatMap(([one, value]) => (one === key && !settings.get(key) ? value : [])),
  ]
    .flatMap((value) => itemsIn(key, value))
    .filter(Boolean);

export const setsItself = (install: Install, { key, item }: Pick<Setting, 'key' | 'item'>) =>
  ownValues(install, key).some((value) => itemOf(key, value) === item);

/** What a server writes there itself, or gets from the snapshot. */
const RESTORED_FILE =
  /\/server\/(tls\/(etcd\/)?([\w-]*-ca|service(\.current)?|serving-kube-apiserver|(server-)?client[\w-]*)\.(crt|key)|cred\/(encryption-config\.json|[\w-]+\.kubeconfig))$/;
/** Without these files a server starts all the same. */
const OPTIONAL =
  /^(etcd-s3-endpoint-ca|etcd-snapshot-dir|private-registry|image-credential-provider-.*|agent-token-file)$/;
const READS_FILE =
  /^(audit-policy-file|pod-security-admission-config-file|cloud-provider-config|flannel(-cni)?-conf|resolv-conf|kubelet-path|vpn-auth-file|(container-runtime|image-service)-endpoint)$|-extra-mount$/;

/** The path that has to be on a server which has this setting. */
export function pathNamedBy({ key, item, values: [value = ''] }: Setting): string | undefined {
  if (key === 'docker') return value === 'true' ? '/var/run/docker.sock' : undefined;
  const isArgument = key.endsWith('-arg') && /(file|config|conf|config-dir|bin-dir)$/.test(item) && item !== 'log-file';
  if (!isArgument && !OPTIONAL.test(key) && !READS_FILE.test(key)) return undefined;
  const path = (isArgument ? splitPair(value)[1] : value).replace(/^unix:\/\//, '').replace(/:.*/s, '');
  // A mount's folder is made if it is missing.
  const isMadeThere = RESTORED_FILE.test(path) || (key.endsWith('-extra-mount') && !/\.\w+$/.test(path));
  return /^\/[^\n]*$/.test(path) && !isMadeThere ? path : undefined;
}

/** What `leaveOut` calls a setting: an argument by its own name, and all else by its key. */
export const nameToLeaveOut = ({ key, item }: Setting) => (key.endsWith('-arg') ? item : key);

/** `absent` are the paths that the server lacks, and `asked` the names in the input `leaveOut`. */
export function fitSettings(old: OldCluster, { node, install }: ReachedNode, absent: string[], asked: string[]) {
  const isAsked = (one: Setting) => asked.includes(one.key) || asked.includes(nameToLeaveOut(one));
  const hasBucket = ['etcd-s3-bucket', 'etcd-s3-config-secret'].some((key) => setsItself(install, { key, item: '' }));
  const isOwn = (one: Setting) => setsItself(install, one) || (hasBucket && isOfBucket(one));
  const lacking = (one: Setting) =>
    one.key === 'flannel-iface'
      ? one.values.find((device) => !install.interfaces.some((own) => own.device === device))
      : absent.find((path) => path === pathNamedBy(one));
  // The snapshot has the agent token itself.
  const wanted = old.settings.filter(({ key }) => key !== 'agent-token-file');

  const own = [...wanted, ...old.leftOut].filter(isOwn);
  const rest = wanted.filter((one) => !isOwn(one));
  const fitted = withWholeBucket(
    rest.filter((one) => !isAsked(one) && !lacking(one)),
    [
      ...rest.flatMap((one): LeftOut[] =>
        isAsked(one) ? [{ ...one, why: 'asked' }] : lacking(one) ? [{ ...one, why: 'lacking' }] : [],
      ),
      ...old.leftOut
        .filter((one) => !isOwn(one))
        .map((one): LeftOut => (isAsked(one) ? { ...one, why: 'asked' } : one)),
    ],
  );
  const refuse = (one: Setting, message: string, remedy: string) =>
    error(
      'setting-lacks',
      message,
      `${remedy} To do without it, add --set leaveOut=${unique([...asked, nameToLeaveOut(one)]).join()}.`,
      {
        node: node.name,
        evidence: [describeSetting(one)],
      },
    );
  const findings = fitted.leftOut.flatMap((one) => {
    if (one.why === 'lacking' && one.key === 'flannel-iface')
      return refuse(
        one,
        `it has no interface ${lacking(one)}, which the old servers used`,
        'Set "flannel-iface" there.',
      );
    if (one.why === 'lacking' && !OPTIONAL.test(one.key))
      return refuse(one, `it lacks ${lacking(one)}, which no snapshot has, and would not start`, 'Put it there.');
    return one.why === 'secret' && one.key === 'vpn-auth' && !setsItself(install, { key: 'vpn-auth-file', item: '' })
      ? refuse(one, 'the nodes reached each other through a VPN, whose key no snapshot has', 'Set "vpn-auth" there.')
      : [];
  });
  const isSame = ({ key, values }: Setting) => values.every((value) => ownValues(install, key).includes(value));
  const overruled = own
    .filter((one) => !('why' in one) && !isSame(one))
    .map((one): LeftOut => ({ ...one, why: 'own' }));
  return { settings: fitted.settings, leftOut: [...fitted.leftOut, ...overruled], findings };
}

const HEADER = `# Written by requorum: the settings of the servers that this one has replaced, from their snapshot.
# They override config.yaml. You may move them there, and then delete this file.
`;

/** A list is added to the user's own, by the `+` after its key. */
export const dropInText = (settings: Setting[]) =>
  HEADER +
  [...groupBy(settings, ({ key }) => key)]
    .map(([key, own]) => {
      const values = own.flatMap((one) => one.values).map(yamlText);
      return isList(key)
        ? `${key}+:\n${values.map((value) => `  - ${value}\n`).join('')}`
        : `${key}: ${values.join()}\n`;
    })
    .join('');

/** What a drop-in of ours holds, less what the server that is to get it sets itself. */
export const settingsToCopy = (dropIn: SourceFile, install?: Install): Setting[] =>
  configEntries(dropIn)
    .map(([name, values]) => [name.replace(/\+$/, ''), values] as const)
    .flatMap(([key, values]) => values.map((value) => ({ key, item: itemOf(key, value), values: [value] })))
    .filter((one) => !install || !setsItself(install, one));

/** The addresses of Services and pods, and the network that carries them, are part of the data. */
const IN_THE_DATA = ['cluster-cidr', 'service-cidr', 'cluster-dns', 'cluster-domain', 'flannel-backend', 'cni'];

/** `install` has the recovered settings already. */
export function conflictsWithData({ each }: OldCluster, { node, install }: ReachedNode): Finding[] {
  const valuesIn = (settings: Settings, cni: string[]): Partial<Record<string, string>> => ({
    ...criticalSettings({ ...install, settings }),
    cni: install.distro === 'rke2' ? cni.flatMap(splitList).join() || 'canal' : undefined,
  });
  const before = each.map((settings) => {
    const flags = settings.flatMap(({ key, values }) => values.map((value) => ({ key, value, words: [] })));
    const old = new Settings(flags, [], {}, '');
    return valuesIn(old, old.all('cni'));
  });
  const now = valuesIn(install.settings, ownValues(install, 'cni'));
  return IN_THE_DATA.flatMap((key) => {
    // With split roles, only the servers that had an API server needed it.
    const setters = before.filter((_, at) => each[at]?.some((one) => idOf(one) === `${key} `));
    const old = unique((setters.length ? setters : before).map((values) => values[key]));
    if (!old.length || (old.includes(now[key]) && (old.length === 1 || install.settings.get(key)))) return [];
    const message = `its ${key} would be ${now[key]}, but the snapshot's data was made with ${old.join(' or ')}`;
    const remedy = old.length > 1 ? `Set "${key}" there to the right one.` : `Set "${key}" there to ${old.join()}.`;
    return error('setting-conflicts', message, remedy, { node: node.name });
  });
}
