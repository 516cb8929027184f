import { WORDS } from './distros.js';
import { cause, DOCTOR, maybeMeant, symptom } from './signature.js';

const NOT_A_MEMBER = ['not a member of the etcd cluster', 'this server is a not a member'];
/** The address after "expect:" is in the list before it. */
const SAME_ADDRESS = /=https:\/\/(\S{1,50}):2380.*expect: [^\s=]*=(https:\/\/)?\1(?![\w.])/;
const SAME_NAME = /[[ ](\S{1,100})=https:.*expect: \1=/;
const TOO_MANY_LEARNERS = ['too many learner'];
const LEARNERS_AT_START = 'membership: too many learner';
const NEEDS_ADDRESS =
  'Before it starts again, check that its "server" setting names a live server: without one, a server with no database starts a second cluster.';
const ONE_AT_A_TIME =
  'Join servers one at a time. If a learner stays one, read its log, and check ports 2379 and 2380 between it and the others, both ways.';

export const MEMBERSHIP = [
  cause('second-cluster', {
    patterns: [
      {
        phrases: ['Starting etcd for new cluster', 'Managed etcd cluster initializing'],
        after: ['tombstone', 20_000],
        unless: /cluster-reset=true/,
      },
    ],
    message: 'after its removal this server started a new, empty cluster instead of rejoining',
    remedy:
      'Stop it and take it out of the load balancer, so that nothing joins it or writes to it. Keep server/db/etcd-backup-*, and set "server" to a server of the real cluster.',
    next: `Run ${DOCTOR}, then replace-server --set server=NAME.`,
    endedBy: ['joined', 'reset'],
    curedByReplacing: true,
  }),
  cause('cluster-id-mismatch', {
    patterns: ['cluster ID mismatch'],
    message:
      'two members belong to different etcd clusters, as when one kept its old database through a restore; both sides log this',
    remedy:
      'Find out which side has the data that you want before you wipe anything. On the other, stop the service and move server/db/etcd aside. Do not delete server/db: it holds the local snapshots.',
    next: `${DOCTOR} shows the sides, and replace-server --set server=NAME rejoins a server.`,
    endedBy: ['started'],
    curedByReplacing: true,
  }),
  cause('address-changed', {
    patterns: [
      { phrases: NOT_A_MEMBER, unless: SAME_ADDRESS },
      { phrases: NOT_A_MEMBER, with: SAME_NAME },
    ],
    message: "etcd's member list does not have this server at its present address",
    remedy:
      'Compare "Found" with "expect". If you can, give the host its old address back and pin node-ip: that loses nothing.',
    next: 'Otherwise run replace-server --set server=NAME if other servers have quorum, and recover-quorum only if they do not, or if this is the only server.',
    endedBy: ['started', 'tested', 'reset'],
  }),
  cause('address-changed', {
    patterns: [{ phrases: ['bind: cannot assign requested'], with: /:(2379|2380): bind/ }],
    message: 'etcd is set to listen on an address that this host does not have',
    remedy:
      'Compare node-ip with "ip address": the interface may not be up yet. If you can, give the host its old address back.',
    next: 'Otherwise correct node-ip. Then run replace-server --set server=NAME if other servers have quorum, or recover-quorum if this is the only server.',
    endedBy: ['started', 'tested', 'serving', 'reset'],
  }),
  // https://github.com/etcd-io/etcd/issues/13119, https://github.com/k3s-io/k3s/issues/5070
  cause('removal-panic', {
    patterns: ['unexpected removal of unknown remote peer'],
    message: 'etcd crashed while replaying the removal of a member, which is a known bug of etcd 3.5.0',
    remedy:
      'Do not wipe the database: this is no sign of damage. Install a later patch release, with etcd 3.5.1 or later, on this server.',
    endedBy: ['started', 'tested', 'reset'],
  }),
  cause('stale-member', {
    patterns: [
      'duplicate node name found',
      'Peer URLs already exists',
      'peerURL exists',
      { phrases: ['has already been bootstrapped'], with: /member \w+ has/ },
      { phrases: NOT_A_MEMBER, with: SAME_ADDRESS, unless: SAME_NAME },
    ],
    message: "etcd still lists an earlier member with this server's name or address",
    remedy:
      'Check that no other live host has that name or address, and that any other servers have quorum. Then remove the old member, and see it gone from the member list. Wiping this server again does not help.',
    next: 'replace-server --set server=NAME does that. If this is the only server, keep its database and run recover-quorum.',
    endedBy: ['started', 'tested', 'reset'],
  }),
  cause('member-removed', {
    patterns: ['tombstone file has been detected but'],
    message: 'this server was removed from etcd, and has no address to rejoin',
    remedy:
      'Set "server" to a live server, if there is one. Do not delete server/db while it has none: it would start a second cluster.',
    next: `add-server --set server=NAME brings it back. With no other server left, ${DOCTOR} says what can be restored.`,
    endedBy: ['started', 'joined', 'reset'],
    curedByReplacing: true,
  }),
  cause('settings-differ', {
    patterns: ['critical configuration value mismatch', 'critical configuration mismatched'],
    message: 'this server may not join, because a setting that must be the same on every server differs',
    remedy:
      'The lines before it name the setting. Change it on the joining server, not on those that run: changing a CIDR there breaks the cluster.',
    endedBy: ['started', 'joined'],
  }),
  cause('join-target-without-etcd', {
    patterns: [
      { phrases: ['server-bootstrap: 400'], with: /400 Bad Request/ },
      'but embedded etcd is not enabled',
      { phrases: [': etcd disabled'], with: /response to|bootstrap|preparing server/ },
    ],
    message: 'the server at the join address has no embedded etcd to join: it uses SQLite or an external datastore',
    remedy:
      'If it uses SQLite, copy its server/db, and restart it with cluster-init, which moves its data to etcd. If it has a datastore-endpoint, give the joining server the same one.',
    endedBy: ['joined'],
  }),
  cause('leftover-members', {
    // A refused join says "etcdserver:" instead.
    patterns: [{ phrases: [LEARNERS_AT_START], with: /fatal|FATA|bootstrap failed|Shutdown/ }],
    message:
      'etcd 3.6 does not start, because its database lists several learners: after an upgrade from 3.5, most likely members that left or were promoted long ago',
    remedy:
      'Upgrade no further server, and copy server/db/etcd. While another server still runs etcd 3.5, bring all of them to a release with etcd 3.5.26, such as v1.32.12 or v1.33.8, which corrects the list. If none does, or this is the only server, install such a release here, and restore a snapshot from before the upgrade only if its etcd refuses the data. Then upgrade again.',
    next: `Run ${DOCTOR}, which names leftover members on the servers that serve.`,
    endedBy: ['started', 'tested', 'serving', 'reset'],
  }),
  cause('stuck-learner', {
    patterns: [{ phrases: TOO_MANY_LEARNERS, with: /fatal|FATA|join failed/, unless: new RegExp(LEARNERS_AT_START) }],
    message: 'the join was refused because another server is still a learner, and etcd allows only one',
    remedy: ONE_AT_A_TIME,
    next: `${DOCTOR} names the learner.`,
    endedBy: ['started', 'tested', 'joined'],
  }),
  maybeMeant('member-removed', {
    patterns: [
      'has been permanently removed',
      'data-dir used by this member must be removed',
      'node has been removed from the cluster',
      'tombstone file has been detected, removing',
    ],
    message: 'this member was removed from etcd, which is normal if somebody meant it',
    remedy: `If it was meant, stop and disable the unit. If not, look for a deleted Node, a reset on another server, or an ${WORDS.removeAnnotation.either} annotation that came back with a snapshot. ${NEEDS_ADDRESS}`,
    next: 'add-server --set server=NAME brings it back.',
    endedBy: ['joined', 'reset'],
    curedByReplacing: true,
  }),
  symptom('stuck-learner', {
    patterns: [
      ...TOO_MANY_LEARNERS,
      'stalled at RaftAppliedIndex',
      {
        phrases: ['has not yet been promoted', 'can only promote a learner member', 'not supported for learner'],
        times: 5,
      },
    ],
    message: 'a joining server is still a learner, and no other can join meanwhile; for a minute or so that is normal',
    remedy: ONE_AT_A_TIME,
    next: `${DOCTOR} names the learner.`,
    endedBy: ['started', 'tested', 'promoted', 'joined'],
  }),
  symptom('stale-member', {
    patterns: ['etcdserver: unhealthy cluster'],
    message:
      'etcd refuses a change of membership while a listed member is not connected: one is down, is gone but still listed, or joined seconds ago',
    remedy:
      'Compare the member list with the servers that exist. Bring the missing one back, or remove it if it is gone for good.',
    next: `${DOCTOR} names it, and remove-server --set server=NAME removes it.`,
    endedBy: ['started', 'tested', 'joined'],
  }),
  symptom('membership-refused', {
    patterns: ['not enough started members'],
    message:
      'etcd refuses a change of membership that would leave it without quorum, such as the removal of its last member',
    remedy: `Before another server joins, see whether this one's Node is being deleted or has an ${WORDS.removeAnnotation.either} annotation: that removal goes ahead as soon as it can. Otherwise look for a listed member that never started.`,
    next: `Run ${DOCTOR}.`,
    endedBy: ['joined', 'reset'],
  }),
  symptom('join-asks-itself', {
    patterns: [
      {
        phrases: ['Failed to get etcd MemberList'],
        after: ['joining', 1_000_000],
        atStart: true,
        unless: /Waiting to retrieve/,
      },
    ],
    message:
      'this server is asked for the member list while it is still joining, as when a load balancer or DNS name sends it to itself',
    remedy:
      'Set "server" to a live server\'s own address, or keep this one out of the pool until it is up, with a health check.',
    endedBy: ['started', 'tested', 'joined'],
  }),
  symptom('removed-member-calls', {
    patterns: [
      'rejected Raft message from removed member',
      'remote peer because it was removed',
      'reject message from removed member',
      { phrases: ['failed to find remote peer in cluster', 'failed to find member '], with: /in cluster/, times: 3 },
    ],
    message: 'a member that this cluster has removed, or does not know, still runs and calls it',
    remedy: 'Find the server with that member id, and stop its service. This member is not at fault.',
    next: `${DOCTOR} names it.`,
    endedBy: ['connected', 'reset'],
  }),
  symptom('join-failed', {
    addsReason: true,
    patterns: [
      'MemberAdd request timed out',
      'Waiting to retrieve etcd cluster member list',
      'member count is unequal',
      'joining etcd cluster: etcdclient: no available endpoints',
      'failed to get cluster response',
      'error validating peerURLs',
      'cannot fetch cluster info from peer urls',
      'could not retrieve cluster information from the given',
      { phrases: ['join failed: '], with: /etcd (cluster )?join failed: .{0,80}(deadline exceeded|timed out)/i },
    ],
    message: "a joining member could not reach the cluster's etcd, or was given a member list that does not fit",
    remedy:
      'Check ports 2379 and 2380 between the servers, node-ip, proxy variables, and that the others have quorum and list no half-joined member.',
    next: `Run ${DOCTOR}.`,
    endedBy: ['started', 'tested', 'serving'],
  }),
];
