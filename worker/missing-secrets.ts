import { readCluster, type Catalog } from '../activities/catalog.js';
import { Session } from '../activities/session.js';
import { undefinedOn } from '../core/expected-errors.js';
import { Fault, messageOf } from '../core/finding.js';
import { secretRefsIn } from '../core/secrets.js';
import { unique } from '../core/text.js';

/** A note on each secret of a cluster file that this worker cannot read. It still starts, for its other clusters. */
export async function missingSecrets(catalog: Catalog): Promise<string[]> {
  const session = new Session();
  const notes = catalog.names('cluster').flatMap((name) => {
    // A file that is invalid refuses its runs with a reason of its own.
    const cluster = undefinedOn([Fault], () => readCluster(catalog.pathOf('cluster', name)));
    return secretRefsIn(cluster ?? {}).map((ref) =>
      session.secret(ref).then(
        () => [],
        (thrown: unknown) => [`Note: ${name}: ${messageOf(thrown)}. Runs that need it will fail with secret-missing.`],
      ),
    );
  });
  return unique((await Promise.all(notes)).flat());
}
