import { once } from 'node:events';
import { UsageFault } from '../../core/finding.js';
import { DURATION, parseDuration } from '../../core/text.js';
import { stopService } from '../../worker/embedded.js';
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
  if (idle && !DURATION.test(idle))
    throw UsageFault.of('invalid-input', `"${idle}" is not a duration`, 'Write it as in 10m.');
  checkFolders(folders);
  // A closed terminal must not leave the Temporal server, which has a session of its own, behind.
  const until = Promise.race([untilSignal(), once(process, 'SIGHUP')]);
  const { serve: run } = await import('../../worker/serve.js');
  await run({ ...folders, idleLimitMs: idle ? parseDuration(idle) : 0, until, say: (line) => output.say(line) });
}
