import { withRuns } from '../../client/runs.js';
import { removeSchedules } from '../../client/schedules.js';
import { clusterName, loadCluster } from '../../client/targets.js';
import { undefinedOn } from '../../core/expected-errors.js';
import { Fault } from '../../core/finding.js';
import { columns, namesOf } from '../../core/text.js';
import type { Output } from '../output.js';

/** A name is enough, since the cluster's file may be long gone. */
export async function remove(output: Output, { cluster: reference }: { cluster: string }): Promise<void> {
  const name = clusterName(reference);
  const inFile = namesOf(undefinedOn([Fault], () => loadCluster(reference))?.schedules ?? []);
  const ids = await withRuns(output.note, [], ({ client }) => removeSchedules(client, name, inFile));
  output.result(
    { schedules: ids.map((id) => ({ id, change: 'removed' })), findings: [] },
    ids.length ? columns(ids.map((id) => ['removed', id])) : `${name} has no schedules.`,
  );
}
