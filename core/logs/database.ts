import { anyOf } from './log-line.js';
import { SQL_ANSWER } from './reasons.js';
import { cause, DOCTOR, hint, symptom, type Pattern, type Signature } from './signature.js';

/** These programs use bbolt too, and log its errors in the same words. */
const RUNTIME = /containerd|dockerd/;
const DEFRAGMENT =
  'Older releases allow it 30 seconds at each start. Copy server/db/etcd first; then upgrade, use a faster disk, or run "etcdutl defrag" with the server stopped.';

const DAMAGED = {
  message:
    "this member's own etcd database or log is damaged, or has lost entries; that says nothing about your backups",
  remedy:
    "Stop the service, copy server/db and server/token, and check the disk. Delete no WAL or snap file, and never reset the cluster from this member's data. A restore crashes on it too, until server/db/etcd is moved aside.",
  next: `Run ${DOCTOR}. If the other servers have quorum, replace-server --set server=NAME loses nothing; only with no sound member left, run restore-snapshot.`,
  endedBy: ['started', 'tested', 'serving', 'reset'],
  curedByReplacing: true,
} satisfies Partial<Signature>;

export const LOG_DAMAGED = cause('database-damaged', {
  ...DAMAGED,
  patterns: [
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
    { phrases: ['tocommit('], with: /is out of range/ },
    { phrases: ['is out of range ['], with: /state\.commit \d+ is out/ },
    {
      phrases: ['failed to read WAL', 'failed to repair WAL', 'read wal error'],
      unless: /permission denied|no space|too many open|already locked/,
    },
  ],
  message: "this member's own write-ahead log is damaged, or has lost entries; its database file may well be whole",
  remedy:
    'Stop the service, copy server/db and server/token, and check the disk. Delete no WAL or snap file. A plain --cluster-reset fails on this log, and a restore crashes on it too, until server/db/etcd is moved aside.',
  next: `Run ${DOCTOR}. If the other servers have quorum, replace-server --set server=NAME loses nothing. If not, recover-quorum can rebuild from the database file, which has the writes that no snapshot has.`,
});

const BBOLT: Pattern[] = [
  { phrases: ['failed to get all reachable pages', 'invalid freelist page', 'assertion failed: Page expected to be'] },
  { phrases: ['already freed', 'invalid page type'], with: /page \d+ already freed|panic/ },
  // Only the crashing goroutine, which comes first, says anything. A nil pointer is as often a bug of the caller.
  {
    phrases: ['bbolt.(*', 'boltdb/bolt.(*', 'bbolt/internal/'],
    after: ['crash', 2000],
    notAfter: ['nilPointer', 2000],
  },
];

const RUNTIME_DAMAGED = cause('runtime-database-damaged', {
  patterns: [
    ...BBOLT.map((pattern) => ({ ...pattern, with: RUNTIME })),
    { phrases: ['invalid database', 'checksum error'], with: /io\.containerd|meta(data)?\.db/ },
  ],
  message: "containerd's own database is damaged, and not etcd's",
  remedy:
    'Stop the service and its containers, and move agent/containerd aside: the node then fetches or imports its images again. Leave server/db alone. A restore does not help.',
  endedBy: ['started', 'runtime'],
});

export const DATABASE = [
  cause('disk-full', {
    patterns: [
      {
        phrases: ['no space left on device'],
        with: /etcd|server\/db|\/(wal|snap)\/|fatal|FATA|panic/,
        // The kernel says the same of other limits, and a pod's volume is not the server's disk.
        unless: anyOf(/inotify|watch|cgroup|keyring|kubelet\/pods|pull|snapshotter/, SQL_ANSWER),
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
    ...DAMAGED,
    patterns: [
      'failed to recover v3 backend',
      'recovering backend from snapshot error',
      'failed to find database snapshot file',
      "snap: snapshot file doesn't exist",
      'of the backend is missing',
      'does not match with snapshot (index',
      'found data inconsistency with peers',
      // etcd reads a revision from a key that is too short.
      'slice bounds out of range [:8] with capacity 5',
      'failed to unmarshal mvccpb.KeyValue',
      {
        phrases: ['failed to open database', 'cannot open database at'],
        with: /member\/snap\/db.{0,40}(invalid database|checksum error|file size too small|version mismatch)/,
      },
      { phrases: ['mvcc.bytesToRev'], after: ['crash', 2000] },
    ],
  }),
  cause('database-damaged', {
    ...DAMAGED,
    patterns: BBOLT.map((pattern) => ({ ...pattern, unless: RUNTIME })),
    near: { mark: 'containerd', instead: RUNTIME_DAMAGED },
  }),
  LOG_DAMAGED,
  RUNTIME_DAMAGED,
  cause('database-locked', {
    patterns: [
      'another etcd process is using',
      { phrases: ['file already locked'], unless: /purge|failed to lock file/ },
    ],
    message: "another process has etcd's files open, most often an etcd that outlived its service",
    remedy: 'See which with "fuser -v" on server/db/etcd/member/snap/db, and move no data while it runs.',
    endedBy: ['started', 'serving', 'reset'],
  }),
  // etcd logs this after ten seconds, whatever it waits for.
  symptom('database-locked', {
    patterns: ['db file is flocked by another process'],
    message: 'etcd is slow to open its database: another process has it open, or it is large and the disk is slow',
    remedy:
      'Run "fuser -v" on server/db/etcd/member/snap/db. If that shows only one process, wait. Move no data meanwhile.',
    endedBy: ['started', 'serving', 'reset'],
  }),
  cause('sqlite-damaged', {
    patterns: [
      {
        phrases: ['database disk image is malformed', 'file is not a database'],
        with: /storage endpoint|k3s|kine|kubernetes|rpc error|\/registry\/|compact/i,
      },
    ],
    message: "K3s's SQLite datastore is damaged; this server does not use etcd",
    remedy:
      'It needs a snapshot, or a backup of state.db. Keep the damaged file and its -wal. With none, try ".recover" in sqlite3 on a copy.',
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
      'etcd found data that does not match, and refuses requests; of several members, the one that logs this may be sound',
    remedy:
      'Copy server/db/etcd on every server. Do not disarm the alarm while the member that differs is in the cluster.',
    next: `Of several members, ${DOCTOR} names that one; then run replace-server --set server=NAME. On a single server, run it too and wipe nothing: the alarm may be left from former members.`,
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
      'cluster version of remote member is not compatible',
      'due to server version incompatibility',
    ],
    message: "this release's etcd does not fit the version of its data, or of any other members",
    remedy:
      'Install the release that last ran there, or that any other servers run. Going back needs a snapshot taken by the older release.',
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
  cause('bootstrap-ambiguous', {
    patterns: [{ phrases: ['found multiple bootstrap keys'], fatal: true }],
    message: "the datastore holds the cluster's keys more than once, each under another token",
    remedy:
      'Save a snapshot or copy server/db first. Find which key under /bootstrap belongs to the token in server/token, before you remove any other: the wrong choice loses the CAs.',
    endedBy: ['started', 'reset'],
  }),
  cause('defragment-failed', {
    patterns: [
      {
        phrases: ['failed to defragment etcd database'],
        with: /deadline exceeded|context canceled|>\s*$/,
        unless: /connection refused|Unavailable|connection error/,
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
  // A stack trace without its first line does not prove damage, so this has a code that wipes nothing.
  symptom('database-unopened', {
    patterns: ['etcdserver.openBackend', 'storage.OpenBackend', 'backend.newBackend'],
    message: 'etcd crashed while it opened its database, most often because that file is damaged',
    remedy:
      'Find the line that begins with "panic:", which says why. Copy server/db and server/token before any repair.',
    next: `${DOCTOR} reads the file, and names the repair: a rejoin if other servers have quorum, and else a restore.`,
    endedBy: ['started', 'tested', 'serving', 'reset'],
  }),
  // K3s copies the database while RKE2's etcd may still write to it: pkg/etcd/store/store.go.
  symptom('database-copy-stuck', {
    patterns: ['Opening etcd MVCC KV'],
    atEnd: true,
    message:
      'the log ends while the server opens a copy of its database, on which some releases hang if etcd wrote during the copying',
    remedy:
      'If it has been there for minutes, restart the unit, and install a later patch release. This is no sign of damage to the real database, so do not wipe or restore it.',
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
