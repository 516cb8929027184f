import { randomBytes } from 'node:crypto';
import { Etcd3 } from 'etcd3';
import pMap from 'p-map';

/** A way to a lab server's etcd that shares nothing with the product's. */
export async function etcdOf(host) {
  const [rootCertificate, certChain, privateKey] = await Promise.all(
    ['server-ca.crt', 'client.crt', 'client.key'].map((name) =>
      host.readFile(`${host.dataDir}/server/tls/etcd/${name}`),
    ),
  );
  return new Etcd3({
    hosts: `https://${host.address}:2379`,
    credentials: { rootCertificate, certChain, privateKey },
    grpcOptions: { 'grpc.enable_http_proxy': 0, 'grpc.ssl_target_name_override': 'localhost' },
  });
}

export async function fillWithGibibyte(host) {
  const [etcd, value] = [await etcdOf(host), randomBytes(32_000)];
  await pMap([...Array(33_000).keys()], (n) => etcd.put(`/bench/${n}`).value(value), { concurrency: 16 });
  etcd.close();
}
