# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: undo
summary: Return the cluster to what it was before an operation.
inputs:
  operation:
    type: string
    required: false
    description: "An operation's id, or that of one of its runs. Default: the last that stopped a service."
  verify:
    {
      type: boolean,
      default: true,
      description: Whether to check at the end that the cluster is healthy. Use false if it was broken before.,
    }
  onlyFree:
    type: boolean
    default: false
    description: Only end an unfinished operation, so that another restore can begin. The data stays as it is, and stopped servers stay locked.
  restartPods:
    {
      type: boolean,
      default: false,
      description: 'Whether to also restart the pods on agents, a few agents at a time.',
    }
steps:
  - { id: approve, uses: approval }
  - { id: stop, uses: stop-service, nodes: servers, parallel: all }
  - { id: killall, uses: killall, nodes: servers, parallel: all }
  - id: put-back
    uses: put-back
    nodes: servers
    parallel: all
    with: { operation: $inputs.operation, onlyFree: $inputs.onlyFree }
  - { id: put-back-agents, uses: put-back-agent, nodes: agents, parallel: 20 }
  # Once the restored cluster has served, the old files would take etcd's revision backwards. These steps then rebuild
  # from the newest of them, as recover-quorum does. Otherwise they are skipped, and "start" runs instead.
  - { id: reset, uses: cluster-reset, nodes: seed, with: { from: current } }
  - { id: save, uses: stage-database, nodes: seed }
  - { id: restore, uses: cluster-reset, nodes: seed, with: { from: staged } }
  - { id: restart, uses: start-service, nodes: seed, expect: { etcd: sole-voter } }
  - { id: control-planes, uses: start-service, nodes: control-planes, parallel: all }
  - { id: tidy, uses: tidy-nodes }
  - { id: wipe-db, uses: wipe-db, nodes: peers, parallel: all }
  - { id: rejoin, uses: rejoin, nodes: peers }
  # Together, since no member has quorum alone.
  - { id: start, uses: start-service, nodes: servers, parallel: all }
  - id: verify
    uses: check
    when: $inputs.verify
    expect: { etcd: healthy, data: identical, api: serving, service: active, lease: renewed }
  - { id: agents, uses: restart-service, nodes: agents, parallel: 20, expect: { lease: renewed } }
  - { id: pods, uses: restart-pods, nodes: agents, parallel: 10%, when: $inputs.restartPods }
