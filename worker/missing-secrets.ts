import { clustersIn, type Catalog } from '../activities/catalog.js';
import { Session } from '../activities/session.js';
import { secretRefsIn } from '../core/secrets.js';
import { unique } from '../core/text.js';

/** A note on each secret of a cluster file that this worker cannot read. It still starts, for its other clusters. */
export async function missingSecrets(catalog: Catalog): Promise<string[]> {
  const session = new Session();
  // A file that is invalid refuses its runs with a reason of its own.
  const notes = clustersIn(catalog).map(async ({ name, cluster }) =>
    (await session.unreadable(secretRefsIn(cluster))).map(
      ({ message }) => `Note: ${name}: ${message}. Runs that need it will fail with secret-missing.`,
    ),
  );
  return unique((await Promise.all(notes)).flat());
}
