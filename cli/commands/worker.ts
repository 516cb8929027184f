import { Fault, messageOf, UsageFault } from '../../core/finding.js';
import { SEARCH_ATTRIBUTES } from '../../core/run/temporal.js';
import { checkFolders, openCatalog, rememberFolders, type Folders } from '../../worker/home.js';
import { logUnexpected } from '../../worker/log.js';
import { missingSecrets } from '../../worker/missing-secrets.js';
import { sharedTemporal } from '../../worker/temporal-settings.js';
import { runWorker } from '../../worker/worker.js';
import type { Output } from '../output.js';
import { untilSignal } from '../signals.js';

export async function worker(
  output: Output,
  folders: Folders & { metrics?: string; checkEvery?: string },
): Promise<void> {
  const temporal = sharedTemporal();
  if (!temporal)
    throw UsageFault.of(
      'no-temporal',
      'TEMPORAL_ADDRESS is not set',
      'Set it, or use "requorum serve" for the embedded Temporal.',
    );
  checkFolders(folders);
  rememberFolders(folders);
  for (const note of await missingSecrets(openCatalog(folders))) output.note(note);
  const { address } = temporal.connection;
  const stopped = untilSignal();
  const whileWorking = ({ hasSearchAttributes }: { hasSearchAttributes: boolean }) => {
    const clusters = openCatalog(folders).names('cluster').join(', ') || 'none yet (see --clusters)';
    if (!hasSearchAttributes)
      output.note(
        `Note: the UI cannot list runs by cluster or state until the namespace has the Keyword search attributes ${Object.values(SEARCH_ATTRIBUTES).join(' and ')}.`,
      );
    output.say(`Working for ${address}, in namespace ${temporal.namespace}. Clusters: ${clusters}.`);
    return stopped;
  };
  await runWorker({ ...folders, temporal, localFiles: false, whileWorking }).catch((thrown: unknown) => {
    if (thrown instanceof Fault) throw thrown;
    logUnexpected('The worker failed')(thrown);
    throw Fault.of(
      'no-temporal',
      `cannot work for Temporal at ${address}: ${messageOf(thrown)}`,
      'Check the TEMPORAL_* variables.',
    );
  });
}
