# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: drill
summary: Test that a snapshot can be restored, in a temporary database. Changes nothing.
inputs:
  snapshot:
    {
      type: snapshot,
      default: latest,
      description: 'A name, a path, an s3:// URL, latest, before:<time>, at:<time> or revision:<n>.',
    }
  maxAge: { type: duration, default: 25h, description: The drill fails if the snapshot is older than this. }
  require:
    {
      type: string,
      required: false,
      description: 'Objects that the snapshot must contain, as KIND/NAMESPACE/NAME, separated by commas.',
    }
steps:
  - { id: drill, uses: drill, with: { snapshot: $inputs.snapshot, maxAge: $inputs.maxAge, require: $inputs.require } }
