import { withCopy } from '../../activities/snapshots/fetch-snapshot.js';
import { Fault, isError, UsageFault } from '../../core/finding.js';
import { exactJson } from '../../core/objects/json.js';
import { isSecret, listingFindings, type Listing } from '../../core/objects/listing.js';
import { applyRank, forApply, toYaml } from '../../core/objects/manifest.js';
import { checkSelection, type Selection } from '../../core/objects/selection.js';
import type { ApiObject } from '../../core/objects/stored.js';
import { describePlace } from '../../core/snapshots/copies.js';
import { escapeControls } from '../../core/text.js';
import { readSnapshotWith } from '../../snapshot/inspect.js';
import { withObjects, type SnapshotObjects } from '../../snapshot/objects.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { locate, NO_CLUSTER, reachCluster } from '../snapshot-target.js';
import { tokensFor } from './snapshots-inspect.js';

interface Options {
  cluster?: string;
  namespace?: string[];
  selector?: string;
  deleted?: boolean;
  tokenFile?: string;
  revealSecrets?: boolean;
}

export const get = (output: Output, reference: string, kinds: string[], options: Options) =>
  directly(output, async (context) => {
    const namespaces = options.namespace?.flatMap((text) => text.split(','));
    const selection = { kinds: kinds.flatMap((text) => text.split(',')), namespaces, selector: options.selector };
    // An unset variable must not select everything.
    if (options.selector?.trim() === '')
      throw UsageFault.of('invalid-input', 'the selector is empty', 'Give labels, or leave out --selector.');
    checkSelection(selection);
    const reachedCluster = options.cluster
      ? await reachCluster(context, options.cluster, options.tokenFile)
      : undefined;
    const token = await tokensFor(context, options.tokenFile, reachedCluster);
    const { copy, findings: notes } = await locate(context, reference, reachedCluster);
    const location = describePlace(copy.place);

    const { content, problems } = await withCopy(context, reachedCluster ?? NO_CLUSTER, copy, (file, unpackTo) =>
      readSnapshotWith(file, location, unpackTo, async (path, proven) => {
        const { checksum, doubts = [] } = await proven;
        // Output is piped into clusters whatever the exit code, so a file that is known to be wrong gives none.
        return checksum === 'mismatch'
          ? undefined
          : withObjects(path, { token, namespaces }, async (objects) => ({
              ...(await print(output, objects, selection, options)),
              doubts,
            }));
      }),
    );
    if (!content) throw new Fault(problems);

    const findings = [...notes, ...problems, ...content.doubts, ...content.findings];
    const rest = exactJson({ snapshot: location, history: content.history, findings }, 2);
    if (output.json) await write(`${content.isEmpty ? '{\n  "objects": [' : '\n  '}],${rest.slice(1)}\n`);
    else output.findings(findings, process.stderr);
    return findings.some(isError) ? EXIT.failed : EXIT.done;
  });

const write = (text: string) => new Promise((done) => process.stdout.write(text, done));

/** Objects are printed as they are read, since a whole cluster's need not fit in memory. */
async function print(output: Output, objects: SnapshotObjects, selection: Selection, options: Options) {
  const { deleted = false, revealSecrets } = options;
  const listing: Listing = { printed: [], unopened: [], hidden: [], owned: 0 };
  const asJson = (object: ApiObject, isFirst: boolean) =>
    (isFirst ? '{\n  "objects": [' : ',') + `\n${escapeControls(exactJson(object, 2))}`.replaceAll('\n', '\n    ');
  const asYaml = (object: ApiObject, isFirst: boolean) => (isFirst ? '' : '---\n') + toYaml(forApply(object));

  for await (const one of objects.each({ wants: selection, deleted }, applyRank)) {
    const isHidden = isSecret(one) && !revealSecrets;
    if ('reason' in one) {
      (isHidden ? listing.hidden : listing.unopened).push(one);
      continue;
    }
    const { object, ...facts } = one;
    if (isHidden) listing.hidden.push(facts);
    else {
      if (!output.json && object.metadata.ownerReferences?.length) listing.owned++;
      await write((output.json ? asJson : asYaml)(object, !listing.printed.length));
      listing.printed.push(facts);
    }
  }
  const { kinds, history, hasNamespace } = objects;
  const findings = listingFindings(listing, { selection, deleted, kinds, history, hasNamespace });
  return { findings, history, isEmpty: !listing.printed.length };
}
