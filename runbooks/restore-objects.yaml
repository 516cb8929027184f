# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: restore-objects
summary: Bring objects back from a snapshot, with no rollback and no outage.
inputs:
  snapshot:
    { type: snapshot, description: 'A name, path, s3:// URL, latest, before:<time>, at:<time>, revision:<n> or now.' }
  namespaces:
    { type: string, required: false, description: 'These namespaces and what is in them, separated by commas.' }
  kinds: { type: string, required: false, description: 'Kinds as kubectl takes them, separated by commas.' }
  names: { type: string, required: false, description: 'NAME or KIND/NAME, separated by commas.' }
  selector: { type: string, required: false, description: A label selector. }
  deleted:
    type: boolean
    default: false
    description: 'Bring back only the objects that were deleted shortly before the snapshot was taken.'
  existing:
    { type: string, default: keep, description: 'What to do with an object that still exists: keep or replace.' }
steps:
  - { id: approve, uses: approval }
  - id: restore
    uses: restore-objects
    with:
      snapshot: $inputs.snapshot
      namespaces: $inputs.namespaces
      kinds: $inputs.kinds
      names: $inputs.names
      selector: $inputs.selector
      deleted: $inputs.deleted
      existing: $inputs.existing
  - { id: verify, uses: verify-objects }
