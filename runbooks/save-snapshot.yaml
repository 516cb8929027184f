# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: save-snapshot
summary: Save a snapshot, and verify the file and its upload.
inputs:
  name: { type: string, default: on-demand, description: "The first part of the file's name." }
steps:
  - { id: save, uses: save-snapshot, with: { name: $inputs.name } }
