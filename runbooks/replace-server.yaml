# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: replace-server
summary: Give one server a fresh copy of the data, while the other servers keep running.
inputs:
  server: { type: node, description: The server whose etcd member is broken. }
  drain: { type: boolean, default: true, description: Whether to evict its pods first. }
steps:
  - { id: approve, uses: approval }
  - { id: quorum, uses: check, nodes: seed, expect: { etcd: voter } }
  - { id: drain, uses: drain, nodes: $inputs.server, when: $inputs.drain }
  - { id: stand-down, uses: stand-down, nodes: $inputs.server }
  # Before killall, since one of two voters has no quorum.
  - { id: remove, uses: remove-member, with: { server: $inputs.server } }
  - { id: stop, uses: stop-service, nodes: $inputs.server }
  - { id: killall, uses: killall, nodes: $inputs.server }
  - { id: settings, uses: copy-settings, nodes: $inputs.server }
  - { id: wipe-db, uses: wipe-db, nodes: $inputs.server }
  - { id: tidy, uses: tidy-nodes }
  - { id: rejoin, uses: rejoin, nodes: $inputs.server }
  - { id: verify, uses: check, expect: { etcd: healthy, data: identical, api: serving, service: active } }
  - { id: uncordon, uses: uncordon, nodes: $inputs.server }
