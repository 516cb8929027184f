# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: migrate-to-etcd
summary: Move a K3s server from SQLite to embedded etcd, so that more servers can join.
steps:
  - { id: approve, uses: approval }
  - { id: save, uses: save-snapshot, with: { name: before-etcd } }
  - { id: stop, uses: stop-service, nodes: servers, parallel: all }
  - { id: killall, uses: killall, nodes: servers, parallel: all }
  - { id: convert, uses: convert-database, nodes: seed }
  - { id: reset, uses: cluster-reset, nodes: seed, with: { from: staged }, expect: { etcd: down, data: snapshot } }
  - { id: start, uses: start-service, nodes: seed, expect: { etcd: sole-voter } }
  - { id: verify, uses: check, expect: { etcd: healthy, api: serving, service: active, lease: renewed } }
  - { id: agents, uses: restart-service, nodes: agents, parallel: 20, expect: { lease: renewed } }
  # No earlier snapshot can be restored on etcd.
  - { id: save-etcd, uses: save-snapshot, with: { name: first-on-etcd } }
