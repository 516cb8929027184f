import { createPrivateKey, X509Certificate } from 'node:crypto';
import type { TLSConfig } from '@temporalio/client';
import { loadClientConfigProfile, toClientOptions } from '@temporalio/envconfig';
import type { NativeConnectionOptions } from '@temporalio/worker';
import { systemReason, UsageFault } from '../core/finding.js';
import { proxyFor } from '../remote/proxy.js';

export interface TemporalSettings {
  namespace: string;
  connection: { address: string } & Pick<NativeConnectionOptions, 'apiKey' | 'tls' | 'metadata'>;
  /** The HTTP proxy through which commands and workers reach it. */
  proxy?: URL | undefined;
  /** The web UI's address, where it is known. */
  ui?: string | undefined;
  /** What opens the embedded UI, after a link's path. It is a secret. */
  uiQuery?: string;
}

export const linkTo = ({ ui, uiQuery = '', namespace }: TemporalSettings, id: string) =>
  ui && `${ui}/namespaces/${namespace}/workflows/${encodeURIComponent(id)}${uiQuery}`;

const META = 'TEMPORAL_GRPC_META_';

const invalid = (message: string, remedy: string) => UsageFault.of('temporal-settings', message, remedy);

/** The shared Temporal that the standard variables name, if they name one. */
export function sharedTemporal(env = process.env): TemporalSettings | undefined {
  const address = env.TEMPORAL_ADDRESS;
  if (!address) {
    // Whoever sets these means a shared Temporal, and would not find their run on the embedded one.
    const profile = ['TEMPORAL_PROFILE', 'TEMPORAL_CONFIG_FILE'].find((name) => env[name]);
    if (!profile) return undefined;
    throw invalid(
      `${profile} is set, but requorum does not read Temporal's configuration file`,
      `Set TEMPORAL_ADDRESS and the other TEMPORAL_* variables, or unset ${profile} to use the embedded Temporal.`,
    );
  }
  if (/[\s/@]/.test(address) || !URL.canParse(`https://${address}`))
    throw invalid('TEMPORAL_ADDRESS is not HOST:PORT', 'Write it with no scheme, as in temporal.example.com:7233.');

  const { namespace = 'default', apiKey, tls, grpcMeta: metadata = {} } = load(env);
  if (apiKey && metadata.authorization)
    throw invalid(`both TEMPORAL_API_KEY and ${META}AUTHORIZATION are set`, 'Unset one of them.');
  if (typeof tls === 'object') checkCertificates(tls, env);
  return {
    namespace,
    connection: { address, apiKey, tls, metadata },
    proxy: proxyTo(address, env),
    ui: env.REQUORUM_UI_URL?.replace(/\/+$/, '') || undefined,
  };
}

export const withPort = (address: string) => (/:\d+$/.test(address) ? address : `${address}:7233`);

/** As for Temporal's CLI, HTTPS_PROXY counts with or without TLS. */
function proxyTo(address: string, env: NodeJS.ProcessEnv): URL | undefined {
  const proxy = proxyFor(new URL(`https://${withPort(address)}`), env);
  if (proxy?.protocol !== 'https:') return proxy;
  throw invalid(
    "HTTPS_PROXY begins with https://, and Temporal's SDK cannot use TLS to a proxy",
    "Give the proxy's http:// address, or add Temporal's host to NO_PROXY.",
  );
}

function load(env: NodeJS.ProcessEnv) {
  const variables = tlsVariables(env);
  for (const [name, value] of Object.entries(env)) {
    if (!value) continue;
    if (name === 'TEMPORAL_NAMESPACE') variables[name] = value;
    if (name === 'TEMPORAL_API_KEY') variables[name] = headerValue(name, value);
    // envconfig turns only the first underscores of a header's name into dashes.
    if (name.startsWith(META))
      variables[META + name.slice(META.length).replaceAll('_', '-')] = headerValue(name, value);
  }
  const profile = loadClientConfigProfile({ disableFile: true, overrideEnvVars: variables });
  try {
    return { ...profile, tls: toClientOptions(profile).connectionOptions.tls ?? false };
  } catch (thrown) {
    // The error for a folder has no path.
    const { path = 'a certificate or key' } = thrown as NodeJS.ErrnoException;
    const variable = Object.keys(env).find((name) => name.startsWith('TEMPORAL_TLS_') && env[name] === path);
    const remedy = `Set ${variable ?? 'each TEMPORAL_TLS_*_PATH'} to a file that you can read.`;
    throw invalid(`cannot read ${path}: ${systemReason(thrown)}`, remedy);
  }
}

/** gRPC's own complaint would quote the value, which is a secret. */
function headerValue(name: string, value: string): string {
  if (/^[ -~]*$/.test(value.trim())) return value.trim();
  throw invalid(`${name} holds a line break or a character outside ASCII`, 'Set it again, as one line.');
}

/** Temporal's CLI still reads these, and its older guides teach them. envconfig does not. */
const OLDER_NAMES = { CLIENT_CERT: 'CERT', CLIENT_KEY: 'KEY', SERVER_CA_CERT: 'CA' };
type PemName = keyof typeof OLDER_NAMES;

function pemVariables(env: NodeJS.ProcessEnv, name: PemName) {
  const standard = [`TEMPORAL_TLS_${name}_PATH`, `TEMPORAL_TLS_${name}_DATA`] as const;
  const older = [`TEMPORAL_TLS_${OLDER_NAMES[name]}`, `TEMPORAL_TLS_${OLDER_NAMES[name]}_DATA`] as const;
  return standard.some((variable) => env[variable]) ? standard : older;
}

function tlsVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  const wanted = env.TEMPORAL_TLS?.toLowerCase();
  if (wanted === 'false' || wanted === '0') return { TEMPORAL_TLS: wanted };
  // envconfig takes any other word for "false", and would then send a key in the clear.
  if (wanted && wanted !== 'true' && wanted !== '1')
    throw invalid(`TEMPORAL_TLS is "${env.TEMPORAL_TLS}"`, 'Set it to true or false.');

  const variables: Record<string, string> = wanted ? { TEMPORAL_TLS: wanted } : {};
  if (env.TEMPORAL_TLS_SERVER_NAME) variables.TEMPORAL_TLS_SERVER_NAME = env.TEMPORAL_TLS_SERVER_NAME;
  for (const name of Object.keys(OLDER_NAMES) as PemName[]) {
    const [byPath, byData] = pemVariables(env, name);
    const [path, data] = [env[byPath], env[byData]];
    if (path && data) throw invalid(`both ${byPath} and ${byData} are set`, 'Unset one of them.');
    if (path?.includes('-----BEGIN')) throw invalid(`${byPath} holds PEM text, not a path`, `Set ${byData} instead.`);
    if (path) variables[`TEMPORAL_TLS_${name}_PATH`] = path;
    if (data) variables[`TEMPORAL_TLS_${name}_DATA`] = data;
  }
  return variables;
}

/** envconfig drops half a pair in silence, and a bad file would show only as a failed handshake. */
function checkCertificates({ clientCertPair, serverRootCACertificate }: TLSConfig, env: NodeJS.ProcessEnv): void {
  const [crt, key, ca] = (['CLIENT_CERT', 'CLIENT_KEY', 'SERVER_CA_CERT'] as const).map((name) =>
    pemVariables(env, name).find((variable) => env[variable]),
  );
  const certificate = (variable: string | undefined, bytes: Uint8Array) =>
    parsePem(bytes, (pem) => new X509Certificate(pem), `${variable} does not give a PEM certificate`);
  if (serverRootCACertificate) certificate(ca, serverRootCACertificate);
  if (!crt && !key) return;
  if (!clientCertPair)
    throw invalid(
      `${crt ?? key} is set without its ${crt ? 'key' : 'certificate'}`,
      `Set TEMPORAL_TLS_CLIENT_${crt ? 'KEY' : 'CERT'}_PATH too.`,
    );
  const notKey = `${key} does not give a PEM private key without a passphrase`;
  if (!certificate(crt, clientCertPair.crt).checkPrivateKey(parsePem(clientCertPair.key, createPrivateKey, notKey)))
    throw invalid(`${key} is not the key of ${crt}`, 'Give a certificate and its own key.');
}

function parsePem<T>(bytes: Uint8Array, parse: (pem: string) => T, message: string): T {
  try {
    return parse(new TextDecoder().decode(bytes));
  } catch (cause) {
    throw Object.assign(invalid(message, 'Give one that begins with "-----BEGIN".'), { cause });
  }
}
