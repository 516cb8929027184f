# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: add-server
summary: Join a new or returning server to the cluster, with no outage.
inputs:
  server:
    {
      type: node,
      description: 'The server to join. It must be in the cluster file, with the same distribution installed as on the others.',
    }
  drain: { type: boolean, default: true, description: Whether to evict its pods first. }
steps:
  - { id: approve, uses: approval }
  - { id: quorum, uses: check, nodes: seed, expect: { etcd: voter } }
  - { id: outside, uses: check, nodes: $inputs.server, expect: { member: absent } }
  - { id: drain, uses: drain, nodes: $inputs.server, when: $inputs.drain }
  - { id: stop, uses: stop-service, nodes: $inputs.server }
  - { id: killall, uses: killall, nodes: $inputs.server }
  - { id: settings, uses: copy-settings, nodes: $inputs.server }
  - { id: wipe-db, uses: wipe-db, nodes: $inputs.server }
  - { id: tidy, uses: tidy-nodes }
  - { id: rejoin, uses: rejoin, nodes: $inputs.server }
  - { id: verify, uses: check, expect: { etcd: healthy, data: identical, api: serving, service: active } }
  - { id: uncordon, uses: uncordon, nodes: $inputs.server }
