import { takeStock } from '../../activities/snapshots/stock.js';
import { describePlace } from '../../core/snapshots.js';
import { describeStock, isListed, listingOf } from '../../core/stock/stock.js';
import { plural } from '../../core/text.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { lookAt } from '../snapshot-target.js';

export const list = (output: Output, options: { cluster: string }) =>
  directly(output, async (context) => {
    const stock = await takeStock(context, await lookAt(context, options.cluster));
    const others = stock.copies.filter((copy) => !isListed(copy)).map(({ place }) => describePlace(place));
    const findings = stock.unlisted;
    output.result({ snapshots: listingOf(stock), otherFiles: others, findings }, () => {
      output.say(describeStock(stock, Date.now()));
      if (others.length) output.say(`Not snapshots: ${plural(others.length, 'other file')}. --json names them.`, 'dim');
      if (!stock.clusterIds.length)
        output.say("No server has a database, so other clusters' snapshots are not marked.", 'yellow');
      output.findings(findings);
    });
    return findings.length ? EXIT.failed : EXIT.done;
  });
