// Writes to kine 20 times a second, until it is sent a message. It answers with when each write began and ended.
import { setTimeout as sleep } from 'node:timers/promises';
import { putKey } from '../../dist/lab/kine/client.js';
import { reachKine } from './kine.js';

const { client } = await reachKine(process.argv[2]);
const writes = [];
let isOver = false;
process.once('message', () => (isOver = true)).once('disconnect', () => process.exit());
for (let n = 0; !isOver; n++) {
  const began = Date.now();
  await putKey(client, Buffer.from(`/bench/written/${n % 100}`), Buffer.alloc(1024, n));
  // The first one also connects.
  if (n) writes.push({ began, ended: Date.now() });
  await sleep(50);
}
process.send(writes, () => process.exit());
