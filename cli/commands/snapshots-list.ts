import { readStorage } from '../../activities/snapshots/storage.js';
import { describePlace } from '../../core/snapshots/copies.js';
import { describeStorage, isListed, listingOf } from '../../core/snapshots/storage.js';
import { plural } from '../../core/text.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { reachCluster } from '../snapshot-target.js';

export const list = (output: Output, options: { cluster: string }) =>
  directly(output, async (context) => {
    const storage = await readStorage(context, await reachCluster(context, options.cluster));
    const others = storage.copies.filter((copy) => !isListed(copy)).map(({ place }) => describePlace(place));
    const findings = storage.unlisted;
    output.result({ snapshots: listingOf(storage), otherFiles: others, findings }, () => {
      output.say(describeStorage(storage, Date.now()));
      if (others.length) output.say(`Not snapshots: ${plural(others.length, 'other file')}. --json names them.`, 'dim');
      if (!storage.clusterIds.length && storage.copies.length)
        output.say("No server's database was read, so other clusters' snapshots are not marked.", 'yellow');
      output.findings(findings);
    });
    return findings.length ? EXIT.failed : EXIT.done;
  });
