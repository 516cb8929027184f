# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: rehearse
summary: Really restore a disposable cluster, time it, and check what came back.
steps:
  - { id: approve, uses: approval }
  - { id: healthy, uses: check, timeout: 2m, expect: { etcd: healthy } }
  - { id: first-canary, uses: write-canary, with: { name: first } }
  - { id: save, uses: save-snapshot, nodes: seed, with: { name: rehearsal } }
  - { id: second-canary, uses: write-canary, with: { name: second } }
  - { id: stop, uses: stop-service, nodes: servers, parallel: all }
  - { id: killall, uses: killall, nodes: servers, parallel: all }
  - { id: reset, uses: cluster-reset, nodes: seed, with: { from: staged } }
  - { id: restart, uses: start-service, nodes: seed, expect: { etcd: sole-voter } }
  - { id: control-planes, uses: start-service, nodes: control-planes, parallel: all }
  - { id: wipe-db, uses: wipe-db, nodes: peers, parallel: all }
  - { id: rejoin, uses: rejoin, nodes: peers }
  - id: verify
    uses: check
    expect: { etcd: healthy, data: identical, api: serving, service: active, lease: renewed }
  - { id: canaries, uses: check-canaries, with: { present: first, absent: second } }
  - { id: agents, uses: restart-service, nodes: agents, parallel: 20, expect: { lease: renewed } }
