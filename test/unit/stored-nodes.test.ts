import protobuf from 'protobufjs';
import { expect, test } from 'vitest';
import { readNode } from '../../snapshot/nodes.js';

/** A length-delimited field. */
function field(number: number, ...parts: (string | Uint8Array)[]) {
  const content = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const writer = protobuf.Writer.create().uint32(number * 8 + 2);
  return writer.bytes(content).finish();
}
const pair = (number: number, key: string, value: string) => field(number, field(1, key), field(2, value));

const ETCD = 'node-role.kubernetes.io/etcd';
const REMOVE = 'etcd.k3s.cattle.io/remove';
const CREATED = 1767607200;

const asProtobuf = (flag: string) =>
  Buffer.concat([
    Buffer.from('k8s\0'),
    pair(1, 'v1', 'Node'),
    field(
      2,
      field(
        1,
        field(1, 'cp-1'),
        field(8, protobuf.Writer.create().uint32(8).int64(CREATED).uint32(16).int32(0).finish()),
        pair(11, ETCD, flag),
        pair(11, 'spare', 'true'),
        pair(12, REMOVE, flag),
        pair(12, 'k3s.io/node-args', '["server"]'),
      ),
      field(3, pair(5, 'InternalIP', '192.0.2.11'), field(7, field(4, '6.1.0'), field(7, 'v1.31.4+k3s1'))),
    ),
  ]);

const asJson = (flag: string) =>
  Buffer.from(
    JSON.stringify({
      metadata: {
        creationTimestamp: new Date(CREATED * 1000),
        labels: { [ETCD]: flag, spare: 'true' },
        annotations: { [REMOVE]: flag, 'k3s.io/node-args': '["server"]' },
      },
      status: {
        addresses: [{ type: 'InternalIP', address: '192.0.2.11' }],
        nodeInfo: { kubeletVersion: 'v1.31.4+k3s1' },
      },
    }),
  );

test.each([
  ['protobuf', asProtobuf],
  ['JSON', asJson],
])('a Node is read from %s, and only "true" sets a flag', (_, encode) => {
  const node = {
    name: 'cp-1',
    version: 'v1.31.4+k3s1',
    createdAt: CREATED * 1000,
    isServer: true,
    addresses: ['192.0.2.11'],
    aliases: [],
    configuration: { distro: 'k3s', args: '["server"]', env: '' },
  };
  expect(readNode('cp-1', encode('true'))).toEqual({ ...node, isEtcd: true, asksRemoval: true });
  expect(readNode('cp-1', encode('false'))).toEqual({ ...node, isEtcd: false, asksRemoval: false });
});

test.each([
  ['encrypted', Buffer.from('k8s:enc:aescbc:v1:key:abc')],
  ['cut off', asProtobuf('true').subarray(0, -5)],
])('a Node that is %s gives only its name', (_, value) => {
  expect(readNode('cp-1', value)).toEqual({
    name: 'cp-1',
    version: '',
    createdAt: 0,
    isEtcd: false,
    asksRemoval: false,
    isServer: false,
    addresses: [],
    aliases: [],
  });
});
