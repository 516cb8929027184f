// Writes in the forms that every release of kine takes, and etcd too.
import type { Etcd3 } from 'etcd3';

type Options = { deadline?: number };

export async function putKey({ kv }: Etcd3, key: Buffer, value: Buffer, options: Options = {}, lease = 0) {
  for (;;) {
    const mod_revision = (await kv.range({ key }, options)).kvs[0]?.mod_revision ?? 0;
    const { succeeded, header } = await kv.txn(
      {
        compare: [{ key, target: 'Mod', result: 'Equal', mod_revision }],
        success: [{ request_put: { key, value, lease } }],
        failure: mod_revision === 0 ? [] : [{ request_range: { key } }],
      },
      options,
    );
    if (succeeded) return Number(header.revision);
  }
}

export async function deleteKey({ kv }: Etcd3, key: Buffer, options: Options = {}): Promise<void> {
  await kv.txn({ success: [{ request_range: { key } }, { request_delete_range: { key } }] }, options);
}
