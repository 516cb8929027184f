import { join } from 'node:path';
import { spawnTied } from './processes.js';
import type { Bucket } from './types.js';
import { waitFor } from './wait.js';

export function startMinio(minio: string, dir: string, { endpoint, accessKey, secretKey }: Bucket) {
  return spawnTied(minio, ['server', '--quiet', '--address', endpoint, join(dir, 's3')], {
    stdio: 'ignore',
    env: {
      PATH: process.env.PATH,
      HOME: dir,
      MINIO_ROOT_USER: accessKey,
      MINIO_ROOT_PASSWORD: secretKey,
      // Requests for BUCKET.s3.test are taken in virtual-host style.
      MINIO_DOMAIN: 's3.test',
      MINIO_UPDATE: 'off',
      MINIO_BROWSER: 'off',
      MINIO_CALLHOME_ENABLE: 'off',
      // Otherwise it refuses a folder on the system disk.
      MINIO_CI_CD: 'on',
    },
  });
}

export async function createBucket({ endpoint, bucket, accessKey, secretKey }: Bucket): Promise<void> {
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';
  const { S3 } = await import('@aws-sdk/client-s3');
  const client = new S3({
    endpoint: `http://${endpoint}`,
    region: 'us-east-1',
    forcePathStyle: true,
    defaultsMode: 'standard',
    credentials: { accessKeyId: accessKey, secretAccessKey: secretKey },
  });
  await waitFor('MinIO', () => client.createBucket({ Bucket: bucket })).finally(() => client.destroy());
}

export const bucketConfig = ({ endpoint, bucket, folder, accessKey, secretKey }: Bucket) => ({
  'etcd-s3': true,
  'etcd-s3-endpoint': endpoint,
  'etcd-s3-insecure': true,
  'etcd-s3-bucket': bucket,
  'etcd-s3-folder': folder,
  'etcd-s3-access-key': accessKey,
  'etcd-s3-secret-key': secretKey,
});
