# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: remove-server
summary: Take a server out of etcd permanently, while the other servers keep running.
inputs:
  server: { type: member, description: "A server's name. For a member that has no server, its name or id." }
  drain: { type: boolean, default: true, description: Whether to evict its pods first. }
steps:
  - { id: approve, uses: approval }
  - { id: quorum, uses: check, nodes: seed, expect: { etcd: voter } }
  - { id: drain, uses: drain, nodes: $inputs.server, when: $inputs.drain }
  # A removed server restarts by itself, and then rejoins or founds a cluster (k3s-io/k3s#4023).
  - { id: stand-down, uses: stand-down, nodes: $inputs.server }
  # Before killall, since one of two voters has no quorum.
  - { id: remove, uses: remove-member, with: { server: $inputs.server } }
  - { id: stop, uses: stop-service, nodes: $inputs.server }
  - { id: killall, uses: killall, nodes: $inputs.server }
  - { id: wipe-db, uses: wipe-db, nodes: $inputs.server }
  - { id: tidy, uses: tidy-nodes }
  - { id: verify, uses: check, expect: { etcd: healthy, api: serving } }
