# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: rebuild
summary: Bring a cluster whose servers are all gone onto new machines, from a snapshot and the token.
inputs:
  snapshot:
    { type: snapshot, description: 'A name, a path, an s3:// URL, latest, before:<time>, at:<time> or revision:<n>.' }
  leaveOut:
    { type: string, required: false, description: 'Settings of the old servers to leave out, separated by commas.' }
steps:
  - { id: stage, uses: stage-snapshot, nodes: seed, with: { snapshot: $inputs.snapshot } }
  - { id: approve, uses: approval }
  - { id: stop, uses: stop-service, nodes: servers, parallel: all, expect: { service: stopped } }
  - { id: killall, uses: killall, nodes: servers, parallel: all, expect: { etcd: down } }
  # In turn, so that the snapshot is fetched once if they need its agent token.
  - { id: settings, uses: recover-settings, nodes: servers, with: { leaveOut: $inputs.leaveOut } }
  - { id: reset, uses: cluster-reset, nodes: seed, with: { from: staged }, expect: { etcd: down, data: snapshot } }
  - { id: restart, uses: start-service, nodes: seed, expect: { etcd: sole-voter } }
  - { id: control-planes, uses: start-service, nodes: control-planes, parallel: all }
  - { id: tidy, uses: tidy-nodes }
  - { id: wipe-db, uses: wipe-db, nodes: peers, parallel: all, expect: { database: absent } }
  - { id: rejoin, uses: rejoin, nodes: peers, expect: { etcd: voter } }
  - id: verify
    uses: check
    expect: { etcd: healthy, data: identical, api: serving, service: active, lease: renewed }
  - { id: agents, uses: point-agent, nodes: agents, parallel: 20, expect: { lease: renewed } }
  - { id: backup, uses: save-snapshot, with: { name: rebuilt } }
