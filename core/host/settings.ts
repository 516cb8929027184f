import { isAlias, isMap, isScalar, isSeq, LineCounter, parseDocument, type Document } from 'yaml';
import { Fault } from '../finding.js';
import type { SourceFile } from '../yaml-source.js';
import { passwordsIn } from './external-datastore.js';
import { SECRET_KEYS, SHORT, type Flag } from './flags.js';

/** The variable that a setting falls back on; `*` stands for RKE2 or K3S. */
const VARIABLES: Record<string, string> = {
  server: '*_URL',
  token: '*_TOKEN',
  'token-file': '*_TOKEN_FILE',
  'agent-token': '*_AGENT_TOKEN',
  'agent-token-file': '*_AGENT_TOKEN_FILE',
  'data-dir': '*_DATA_DIR',
  'node-name': '*_NODE_NAME',
  'datastore-endpoint': '*_DATASTORE_ENDPOINT',
  'write-kubeconfig': '*_KUBECONFIG_OUTPUT',
  'vpn-auth': '*_VPN_AUTH',
  profile: '*_CIS_PROFILE',
  'enable-servicelb': '*_ENABLE_SERVICELB',
  'etcd-image': '*_ETCD_IMAGE',
  'runtime-image': '*_RUNTIME_IMAGE',
  'system-default-registry': '*_SYSTEM_DEFAULT_REGISTRY',
  'etcd-s3-access-key': 'AWS_ACCESS_KEY_ID',
  'etcd-s3-secret-key': 'AWS_SECRET_ACCESS_KEY',
  'etcd-s3-session-token': 'AWS_SESSION_TOKEN',
};

export const variableFor = (key: string, envPrefix: string) => VARIABLES[key]?.replace('*', envPrefix);

interface Entry {
  values: string[];
  source: string;
}

/**
 * A service's effective configuration: arguments beat files, which beat the environment. Holds secrets.
 * See Parse and readConfigFile in https://github.com/k3s-io/k3s/blob/main/pkg/configfilearg/parser.go
 */
export class Settings {
  private readonly files = new Map<string, Entry>();

  constructor(
    readonly flags: Flag[],
    files: SourceFile[],
    private readonly env: Record<string, string>,
    private readonly envPrefix: string,
  ) {
    for (const file of files) {
      for (const [name, values] of configEntries(file)) {
        const bare = name.replace(/\+$/, '');
        const key = SHORT[bare] ?? bare;
        const before = name.endsWith('+') ? (this.files.get(key)?.values ?? []) : [];
        this.files.set(key, { values: [...before, ...values], source: file.path });
      }
    }
  }

  /** An empty value counts as unset, which is how one layer cancels another. */
  get(key: string): string | undefined {
    return this.entries(key).at(-1)?.values.at(-1) || undefined;
  }

  /** A repeatable setting, which accumulates over files and arguments. */
  all(key: string): string[] {
    return this.entries(key).flatMap(({ values }) => values);
  }

  /** The same, split at commas. */
  list(key: string): string[] {
    return this.all(key).flatMap((value) => value.split(',').map((v) => v.trim()));
  }

  enabled(key: string): boolean {
    return /^(1|t|true|y|yes|on)$/i.test(this.get(key) ?? '');
  }

  sourceOf(key: string): string | undefined {
    return this.entries(key).at(-1)?.source;
  }

  /** Whether an argument hides another value in the files. */
  hidesFile(key: string): boolean {
    const inFiles = this.files.get(key);
    return !!inFiles && inFiles.values.at(-1) !== this.entries(key).at(-1)?.values.at(-1);
  }

  /** Every secret value, those that are overridden too. */
  secrets(): string[] {
    return [...SECRET_KEYS.flatMap((key) => this.all(key)), ...this.all('datastore-endpoint').flatMap(passwordsIn)];
  }

  /** Every setting but the secret ones, to tell whether the configuration has changed. */
  outline(): [string, string[]][] {
    const keys = new Set([...Object.keys(VARIABLES), ...this.files.keys(), ...this.flags.map(({ key }) => key)]);
    return [...keys]
      .filter((key) => !SECRET_KEYS.includes(key))
      .sort()
      .map((key) => [key, this.list(key)]);
  }

  private entries(key: string): Entry[] {
    const variable = variableFor(key, this.envPrefix) ?? '';
    const fromEnv = this.env[variable];
    const fromFiles = this.files.get(key);
    return [
      ...(fromEnv ? [{ values: [fromEnv], source: `the service's ${variable}` }] : []),
      ...(fromFiles ? [fromFiles] : []),
      ...this.flags.filter((flag) => flag.key === key).map(({ value }) => ({ values: [value], source: 'the unit' })),
    ];
  }
}

/** Scalars are read as text, so that a token of digits keeps its form. A repeated key is allowed: the last wins. */
export function configEntries({ path, text }: SourceFile): [string, string[]][] {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { schema: 'failsafe', uniqueKeys: false, prettyErrors: false, lineCounter });
  const broken = document.errors.find(({ code }) => code !== 'MULTIPLE_DOCS');
  const root = document.contents;
  if (broken || (root && !isMap(root) && texts(root, document).join(''))) {
    const line = lineCounter.linePos(broken?.pos[0] ?? 0).line;
    throw Fault.of(
      'config-unreadable',
      `${path}:${line} is not a valid YAML mapping`,
      'Correct it; the service cannot read it either.',
    );
  }
  return isMap(root) ? root.items.map(({ key, value }) => [texts(key, document).join(), texts(value, document)]) : [];
}

function texts(node: unknown, document: Document): string[] {
  const resolve = (one: unknown) => (isAlias(one) ? one.resolve(document) : one);
  const target = resolve(node);
  if (isSeq(target)) return target.items.map(resolve).flatMap((item) => (isSeq(item) ? [] : texts(item, document)));
  if (!isScalar(target)) return [''];
  const text = String(target.value);
  return [target.type === 'PLAIN' && /^(~|null|Null|NULL)$/.test(text) ? '' : text];
}
