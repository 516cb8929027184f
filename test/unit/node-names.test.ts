import { expect, test } from 'vitest';
import { isLeaving } from '../../core/cluster/members.js';
import { nodeNameOf, summarise } from '../../core/host/observation.js';
import { planLiveChange } from '../../core/etcd/live-change.js';
import { issue } from '../../lab/stand-in/x509.js';
import { discover, rke2, RKE2_CONFIG } from './support/hosts.js';
import { DOWN, member as memberOf, surveyed } from './support/nodes.js';

const DATA = '/var/lib/rancher/rke2';
const CLOUD = 'ip-192-0-2-12.ec2.internal';
const BY_METADATA = { [RKE2_CONFIG]: 'node-name-from-cloud-provider-metadata: true' };

const certificate = (address = '192.0.2.12') => ({
  [`${DATA}/agent/serving-kubelet.crt`]: issue({ name: CLOUD, hosts: [CLOUD, address] }, issue({ name: 'ca' })).cert,
});
const member = (name: string) => ({
  [`${DATA}/server/db/etcd/member/wal/0.wal`]: '',
  [`${DATA}/server/db/etcd/name`]: `${name}-1a2b3c4d`,
});

test.each([
  ['the metadata service', { ...BY_METADATA, ...certificate() }, CLOUD],
  ['the aws provider', { [RKE2_CONFIG]: 'cloud-provider-name: aws\nnode-name: unused', ...certificate() }, CLOUD],
  ['a variable', { '/etc/default/rke2-server': 'RKE2_CLOUD_PROVIDER_NAME=aws', ...certificate() }, CLOUD],
  ['a member and no certificate', { ...BY_METADATA, ...member(CLOUD) }, CLOUD],
  ['the certificate of the host that it was cloned from', { ...BY_METADATA, ...certificate('192.0.2.99') }, 'cp-2'],
  ['a damaged certificate', { ...BY_METADATA, [`${DATA}/agent/serving-kubelet.crt`]: '\0' }, 'cp-2'],
  ['a certificate from before it was renamed', certificate(), 'cp-2'],
  [
    'a node id, which its member lacks',
    { [RKE2_CONFIG]: 'with-node-id: true', '/etc/rancher/node/id': '0a1b2c3d\n', ...member('cp-2') },
    'cp-2-0a1b2c3d',
  ],
])("a Node's name, with %s", (_, files, expected) => {
  expect(nodeNameOf(summarise('cp-2', discover(rke2(files))))).toBe(expected);
});

test('a server with a node id and a new address loses both its member and its Node', () => {
  const moved = surveyed(3, { ...DOWN, nodeName: 'cp-3-11223344', peerEndpoint: { host: '192.0.2.99', port: 2380 } });
  const { leaving } = planLiveChange([surveyed(1), surveyed(2), moved], [], undefined, {
    leaving: 'cp-3',
    joining: [],
  });
  expect(leaving.nodeName).toBe('cp-3-11223344');
  expect([1, 2, 3].filter((n) => isLeaving(memberOf(n), leaving))).toEqual([3]);
});
