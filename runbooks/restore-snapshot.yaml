# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: restore-snapshot
summary: Roll the cluster back to a snapshot.
inputs:
  snapshot:
    { type: snapshot, description: 'A name, a path, an s3:// URL, latest, before:<time>, at:<time> or revision:<n>.' }
  restartPods:
    {
      type: boolean,
      default: false,
      description: 'Whether to also restart the pods on agents, a few agents at a time.',
    }
steps:
  - { id: stage, uses: stage-snapshot, nodes: seed, with: { snapshot: $inputs.snapshot } }
  - { id: approve, uses: approval }
  - { id: stop, uses: stop-service, nodes: servers, parallel: all, expect: { service: stopped } }
  - { id: killall, uses: killall, nodes: servers, parallel: all, expect: { etcd: down } }
  - { id: reset, uses: cluster-reset, nodes: seed, with: { from: staged }, expect: { etcd: down, data: snapshot } }
  - { id: restart, uses: start-service, nodes: seed, expect: { etcd: sole-voter } }
  # Before the peers: etcd-only servers cannot finish starting without an API server.
  - { id: control-planes, uses: start-service, nodes: control-planes, parallel: all }
  - { id: tidy, uses: tidy-nodes }
  - { id: wipe-db, uses: wipe-db, nodes: peers, parallel: all, expect: { database: absent } }
  - { id: rejoin, uses: rejoin, nodes: peers, expect: { etcd: voter } }
  - id: verify
    uses: check
    expect: { etcd: healthy, data: identical, api: serving, service: active, lease: renewed }
  # They register again, and learn where the servers are now.
  - { id: agents, uses: restart-service, nodes: agents, parallel: 20, expect: { lease: renewed } }
  - { id: pods, uses: restart-pods, nodes: agents, parallel: 10%, when: $inputs.restartPods }
