import { expect, test } from 'vitest';
import { findingsOf, UsageFault } from '../../core/finding.js';
import { issue } from '../../lab/stand-in/x509.js';
import { sharedTemporal } from '../../worker/temporal-settings.js';
import { folderWith } from './support/files.js';

const ca = issue({ name: 'ca' });
const [mine, other] = [issue({ name: 'alice' }, ca), issue({ name: 'bob' }, ca)];
const folder = () => folderWith({ 'ca.crt': ca.cert, 'my.crt': mine.cert, 'my.key': mine.key });
const address = 'temporal.test:7233';
const bytes = (text: string) => new TextEncoder().encode(text);
const settings = (env: Record<string, string> = {}) => sharedTemporal({ TEMPORAL_ADDRESS: address, ...env })!;

test('only TEMPORAL_ADDRESS chooses a shared Temporal', () => {
  expect(sharedTemporal({ TEMPORAL_ADDRESS: '', TEMPORAL_NAMESPACE: 'ops', TEMPORAL_API_KEY: 'key' })).toBeUndefined();
  expect(settings()).toEqual({ namespace: 'default', connection: { address, tls: false, metadata: {} } });
  expect(settings({ TEMPORAL_NAMESPACE: 'ops', REQUORUM_UI_URL: 'https://ui.test/temporal/' })).toMatchObject({
    namespace: 'ops',
    ui: 'https://ui.test/temporal',
  });
});

test.each([
  [{ TEMPORAL_TLS: 'true' }, true],
  [{ TEMPORAL_TLS: '1' }, true],
  [{ TEMPORAL_API_KEY: 'key' }, true],
  [{ TEMPORAL_TLS_SERVER_NAME: 'other.test' }, true],
  [{ TEMPORAL_API_KEY: 'key', TEMPORAL_TLS: '' }, true],
  [{ TEMPORAL_API_KEY: '' }, false],
  [{ TEMPORAL_API_KEY: 'key', TEMPORAL_TLS: 'False' }, false],
  [{ TEMPORAL_TLS_CLIENT_CERT_PATH: 'never-read.crt', TEMPORAL_TLS: '0' }, false],
])('with %j, TLS is %s', (env, isOn) => {
  expect(settings(env).connection.tls !== false).toBe(isOn);
});

test('certificates come from files or from the variables themselves', () => {
  const at = folder();
  const byPath = settings({
    TEMPORAL_TLS_CLIENT_CERT_PATH: `${at}/my.crt`,
    TEMPORAL_TLS_CLIENT_KEY_PATH: `${at}/my.key`,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: `${at}/ca.crt`,
  });
  const byData = settings({
    TEMPORAL_TLS_CLIENT_CERT_DATA: mine.cert,
    TEMPORAL_TLS_CLIENT_KEY_DATA: mine.key,
    TEMPORAL_TLS_SERVER_CA_CERT_DATA: ca.cert,
  });
  expect(byPath.connection.tls).toEqual({
    clientCertPair: { crt: bytes(mine.cert), key: bytes(mine.key) },
    serverRootCACertificate: bytes(ca.cert),
  });
  expect(byData).toEqual(byPath);
});

test("the Temporal CLI's older names for them count too, where the standard ones are not set", () => {
  const at = folder();
  const tls = {
    clientCertPair: { crt: bytes(mine.cert), key: bytes(mine.key) },
    serverRootCACertificate: bytes(ca.cert),
  };
  const paths = {
    TEMPORAL_TLS_CERT: `${at}/my.crt`,
    TEMPORAL_TLS_KEY: `${at}/my.key`,
    TEMPORAL_TLS_CA: `${at}/ca.crt`,
  };
  const data = { TEMPORAL_TLS_CERT_DATA: mine.cert, TEMPORAL_TLS_KEY_DATA: mine.key, TEMPORAL_TLS_CA_DATA: ca.cert };
  const both = { ...paths, TEMPORAL_TLS_CA: 'never-read.crt', TEMPORAL_TLS_SERVER_CA_CERT_DATA: ca.cert };
  for (const env of [paths, data, both]) expect(settings(env).connection.tls).toEqual(tls);
  expect(() => settings({ TEMPORAL_TLS_CA: 'lost.crt' })).toThrow('cannot read lost.crt');
});

test('TEMPORAL_GRPC_META_* become headers, and a key loses the line end of its file', () => {
  const env = { TEMPORAL_GRPC_META_X_TEAM_NAME: 'A_b', TEMPORAL_GRPC_META_UNUSED: '', TEMPORAL_API_KEY: 'key\n' };
  const { metadata, apiKey } = settings(env).connection;
  expect([metadata, apiKey]).toEqual([{ 'x-team-name': 'A_b' }, 'key']);
});

test.each(
  [
    [{ TEMPORAL_ADDRESS: 'https://me:hunter2@temporal.test' }, 'TEMPORAL_ADDRESS is not HOST:PORT'],
    [{ TEMPORAL_ADDRESS: '', TEMPORAL_PROFILE: 'prod' }, 'TEMPORAL_PROFILE is set, but'],
    [{ TEMPORAL_ADDRESS: '', TEMPORAL_CONFIG_FILE: 'temporal.toml' }, 'TEMPORAL_CONFIG_FILE is set, but'],
    [{ TEMPORAL_TLS: 'yes', TEMPORAL_API_KEY: 'hunter2' }, 'TEMPORAL_TLS is "yes"'],
    [{ TEMPORAL_API_KEY: 'hunter2\nmore' }, 'TEMPORAL_API_KEY holds a line break'],
    [{ TEMPORAL_API_KEY: 'hunter2', TEMPORAL_GRPC_META_AUTHORIZATION: 'hunter2' }, 'both TEMPORAL_API_KEY and'],
    [{ TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'lost.crt' }, 'cannot read lost.crt: no such file or directory'],
    [{ TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'a', TEMPORAL_TLS_SERVER_CA_CERT_DATA: 'b' }, 'both TEMPORAL_TLS_SERVER_CA'],
    [{ TEMPORAL_TLS_CLIENT_KEY_PATH: mine.key }, 'TEMPORAL_TLS_CLIENT_KEY_PATH holds PEM text'],
    [
      { TEMPORAL_TLS_CLIENT_CERT_DATA: mine.cert, TEMPORAL_TLS_CLIENT_KEY_DATA: 'hunter2' },
      'TEMPORAL_TLS_CLIENT_KEY_DATA does not give a PEM private key',
    ],
    [
      { TEMPORAL_TLS_CLIENT_CERT_DATA: mine.key, TEMPORAL_TLS_CLIENT_KEY_DATA: mine.key },
      'TEMPORAL_TLS_CLIENT_CERT_DATA does not give a PEM certificate',
    ],
    [{ TEMPORAL_TLS_CLIENT_CERT_DATA: mine.cert }, 'TEMPORAL_TLS_CLIENT_CERT_DATA is set without its key'],
    [{ TEMPORAL_TLS_CLIENT_KEY_DATA: mine.key }, 'TEMPORAL_TLS_CLIENT_KEY_DATA is set without its certificate'],
    [{ TEMPORAL_TLS_CLIENT_CERT_DATA: mine.cert, TEMPORAL_TLS_CLIENT_KEY_DATA: other.key }, 'is not the key of'],
  ].map(([env, message]) => [message, env]),
)('bad usage, with no secret in its words: %s', async (message, env) => {
  const thrown = await Promise.resolve(env)
    .then(settings)
    .catch((fault) => fault);
  expect(thrown).toBeInstanceOf(UsageFault);
  expect(thrown.message).toContain(message);
  expect(JSON.stringify(findingsOf(thrown))).not.toMatch(/hunter2|PRIVATE KEY/);
});
