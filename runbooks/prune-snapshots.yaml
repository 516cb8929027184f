# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: prune-snapshots
summary: Delete old snapshots from all servers and the bucket.
inputs:
  keep:
    {
      type: number,
      required: false,
      description: How many snapshots to keep of each name. Those that the servers take at the same time count as one.,
    }
  olderThan: { type: duration, required: false, description: Delete only snapshots that are older than this. }
steps:
  - { id: approve, uses: approval }
  - { id: prune, uses: prune-snapshots, with: { keep: $inputs.keep, olderThan: $inputs.olderThan } }
