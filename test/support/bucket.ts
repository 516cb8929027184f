import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net';
import { paginateListObjectsV2, S3 } from '@aws-sdk/client-s3';
import type { Bucket } from '../../dist/lab/index.js';

export const clientOf = ({ endpoint, accessKey, secretKey }: Bucket) =>
  new S3({
    ...{ endpoint: `http://${endpoint}`, region: 'us-east-1', forcePathStyle: true, defaultsMode: 'standard' },
    credentials: { accessKeyId: accessKey, secretAccessKey: secretKey },
  });

/** The test's own way into a bucket. */
export function openBucket(given: Bucket) {
  const [client, Bucket] = [clientOf(given), given.bucket];
  return {
    put: (Key: string, Body: Buffer | string, Metadata = {}) => client.putObject({ Bucket, Key, Body, Metadata }),
    head: (Key: string) => client.headObject({ Bucket, Key }),
    remove: (Key: string) => client.deleteObject({ Bucket, Key }),
    get: async (Key: string) =>
      Buffer.from(await (await client.getObject({ Bucket, Key })).Body!.transformToByteArray()),
    async keys() {
      const keys: string[] = [];
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket }))
        keys.push(...Contents.map(({ Key }) => Key!));
      return keys.sort();
    },
  };
}

/** A way to `target` that a test can bend. `handle` gets each caller, and a function that connects it through. */
export async function startProxy(
  target: () => string,
  handle: (caller: Socket, dial: () => Socket) => void,
  make: (listener: (caller: Socket) => void) => Server = createServer,
  host = '127.0.0.1',
) {
  const sockets = new Set<Socket>();
  const server = make((caller) => {
    sockets.add(caller.on('error', () => undefined));
    handle(caller, () => {
      const { hostname, port } = new URL(`http://${target()}`);
      const onward = connect(Number(port), hostname).on('error', () => caller.destroy());
      caller.on('close', () => onward.destroy());
      return onward;
    });
  });
  await once(server.listen(0, host), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    stop() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

export const passOn = (caller: Socket, dial: () => Socket) => void caller.pipe(dial()).pipe(caller);
