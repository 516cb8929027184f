import { cause, DOCTOR, hint, symptom } from './signature.js';

/** These programs use bbolt too, and log its errors in the same words. */
const RUNTIME = /containerd|dockerd/;
const DEFRAGMENT =
  'Older releases allow it 30 seconds at each start. Copy server/db/etcd first; then upgrade, use a faster disk, or run "etcdutl defrag" with the server stopped.';

export const DATABASE = [
  cause('disk-full', {
    patterns: [
      {
        phrases: ['no space left on device'],
        with: /etcd|server\/db|\/(wal|snap)\/|fatal|FATA|panic/,
        // The kernel says the same of other limits, and a pod's volume is not the server's disk.
        unless: /inotify|watch|cgroup|keyring|kubelet\/pods|pull|snapshotter/i,
      },
    ],
    message: 'a disk that the server writes to is full',
    remedy:
      'Check "df -h" and "df -i" for the data directory, and free space from images, logs or old snapshots. Delete nothing in server/db/etcd.',
    endedBy: ['started', 'serving', 'reset'],
  }),
  cause('disk-failing', {
    patterns: [
      {
        phrases: ['input/output error', 'read-only file system'],
        with: /db\/etcd|member\/(wal|snap)|failed to (save Raft|commit tx)/,
      },
    ],
    message: 'the disk under etcd fails, or is mounted read-only',
    remedy:
      'Read "dmesg" and check the mount. Copy server/token and the snapshots off the host before you repair the file system.',
    endedBy: ['started', 'serving', 'reset'],
  }),
  cause('database-damaged', {
    patterns: [
      'failed to recover v3 backend',
      'recovering backend from snapshot error',
      'failed to find database snapshot file',
      "snap: snapshot file doesn't exist",
      'of the backend is missing',
      'does not match with snapshot (index',
      'walpb: crc mismatch',
      'wal: crc mismatch',
      'wal: file not found',
      'wal: snapshot not found',
      'wal: snapshot mismatch',
      'wal: slice bounds out of range',
      'wal: conflicting metadata',
      'max entry size limit exceeded',
      'do not increase continuously',
      'Was the raft log corrupted',
      'found data inconsistency with peers',
      // etcd reads a revision from a key that is too short.
      'slice bounds out of range [:8] with capacity 5',
      {
        phrases: [
          'failed to get all reachable pages',
          'invalid freelist page',
          'assertion failed: Page expected to be',
        ],
        unless: RUNTIME,
      },
      'failed to unmarshal mvccpb.KeyValue',
      { phrases: ['tocommit('], with: /is out of range/ },
      { phrases: ['is out of range ['], with: /state\.commit \d+ is out/ },
      { phrases: ['already freed', 'invalid page type'], with: /page \d+ already freed|panic/, unless: RUNTIME },
      {
        phrases: ['failed to read WAL', 'failed to repair WAL', 'read wal error'],
        unless: /permission denied|no space|too many open|already locked/,
      },
      {
        phrases: ['failed to open database', 'cannot open database at'],
        with: /member\/snap\/db.{0,40}(invalid database|checksum error|file size too small|version mismatch)/,
      },
      // Only the crashing goroutine, which comes first, says anything.
      {
        phrases: ['bbolt.(*', 'boltdb/bolt.(*', 'bbolt/internal/', 'mvcc.bytesToRev', 'mvcc.BytesToRev'],
        after: ['crash', 2000],
        unless: RUNTIME,
      },
    ],
    message:
      "this member's own etcd database or log is damaged, or has lost entries; that says nothing about your backups",
    remedy:
      "Stop the service, copy server/db and server/token, and check the disk. Delete no WAL or snap file, and never reset the cluster from this member's data. A restore crashes on it too, until server/db/etcd is moved aside.",
    next: `Run ${DOCTOR}. If the other servers have quorum, replace-server --set server=NAME loses nothing; only with no sound member left, run restore-snapshot.`,
    endedBy: ['started', 'tested', 'serving', 'reset'],
    notNear: 'containerd',
    curedByReplacing: true,
  }),
  cause('sqlite-damaged', {
    patterns: [
      { phrases: ['database disk image is malformed'], with: /k3s|kine|kubernetes|rpc error|\/registry\/|compact/i },
    ],
    message: "K3s's SQLite datastore is damaged; this server does not use etcd",
    remedy:
      'Stop K3s and copy server/db and server/token. Then put back a backup of state.db, or try ".recover" in sqlite3 on the copy.',
  }),
  cause('corrupt-alarm', {
    patterns: [
      'etcdserver: corrupt cluster',
      'alarm:CORRUPT',
      'ALARM CORRUPT',
      'CORRUPT alarm',
      'Detected compaction hash mismatch',
      { phrases: ['alarm raised', 'alarm activated', 'Alarm on etcd', 'due to an alarm'], with: /CORRUPT/ },
    ],
    message:
      "etcd found that its members' data differs, and refuses requests; the member that logs this may be a sound one",
    remedy:
      'Copy server/db/etcd on every server. Do not disarm the alarm while the member that differs is in the cluster.',
    next: `${DOCTOR} names that member; then run replace-server --set server=NAME.`,
    endedBy: ['disarmed', 'reset'],
  }),
  cause('nospace', {
    patterns: [
      'database space exceeded',
      'etcdserver: no space',
      'alarm:NOSPACE',
      'ALARM NOSPACE',
      'message exceeded backend quota',
      { phrases: ['alarm raised', 'Alarm on etcd', 'due to an alarm'], with: /NOSPACE/ },
    ],
    message: 'the etcd database has reached its quota, and refuses writes',
    remedy:
      'Save a snapshot, and check that the disk has room for a second copy of the database. If the data really is that large, raise quota-backend-bytes in etcd-arg on every server. A restore does not help: the alarm is in the snapshot too.',
    next: 'Run reclaim-space.',
    endedBy: ['disarmed', 'started'],
  }),
  cause('etcd-downgraded', {
    patterns: [
      'cluster cannot be downgraded',
      'invalid downgrade; server version',
      'incompatible with current running cluster',
      'Failed to validate schema',
      'unsupported storage version',
    ],
    message: "this release's etcd does not fit the version of its data or of the other members",
    remedy:
      'Install the release that last ran there, or that the others run. Going back needs a snapshot taken by the older release.',
    endedBy: ['started', 'serving', 'reset'],
  }),
  cause('bootstrap-missing', {
    patterns: [
      { phrases: ['no bootstrap data found', 'no bootstrap data is available'], with: /fatal|FATA|Error: |Shutdown/ },
    ],
    message: "the datastore holds no copy of the cluster's keys that this server can find",
    remedy:
      'Copy server/db, server/tls, server/cred and server/token first. Check the token, and whether the database is empty, comes from an unfinished first start, or is from another kind of cluster.',
    endedBy: ['started', 'reset'],
  }),
  cause('defragment-failed', {
    patterns: [
      {
        phrases: ['failed to defragment etcd database'],
        unless: /no space|learner|connection refused|Unavailable|permission denied/,
      },
    ],
    message: 'the defragmentation at start-up did not finish, which happens with a large database or a slow disk',
    remedy: DEFRAGMENT,
    endedBy: ['started', 'tested', 'reset'],
  }),
  symptom('defragment-failed', {
    patterns: [{ phrases: ['Defragmenting etcd database'], times: 3 }],
    message: 'start-up defragments again and again: either that runs out of time, or a later check of etcd fails',
    remedy: `Look for "Failed to test" in the log, which says which. ${DEFRAGMENT}`,
    endedBy: ['started', 'tested', 'reset', 'defragmented'],
  }),
  hint('etcd-slow', {
    patterns: [
      'slow fdatasync',
      'wal: sync duration of',
      { phrases: ['leader failed to send out heartbeat', 'server is likely overloaded'], times: 2 },
      { phrases: ['apply request took too long', 'took too long ('], times: 5 },
    ],
    message: 'etcd was slow to write or answer: the disk, the CPU or the network may be overloaded',
    remedy: 'Measure the latency of the disk under server/db, and see what else uses it. A restore does not help.',
  }),
];
