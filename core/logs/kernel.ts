import { nearby } from './signature.js';

const WHICH_DISK =
  'See with "lsblk" and "findmnt" whether the data directory is on it: it may be only a pod\'s volume. If it is, copy server/token and the snapshots off the host before you repair it.';

/** What the kernel logs, with no level. Its lines do not say whom a fault hurts. */
export const KERNEL = [
  nearby('disk-failing', {
    patterns: [
      'Remounting filesystem read-only',
      'EXT4-fs error',
      // Empty floppy and CD drives fail every read.
      { phrases: ['I/O error, dev ', 'Buffer I/O error', 'metadata I/O error'], unless: /\b(fd|sr)\d/ },
    ],
    message: 'the kernel reports errors of a disk or a file system',
    remedy: WHICH_DISK,
    endedBy: ['started'],
  }),
  nearby('disk-failing', {
    patterns: [{ phrases: ['blocked for more than '], with: /INFO: task / }],
    message: 'a process has hung in the kernel for minutes, most often on a disk or a network mount',
    remedy: `The call trace after that line names the file system. ${WHICH_DISK}`,
    endedBy: ['started'],
  }),
  nearby('out-of-memory', {
    patterns: [{ phrases: ['Out of memory: Kill'], unless: /Memory cgroup/ }],
    message: 'the host ran out of memory, and the kernel killed a process',
    remedy: 'Check "free -m", and what else runs there. A restore does not help.',
    endedBy: ['started'],
  }),
  nearby('network-failed', {
    patterns: ['table full, dropping packet'],
    message: "the kernel's table of connections is full, so it drops new ones",
    remedy: "Raise kube-proxy's conntrack-max-per-core, or net.netfilter.nf_conntrack_max where no kube-proxy runs.",
    endedBy: ['started'],
  }),
];
