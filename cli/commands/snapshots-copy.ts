import { lstatSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { copyToFile, EXISTS } from '../../activities/snapshots/copy-to-file.js';
import { isError, UsageFault } from '../../core/finding.js';
import { describePlace } from '../../core/snapshots/copies.js';
import { formatBytes } from '../../core/text.js';
import { expandHome } from '../../remote/expand-home.js';
import { unwritable } from '../../remote/system-files.js';
import { directly } from '../direct.js';
import { EXIT } from '../exit-codes.js';
import type { Output } from '../output.js';
import { locate, NO_CLUSTER, reachCluster } from '../snapshot-target.js';

const isFolder = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory();

export const copy = (output: Output, reference: string, given: string, options: { cluster?: string }) =>
  directly(output, async (context) => {
    const target = resolve(expandHome(given));
    const folder = given.endsWith('/') || isFolder(target) ? target : dirname(target);
    if (!isFolder(folder)) throw new UsageFault(unwritable(given, `there is no folder ${folder}`));
    const reachedCluster = options.cluster ? await reachCluster(context, options.cluster) : undefined;
    const { copy: found, findings } = await locate(context, reference, reachedCluster);
    // A file named "revision:N" would be taken for that point of the recording.
    const file = folder === target ? join(folder, found.name.replace(/^revision:/, 'revision-')) : target;
    if (lstatSync(file, { throwIfNoEntry: false })) throw new UsageFault(unwritable(file, EXISTS));

    const {
      revision,
      bootstrap,
      checksum,
      doubts = [],
    } = await copyToFile(context, reachedCluster ?? NO_CLUSTER, found, file);
    const [{ name, createdAt, place }, { size }] = [found, statSync(file)];
    findings.push(...doubts);
    const proof = checksum === 'ok' ? 'checksum verified' : 'no checksum, but it passes integrity_check';
    const tokenHashes = [...bootstrap.keys()];
    output.result(
      { name, location: describePlace(place), file, size, createdAt, revision, tokenHashes, findings },
      () => {
        output.findings(findings);
        output.say(`${describePlace(place)} was copied to ${file}: ${formatBytes(size)}, ${proof}.`, 'green');
        output.say("It holds every Secret, and only the cluster's token restores it. Keep a copy of server/token too.");
      },
    );
    return findings.some(isError) ? EXIT.failed : EXIT.done;
  });
