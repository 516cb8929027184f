# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: list-snapshots
summary: List the snapshots on the servers and in the bucket. Changes nothing.
steps:
  - { id: list, uses: list-snapshots }
