import { posix } from 'node:path';
import type { ClusterNode } from '../cluster/cluster-file.js';
import { error, type Finding } from '../finding.js';
import { escapeControls } from '../text.js';
import { hasDatabase } from './datastore.js';
import { DISTROS } from './distro.js';
import { hiddenSecrets, type Install, type JoinSettings } from './install.js';
import { dropInDir, isOverride } from './layout.js';
import { formatEndpoint, parseEndpoint } from '../cluster/network.js';
import { formatToken, type Token } from '../cluster/token.js';
import { expandVariables, formatCommand } from './unit-file.js';

/** What a server's configuration must say. The seed needs only the token; an empty `server` asks for none. */
export interface JoinTarget {
  server?: string;
  token: Token;
  /** Whether its stored token is about to go, so that only a setting will do. */
  losesStoredToken?: boolean;
}

export const joinUrl = (seed: Install) => `https://${formatEndpoint(seed.joinEndpoint)}`;

/** A token without a CA hash trusts any CA; one with a hash must name the right one. */
const opens = (has: Token | undefined, wanted: Token) =>
  has?.password === wanted.password && (!has.caHash || !wanted.caHash || has.caHash === wanted.caHash);

export function meetsTarget({ server, token, hidesSecret, garbled }: JoinSettings, target: JoinTarget): boolean {
  if (garbled) return false;
  // A reset gets its secrets as environment variables, so another value in the files would override them.
  if (!target.server && hidesSecret) return false;
  if (target.server === '' && server) return false;
  // A server with a database and no configured token uses the one that it stored:
  // https://github.com/k3s-io/k3s/blob/main/pkg/cluster/storage.go
  if (!target.server) return (!token && !target.losesStoredToken) || opens(token, target.token);
  return server === target.server && opens(token, target.token);
}

const HEADER = '# Written by requorum, so that this node joins the restored cluster.\n';

/** The drop-ins that give a service this target during an operation, whatever its own files and arguments say. */
export function overrideFiles(node: ClusterNode, install: Install, target: JoinTarget) {
  const { settings } = install.own;
  const values: Record<string, string> = {};
  if (target.server !== undefined) values.server = target.server;
  values.token = formatToken(target.token);
  if (settings.sourceOf('token-file')) values['token-file'] = '';
  const secrets = Object.fromEntries(
    (target.server ? [] : hiddenSecrets(settings)).map((key) => [key, settings.get(key) ?? '']),
  );
  return [
    ...configDropIn(install, { ...values, ...secrets }),
    ...unitDropIn(node, install, commandWithout(install, Object.keys(values))),
  ];
}

/** The drop-ins that give an agent another join address. Its token stays its own. */
export const agentOverride = (node: ClusterNode, install: Install, server: string) => [
  ...configDropIn(install, { server }),
  ...unitDropIn(node, install, commandWithout(install, ['server'])),
];

function configDropIn({ configFile, configDropIns }: Install, values: Record<string, string>) {
  const lines = Object.entries(values).map(([key, value]) => `${key}: ${yamlText(value)}\n`);
  const path = sortingLast(`${configFile}.d`, configDropIns, 'yaml');
  return lines.length ? [{ path, text: HEADER + lines.join('') }] : [];
}

function unitDropIn(node: ClusterNode, { unit, unitDropIns }: Install, lines: string[]) {
  const path = sortingLast(dropInDir(node, unit), unitDropIns, 'conf');
  return lines.length ? [{ path, text: `${HEADER}[Service]\n${lines.join('\n')}\n` }] : [];
}

/** Arguments beat every file, so conflicting ones have to leave the command line. Empty if there are none. */
function commandWithout({ own }: Install, keys: string[]): string[] {
  const { binary, globalArgs, role, settings, ignoredArgs } = own;
  const harmless = settings.flags.filter(({ key }) => !keys.includes(key));
  if (harmless.length === settings.flags.length) return [];
  // K3s's launcher reads the words that the server ignores too, to find where it unpacks its programs.
  const flags = harmless.flatMap(({ words }) => words);
  const words = [binary, ...globalArgs, role, ...flags, ...ignoredArgs];
  // A variable is written unexpanded, since any account can read a unit's command and the value may be a secret.
  const asWritten = (word: string) => {
    // In a shell's script, a variable may be a word, or a flag's value.
    const inScript = Object.keys(own.env)
      .filter((name) => own.execStart.some((one) => /\s/.test(one) && one.includes(name)))
      .flatMap((name) => [`\${${name}}`, word.replace(/=.*/s, () => `=\${${name}}`)]);
    const raw = [...own.execStart, ...inScript].find(
      (one) => one.includes('${') && expandVariables([one], own.env)[0] === word,
    );
    return raw ? formatCommand([raw]).replaceAll('$$', '$') : formatCommand([word]);
  };
  return ['ExecStart=', `ExecStart=${words.map(asWritten).join(' ')}`];
}

export const yamlText = (text: string) => escapeControls(JSON.stringify(text));

/** `siblings` are in the order in which they are read. */
function sortingLast(folder: string, siblings: string[], extension: string): string {
  const name = `zz-requorum-join.${extension}`;
  const last = posix.basename(siblings.at(-1) ?? '');
  if (isOverride(last)) return `${folder}/${last}`;
  return `${folder}/${last < name ? name : `${last}-${name}`}`;
}

export const overridesOf = ({ configDropIns, unitDropIns }: Install) =>
  [...configDropIns, ...unitDropIns].filter(isOverride);

interface ClusterAfterJoin {
  token: Token;
  /** A server that it can join. Undefined for a seed that has never had one. */
  server: string | undefined;
  /** The names and addresses of servers that the operator has named as fenced, or that have left. */
  gone: string[];
}

/**
 * What has to stay of the override once the server is in the cluster, and why. It holds no secret. What the user has
 * not set goes into variables, which every later setting beats; only a value that would stop the next start is hidden.
 */
export function lastingOverride(node: ClusterNode, install: Install, { token, server, gone }: ClusterAfterJoin) {
  const { own, ownJoin, distro } = install;
  const { envPrefix } = DISTROS[distro];
  const [reasons, variables, values] = [[] as string[], [] as string[], {} as Record<string, string>];

  const wrongToken = whyTokenIsWrong(ownJoin, token);
  // With a database a server uses the token that it stored. Without etcd it joins at every start.
  if (wrongToken ?? (own.settings.enabled('disable-etcd') && !ownJoin.token)) {
    reasons.push(wrongToken ?? 'its own configuration has no token to join with');
    // `token-file` overrides `token`, even where that is an argument:
    // https://github.com/k3s-io/k3s/blob/main/pkg/cli/server/server.go
    values['token-file'] = storedToken(install);
  }
  if (!server) return { reasons, files: filesFor(node, install, values, variables) };

  const deadEnd = whyAddressIsWrong(install, ownJoin.server, gone);
  // Only a server that has both etcd and an API server starts without the one that it joins.
  const needsAnother = ['disable-etcd', 'disable-apiserver'].some((key) => own.settings.enabled(key));
  if (deadEnd && !ownJoin.server) {
    reasons.push(deadEnd);
    variables.push(`${envPrefix}_URL=${server}`);
  } else if (deadEnd && needsAnother) {
    reasons.push(deadEnd);
    values.server = server;
  }
  // With no database and no token RKE2 refuses to start. K3s refuses only with cluster-init, and otherwise uses SQLite:
  // https://github.com/k3s-io/k3s/blob/main/pkg/cluster/managed.go
  if (distro === 'k3s' && !ownJoin.token && !values['token-file'] && !own.settings.enabled('cluster-init')) {
    reasons.push('its own configuration has no token, so with an empty database it would start on SQLite');
    variables.push('K3S_CLUSTER_INIT=true');
  }
  return { reasons, files: filesFor(node, install, values, variables) };
}

function filesFor(node: ClusterNode, install: Install, given: Record<string, string>, variables: string[]) {
  const hasFlag = (keys: string[]) => install.own.settings.flags.some(({ key }) => keys.includes(key));
  // A copy of the command must not take the token along.
  const movesToken = hasFlag(Object.keys(given)) && hasFlag(['token']);
  const values = movesToken ? { ...given, 'token-file': storedToken(install) } : given;
  return [
    ...configDropIn(install, values),
    ...unitDropIn(node, install, [
      ...variables.map((pair) => `Environment=${formatCommand([pair])}`),
      ...commandWithout(install, [...Object.keys(values), ...(movesToken ? ['token'] : [])]),
    ]),
  ];
}

const storedToken = ({ dataDir }: Install) => `${dataDir}/server/token`;

function whyTokenIsWrong({ token: own, garbled }: JoinSettings, token: Token): string | undefined {
  if (own && garbled)
    return `${own.location} begins with a byte-order mark, which the service takes for a part of the token`;
  return own && !opens(own, token) ? `the token in ${own.location} does not fit the restored cluster` : undefined;
}

/** A service reads its token only as it starts, so a wrong one shows at the next reboot. */
export function tokenStopsStart(node: string, { join, storedToken: stored, unit, database }: Install): Finding[] {
  if (!hasDatabase({ database }) || !stored || !join.token || join.token.password === stored.password) return [];
  const message = `the token in ${join.token.location} is not its cluster's, so ${unit} fails at every start`;
  const remedy = `Put the token from ${stored.location} there. Its data is sound, and needs no restore.`;
  return [error('token-mismatch', message, remedy, { node })];
}

/** What the server's own configuration would do wrong, if requorum's override were deleted. */
export function whyOverrideIsNeeded(install: Install, gone: string[]): string | undefined {
  const { ownJoin, storedToken: stored } = install;
  return (stored && whyTokenIsWrong(ownJoin, stored)) ?? whyItCannotJoin(install, ownJoin, gone);
}

/** Why these settings would not lead a server with no database back into its cluster, if they would not. */
export const whyItCannotJoin = (install: Install, { server, token }: JoinSettings, gone: string[]) =>
  whyAddressIsWrong(install, server, gone) ?? (token ? undefined : 'its own configuration has no token to join with');

export function whyAddressIsWrong(install: Install, server: string | undefined, gone: string[]): string | undefined {
  const target = parseEndpoint(server ?? '')?.host;
  if (!target)
    return 'its own configuration has no join address, so with an empty database it would start a second cluster';
  // A short name stands for the full one too.
  const isTarget = (name: string) => [target, target.replace(/\..*[a-z].*/, '')].includes(name.toLowerCase());
  if ([install.address, install.nodeName, 'localhost', '127.0.0.1', '::1'].some(isTarget))
    return 'its own join address points at itself';
  return gone.some(isTarget) ? `its own join address points at ${target}, which is fenced or has left` : undefined;
}
