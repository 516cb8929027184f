# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: prune-snapshots
summary: Delete old snapshots from all servers and the bucket.
inputs:
  keep: { type: number, required: false, description: How many rounds of each series stay. }
  olderThan: { type: duration, required: false, description: Nothing younger is deleted. }
steps:
  - { id: approve, uses: approval }
  - { id: prune, uses: prune-snapshots, with: { keep: $inputs.keep, olderThan: $inputs.olderThan } }
