# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: undo-objects
summary: Undo what a run of restore-objects wrote.
inputs:
  operation:
    type: string
    required: false
    description: "An operation's id, or that of one of its runs. Default: the last that restored objects."
steps:
  - { id: approve, uses: approval }
  - { id: undo, uses: undo-objects, with: { operation: $inputs.operation } }
