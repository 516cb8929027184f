/** What an action does. Code that has to reason about steps goes by these, and never by an action's name. */
export type Effect =
  /** It changes a host or the cluster, so its run claims the servers. */
  | 'changes'
  /** It stops or starts a service, or moves data. From then on, only finishing the operation frees the cluster. */
  | 'disrupts'
  /** What it changes gives an undo nothing to reverse. */
  | 'needs-no-undo'
  /** It marks a Node as unschedulable, until a later step lifts that. */
  | 'cordons'
  /** It fences a unit and stops it. */
  | 'stops'
  /** It lifts a unit's fence and starts it. */
  | 'starts'
  /** It displaces the database and credentials of its nodes, and keeps them. */
  | 'moves-data'
  /** It makes the seed the only member of a new etcd cluster. */
  | 'resets'
  /** It makes new machines the servers of the cluster, in place of those that are gone. */
  | 'replaces-servers'
  | 'adds-member'
  | 'removes-member'
  /** It reverses an earlier operation. */
  | 'undoes'
  /** It runs the user's own script, of which nothing more is known. */
  | 'runs-script'
  /** It sends the user's own request, which may change something outside the cluster. */
  | 'sends-request'
  /** It writes Kubernetes objects from a snapshot, or reverses that. `undo` has nothing to do with it. */
  | 'changes-objects'
  /** It stops Rancher's agent, until a later step `hands-back` its nodes. */
  | 'pauses-rancher'
  | 'hands-back'
  | 'saves-snapshot'
  | 'drills'
  | 'asks-approval'
  /** It has no activity, only the check that follows every step. */
  | 'only-checks'
  /** It observes the cluster for itself, and so also works on one that preflight would refuse. */
  | 'stands-alone'
  /** Its failure is a verdict that nobody could mend, so it ends the run and does not block it. */
  | 'ends-run';

/** Makes a test of whether a step, a batch or a journal entry has any of these effects. */
export const does =
  (...wanted: Effect[]) =>
  ({ effects }: { effects: readonly Effect[] }) =>
    effects.some((effect) => wanted.includes(effect));
