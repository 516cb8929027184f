# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: recover-quorum
summary: Rebuild the cluster from the remaining server with the newest data. It needs no saved snapshot.
inputs:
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
  - { id: reset, uses: cluster-reset, nodes: seed, with: { from: current } }
  # Members that joined after a plain reset have differed in silence (rancher/rke2#2991), and never after a restore.
  - { id: save, uses: stage-database, nodes: seed }
  - { id: restore, uses: cluster-reset, nodes: seed, with: { from: staged } }
  - { id: restart, uses: start-service, nodes: seed, expect: { etcd: sole-voter } }
  - { id: control-planes, uses: start-service, nodes: control-planes, parallel: all }
  - { id: tidy, uses: tidy-nodes }
  - { id: wipe-db, uses: wipe-db, nodes: peers, parallel: all }
  - { id: rejoin, uses: rejoin, nodes: peers }
  - id: verify
    uses: check
    expect: { etcd: healthy, data: identical, api: serving, service: active, lease: renewed }
  - { id: agents, uses: restart-service, nodes: agents, parallel: 20, expect: { lease: renewed } }
  - { id: pods, uses: restart-pods, nodes: agents, parallel: 10%, when: $inputs.restartPods }
