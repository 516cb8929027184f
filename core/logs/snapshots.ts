import { WORDS } from './distros.js';
import { aside, cause, note, symptom } from './signature.js';

// A normal start proves nothing after a failed restore: it may have founded an empty cluster.

const MOVED =
  'Do not start the service: the restore has already moved the database to server/db/etcd-old-<time>, so keep that folder. Check another file with "requorum snapshots inspect", and run restore-snapshot with it.';

export const SNAPSHOTS = [
  cause('token-mismatch', {
    patterns: [
      'bootstrap data already found',
      'encrypted with different token',
      { phrases: ['cipher: message authentication failed'], with: /starting kubernetes|bootstrap|reconcile/ },
    ],
    message: "the server's token is not the one that the datastore or snapshot was encrypted with",
    remedy:
      'Save server/token, server/cred and any server/db/etcd-old-* first, and delete no bootstrap key. Find the token of that time, in a backup or in server/token on any other server, and configure it on every server. It cannot be recovered from a snapshot.',
    next: '"requorum snapshots inspect SNAPSHOT --token-file FILE" tests a token, and restore-snapshot restores with it.',
    endedBy: ['reset', 'started'],
  }),
  cause('snapshot-incomplete', {
    patterns: ['snapshot missing hash'],
    message: 'the file has no checksum at its end: it is cut off, a leftover .part, or a raw copy of member/snap/db',
    remedy: 'Compare its size with the original, and do not skip the hash check.',
    next: MOVED,
    endedBy: ['reset'],
  }),
  cause('snapshot-corrupt', {
    patterns: [
      { phrases: ['expected sha256'], with: /expected sha256 \[|managed database/ },
      'snapshot file integrity check failed',
    ],
    message: "the snapshot's content does not match its checksum",
    remedy: 'Compare it with the original, and do not skip the hash check.',
    next: MOVED,
    endedBy: ['reset'],
  }),
  cause('snapshot-corrupt', {
    patterns: [
      'unexpected compressed etcd snapshot contents',
      { phrases: ['zip: not a valid zip file', 'zip: checksum error'], with: /managed database|snapshot/ },
    ],
    message: 'the compressed snapshot is not a sound zip with one file in it',
    remedy: 'Copy it again from the original.',
    next: 'Check it with "requorum snapshots inspect" before another restore.',
    endedBy: ['reset'],
  }),
  cause('zip-path-doubled', {
    patterns: [
      { phrases: ['.zip: no such file'], with: /managed database: .{0,80}open |snapshots\/\S{1,200}\/snapshots\// },
    ],
    message:
      'the restore looks for the .zip in the wrong place: some releases put the snapshot directory before the path given',
    remedy: 'The snapshot itself may be sound. Unzip it, and pass the absolute path of the plain file.',
    next: 'restore-snapshot does that itself.',
    endedBy: ['reset'],
  }),
  cause('snapshot-missing', {
    patterns: ['no etcd restore path was specified', 'snapshot path does not exist', 'snapshot path must be a file'],
    message: 'the restore path is not a file on that server',
    remedy: 'Pass the absolute path of the file: a relative one is looked for under the data directory.',
    next: '"requorum snapshots list -c CLUSTER" shows what there is.',
    endedBy: ['reset'],
  }),
  cause('s3-restore-failed', {
    addsReason: true,
    patterns: [
      'failed to download snapshot from S3',
      { phrases: ['start managed database: '], with: /specified key does not exist|Access Denied/ },
      { phrases: ['specified key does not exist'], after: ['downloading', 2000] },
    ],
    message: 'the restore could not fetch the snapshot from S3',
    remedy:
      'With etcd-s3 on, the restore path is an object name under the configured folder, even if it looks like a local path. For a local file pass --etcd-s3=false; otherwise check the name, folder and keys.',
    next: 'restore-snapshot fetches and checks the file before it stops anything.',
    endedBy: ['reset'],
  }),
  cause('s3-restore-failed', {
    patterns: ['cannot use S3 config secret'],
    message: 'the S3 settings are in a Secret, which a restore cannot read',
    remedy: 'Pass the S3 settings as flags, or put the file on the server and pass --etcd-s3=false.',
    next: 'restore-snapshot takes them from "s3" in the cluster file.',
    endedBy: ['reset'],
  }),
  cause('sqlite-datastore', {
    patterns: ['etcd database not found in', 'etcd datastore disabled', 'snapshot on non-etcd system'],
    message:
      'this server has no embedded etcd: it uses SQLite or an external datastore, or the command looked in another data directory',
    remedy: `Look for server/db/state.db, and check datastore-endpoint, disable-etcd and data-dir. ${WORDS.noSqlite.either} Do not reset it.`,
  }),
  symptom('save-refused', {
    patterns: ['see server log for details: Unauthorized'],
    message:
      'the server turns the command away: releases up to early 2025 say this where there is no embedded etcd, and any says it of a wrong token',
    remedy:
      'Look for server/db/state.db and datastore-endpoint: SQLite and external datastores have no etcd snapshots, and are backed up by their own means. If server/db/etcd is in use, check the token and data-dir that the command gets.',
  }),
  symptom('save-timed-out', {
    patterns: [{ phrases: ['/db/snapshot'], with: /\/db\/snapshot\\*": .*(deadline exceeded|Client\.Timeout)/ }],
    message: 'the command gave up waiting for the server, which may still finish the snapshot',
    remedy:
      "Read the server's log, and list the snapshots before you save again. A large database or a slow bucket takes longer than some releases wait.",
  }),
  aside('snapshot-save-failed', {
    patterns: [{ phrases: ['could not rename'], with: /\.part to .*no such file/ }],
    message:
      "a snapshot's unfinished file was gone at the end of the save, most often because two saves ran at once under one name",
    remedy: 'Save one at a time, and do not trust a snapshot of that name: save another.',
  }),
  aside('snapshot-save-failed', {
    addsReason: true,
    patterns: [
      'snapshot save already in progress',
      'Unable to take snapshot',
      'failed to get etcd-snapshot-dir',
      'failed to get the snapshot dir',
      'failed to compress snapshot',
      'Failed to take etcd snapshot',
      'Failed to take scheduled snapshot',
      { phrases: ['could not rename'], with: /\.part to /, unless: /no such file/ },
    ],
    message: 'a snapshot could not be saved',
    remedy:
      'Check the room in the snapshot directory, and that two saves do not run at once. Prune nothing until a new one has been saved.',
    next: '"requorum snapshots list -c CLUSTER" shows how old the newest is.',
  }),
  aside('snapshot-upload-failed', {
    addsReason: true,
    patterns: ['attempt to upload snapshot to S3', 'during snapshot upload to S3', 'Failed to upload snapshot'],
    message: 'an upload to S3 failed',
    remedy:
      'List the bucket yourself, even if the next line says that the upload is complete, and copy the local snapshot off the host.',
  }),
  aside('s3-unavailable', {
    addsReason: true,
    patterns: [
      'to initialize S3 client',
      'failed to test for existence of bucket',
      'Error retrieving S3 snapshots',
      { phrases: ['Failed to record snapshots'], with: /(Head|Get) \\*"?http(?!\S+:644[34])/ },
    ],
    message: 'the S3 bucket cannot be used, so snapshots are neither uploaded to it nor fetched from it',
    remedy: 'Check the endpoint, region, bucket, keys and CA. Meanwhile copy the local snapshots off the host.',
    endedBy: ['reset'],
  }),
  aside('snapshot-list-full', {
    patterns: [
      {
        phrases: ['1048576 bytes', 'request is too large', 'Request entity too large'],
        with: /etcd-snapshots|snapshot (data|configmap)/i,
      },
    ],
    message: 'the ConfigMap that lists snapshots has outgrown its limit, so new ones go unrecorded',
    remedy:
      'The files may be sound: list the disks and the bucket before you prune any. Then lower the retention, or upgrade to a release with ETCDSnapshotFile resources.',
  }),
  aside('snapshot-unrecorded', {
    addsReason: true,
    patterns: [
      {
        phrases: ['Failed to sync ETCDSnapshotFile', 'Failed to create ETCDSnapshotFile'],
        unless: /already exists|not ready|has been modified/,
      },
    ],
    message: 'a snapshot is not recorded in Kubernetes, so lists there and in Rancher lack it',
    remedy: 'The file may be sound: list the disks and the bucket yourself.',
    endedBy: ['started', 'reset'],
  }),
  aside('prune-failed', {
    addsReason: true,
    patterns: ['snapshot retention policy: '],
    message: 'old snapshots are not removed, so they pile up',
    remedy: 'Check that the server may list and delete them, and the room that is left.',
  }),
  note('snapshots-pruned', {
    patterns: ['Removing S3 snapshot'],
    message: 'retention removed a snapshot from S3, which is routine',
    remedy:
      'If too few remain, raise etcd-s3-retention (etcd-snapshot-retention in older releases): it counts all servers together. Clusters that share a folder prune each other.',
  }),
];
