// Times `snapshots get` of one namespace, with its Secrets, on a snapshot of 1 GiB that a real etcd has made.
import { createCipheriv, createHash, randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import protobuf from 'protobufjs';
import { encrypt } from '../dist/lab/stand-in/token.js';
import { target } from './support/common.js';
import { makeSnapshots, peakOf, timedCommand, typical, WRITES } from './support/snapshots.js';

const [ROUNDS, PASSWORD, KEY] = [3, 'a-token', randomBytes(32)];

/** From pairs of a field's number and its bytes. */
const message = (...fields) =>
  fields
    .reduce(
      (writer, [number, bytes]) => writer.uint32(number * 8 + 2).bytes(Buffer.from(bytes)),
      protobuf.Writer.create(),
    )
    .finish();

const text = randomBytes(2 ** 15).toString('hex');
const pair = (name, bytes) => message([1, name], [2, text.slice(0, bytes)]);
/** A Pod is many small fields, which cost more to decode and to print than a few large ones. */
const variable = [7, pair('A_VARIABLE', 48)];

function stored({ resource, namespace, name }, bytes) {
  const kind = { pods: 'Pod', secrets: 'Secret', configmaps: 'ConfigMap' }[resource];
  const content =
    kind === 'Pod' ? message([2, message([1, 'app'], ...Array(bytes >> 6).fill(variable))]) : pair('key', bytes);
  const raw = message([1, message([1, name], [3, namespace])], [2, content]);
  const plain = Buffer.concat([Buffer.from('k8s\0'), message([1, message([1, 'v1'], [2, kind])], [2, raw])]);
  if (kind !== 'Secret') return plain;
  const iv = randomBytes(16);
  const cipher = createCipheriv('aes-256-cbc', KEY, iv);
  return Buffer.concat([Buffer.from('k8s:enc:aescbc:v1:aescbckey:'), iv, cipher.update(plain), cipher.final()]);
}

function bootstrap() {
  const providers = [{ aescbc: { keys: [{ name: 'aescbckey', secret: KEY.toString('base64') }] } }];
  const files = { EncryptionConfig: { Content: btoa(JSON.stringify({ resources: [{ providers }] })) } };
  return [
    `/bootstrap/${createHash('sha256').update(PASSWORD).digest('hex').slice(0, 12)}`,
    encrypt(PASSWORD, JSON.stringify(files)),
  ];
}

export async function get() {
  const dir = mkdtempSync(`${tmpdir()}/requorum-bench-`);
  try {
    const [path] = await makeSnapshots(dir, [WRITES], stored, [bootstrap()]);
    writeFileSync(`${dir}/token`, PASSWORD);
    const args = ['snapshots', 'get', path, '-n', 'namespace-1', '--token-file', `${dir}/token`, '--reveal-secrets'];
    const rows = [[], ['--json']].map((flags) => {
      const runs = Array.from({ length: ROUNDS }, () => timedCommand(dir, ...args, ...flags));
      const objects = runs[0].stdout.match(/^ *"?kind"?: /gm)?.length;
      if (runs.some(({ status }) => status) || objects !== WRITES / 200)
        throw new Error(`${objects} objects were read: ${runs[0].stderr}`);
      const output = flags.length ? 'JSON' : 'YAML';
      return { output, objects, seconds: typical(runs), cpu: typical(runs, 'cpu'), peakMB: peakOf(runs) };
    });
    console.table(rows);
    target(`the snapshot has 1 GiB: ${statSync(path).size >> 20} MiB`, statSync(path).size >= 2 ** 30);
    target(
      'under 10 s',
      rows.every(({ seconds }) => seconds < 10),
    );
    target(
      'under 300 MB',
      rows.every(({ peakMB }) => peakMB < 300),
    );
  } finally {
    rmSync(dir, { recursive: true });
  }
}
