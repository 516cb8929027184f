# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: drill
summary: Prove that a snapshot restores, in a scratch database. Changes nothing.
inputs:
  snapshot:
    {
      type: snapshot,
      default: latest,
      description: 'A name, a path, an s3:// URL, latest, before:<time>, at:<time> or revision:<n>.',
    }
  maxAge: { type: duration, default: 25h, description: An older snapshot fails the drill. }
  require:
    { type: string, required: false, description: 'Objects that it must hold: KIND/NAMESPACE/NAME, with commas.' }
steps:
  - { id: drill, uses: drill, with: { snapshot: $inputs.snapshot, maxAge: $inputs.maxAge, require: $inputs.require } }
