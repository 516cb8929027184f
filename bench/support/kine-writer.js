// Writes to kine with pauses of 50 ms. It says when it has begun, and answers a message with each write's wait.
import { setTimeout as sleep } from 'node:timers/promises';
import { putKey } from '../../dist/lab/kine/client.js';
import { reachKine } from './kine.js';

const { client } = await reachKine(process.argv[2]);
const waits = [];
let isOver = false;
process.once('message', () => (isOver = true)).once('disconnect', () => process.exit());
for (let n = 0; !isOver; n++) {
  const began = Date.now();
  await putKey(client, Buffer.from(`/bench/written/${n % 100}`), Buffer.alloc(1024, n));
  // The first one also connects.
  if (n) waits.push(Date.now() - began);
  else process.send('writing');
  await sleep(50);
}
process.send(waits, () => process.exit());
