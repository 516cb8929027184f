import { stateOfRun } from '../activities/observe/other-runs.js';
import { Fault, ignore } from '../core/finding.js';
import type { Claim } from '../core/host/state-files.js';
import type { RunStanding } from '../core/preflight/observables.js';
import { openArchive } from '../worker/mirror.js';
import { embeddedSettings } from '../worker/service-access.js';
import { liveRecord } from '../worker/service-record.js';
import { connect } from '../worker/temporal-client.js';
import { sharedTemporal } from '../worker/temporal-settings.js';

/** The shared Temporal, or else the embedded one if it runs. */
export function runningTemporal() {
  const ports = liveRecord()?.ports;
  return sharedTemporal() ?? (ports && embeddedSettings(ports));
}

/** What can be known of a claim's run without starting the embedded service, which would let that run go on. */
export async function stateIfKnown(claim: Claim): Promise<RunStanding> {
  const settings = runningTemporal();
  const client = settings && (await connect(settings).catch(ignore(Fault)));
  if (!client) {
    const archive = openArchive();
    // One's own run waits for the service, which a plain resume starts.
    return archive.has(claim.owner) ? 'ended' : archive.isOpen(claim.owner) ? 'waiting' : 'unknown';
  }
  return stateOfRun(client, claim).finally(() => client.connection.close());
}
