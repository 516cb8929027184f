import { once } from 'node:events';
import { parseDuration } from '../../core/text.js';
import { requireDuration, stopService } from '../../worker/embedded.js';
import { checkFolders, type Folders } from '../../worker/home.js';
import type { Output } from '../output.js';
import { untilSignal } from '../signals.js';

export async function serve(
  output: Output,
  { stop, idle, ...folders }: Folders & { stop?: boolean; idle?: string; metrics?: string; checkEvery?: string },
): Promise<void> {
  if (stop) {
    const wasRunning = await stopService();
    return output.say(wasRunning ? 'Stopped. Open runs go on when it next starts.' : 'No service is running.');
  }
  const idleLimitMs = idle ? parseDuration(requireDuration('--idle', idle)) : 0;
  checkFolders(folders);
  // A closed terminal must not leave the Temporal server, which has a session of its own, behind.
  const until = Promise.race([untilSignal(), once(process, 'SIGHUP')]);
  const { serve: run } = await import('../../worker/serve.js');
  await run({ ...folders, idleLimitMs, until, say: (line) => output.say(line) });
}
