import { status } from '@grpc/grpc-js';
import {
  Client,
  Connection,
  isGrpcServiceError,
  type ConnectionOptions,
  type WorkflowService,
} from '@temporalio/client';
import type { NativeConnectionOptions } from '@temporalio/worker';
import type { ErrorCode } from '../core/finding-codes.js';
import { error, Fault, messageOf } from '../core/finding.js';
import { loginOf, portOf } from '../remote/proxy.js';
import { withPort, type TemporalSettings } from './temporal-settings.js';

const ANSWER_MS = 10_000;

const addressOf = (proxy: URL) => `${proxy.hostname}:${portOf(proxy)}`;

// The SDK's client would follow grpc-js's own proxy variables, even to loopback, and its worker would follow none.
// These give both the one choice that the settings have made.
function clientOptions({ connection, proxy }: TemporalSettings): ConnectionOptions {
  const channelArgs: ConnectionOptions['channelArgs'] = { 'grpc.enable_http_proxy': 0 };
  if (!proxy) return { ...connection, channelArgs };

  // What grpc-js's `mapProxyName` sets when it has chosen a proxy itself.
  const [target, login] = [withPort(connection.address), loginOf(proxy)];
  channelArgs['grpc.http_connect_target'] = `dns:${target}`;
  channelArgs['grpc.default_authority'] = target;
  if (login) channelArgs['grpc.http_connect_creds'] = `${login.username}:${login.password}`;
  return { ...connection, address: addressOf(proxy), channelArgs };
}

export const workerOptions = ({ connection, proxy }: TemporalSettings): NativeConnectionOptions => ({
  ...connection,
  proxy: proxy && { type: 'http-connect', targetHost: addressOf(proxy), basicAuth: loginOf(proxy) },
});

/**
 * Asks over a new connection, since one that has failed backs off. There are no retries: with them the SDK waits out
 * the deadline, and then no longer says why.
 */
export function probe(settings: TemporalSettings, ms: number, ask: (service: WorkflowService) => Promise<unknown>) {
  const connection = Connection.lazy({ ...clientOptions(settings), interceptors: [] });
  return connection
    .withDeadline(Date.now() + ms, () => ask(connection.workflowService))
    .finally(() => connection.close());
}

/** A client of a Temporal that has just answered for the namespace. Otherwise a Fault says which setting to look at. */
export async function connect(settings: TemporalSettings): Promise<Client> {
  const { namespace } = settings;
  await probe(settings, ANSWER_MS, (service) => service.describeNamespace({ namespace })).catch((thrown: unknown) => {
    throw explain(settings, thrown);
  });
  return new Client({ connection: Connection.lazy(clientOptions(settings)), namespace });
}

function explain({ connection: { address, apiKey, tls }, namespace, proxy }: TemporalSettings, thrown: unknown): Fault {
  const { code, details } = isGrpcServiceError(thrown) ? thrown : { code: undefined, details: messageOf(thrown) };
  const said = (apiKey ? details.replaceAll(apiKey, '[secret]') : details)
    .replace(/\s+/g, ' ')
    .replace(/^No connection established\. Last error: (Error: )?|\.? Resolution note: *$/g, '');
  const fault = (name: ErrorCode, message: string, remedy: string) =>
    new Fault(error(name, message, remedy, { evidence: said ? [said] : [] }), name === 'no-temporal');

  if (code === status.NOT_FOUND)
    return fault(
      'temporal-namespace',
      `Temporal at ${address} has no namespace "${namespace}"`,
      'Set TEMPORAL_NAMESPACE to one that it has.',
    );
  if (code === status.UNAUTHENTICATED || code === status.PERMISSION_DENIED)
    return fault(
      'temporal-denied',
      `Temporal at ${address} refused ${apiKey ? 'the API key' : 'a caller with no API key'}`,
      `Set TEMPORAL_API_KEY to a key that may use the namespace "${namespace}" (TEMPORAL_NAMESPACE).`,
    );
  if (tls && /unable to (verify|get)|self.signed|certificate has expired|altnames|signature failure/i.test(said))
    return fault(
      'temporal-untrusted',
      `the certificate of Temporal at ${address} is not trusted`,
      'Set TEMPORAL_TLS_SERVER_CA_CERT_PATH to its CA, and TEMPORAL_TLS_SERVER_NAME if it is for another name.',
    );
  // grpc-js gives no reason for a proxy's refusal, so that cannot be told from a server that hangs up.
  if (proxy)
    return fault(
      'no-temporal',
      `cannot reach Temporal at ${address} through the proxy ${proxy.host}`,
      "Check HTTPS_PROXY and that it allows this address, or add Temporal's host to NO_PROXY. Then check TEMPORAL_ADDRESS and the TLS settings.",
    );
  if (/ECONNREFUSED|ENOTFOUND|E(HOST|NET)UNREACH|ETIMEDOUT|Name resolution|Deadline exceeded/i.test(said))
    return fault(
      'no-temporal',
      `cannot reach Temporal at ${address}`,
      'Check that it is up, and check TEMPORAL_ADDRESS. Without that variable, the embedded Temporal is used.',
    );
  // A server that dislikes the client's certificate, or the lack of TLS, may simply hang up.
  return fault(
    'no-temporal',
    `Temporal at ${address} closed the connection`,
    tls
      ? 'Set TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH to a certificate that it accepts, or TEMPORAL_TLS=false if it has no TLS.'
      : 'If it needs TLS, set TEMPORAL_TLS=true. Otherwise check that it is up.',
  );
}
