# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: migrate-rancher
summary: Move Rancher to this cluster from a backup, and reconnect its downstream nodes.
inputs:
  backup: { type: string, description: "s3://BUCKET/KEY, or a name in this cluster's bucket and folder." }
  downstream: { type: string, description: "Names of the downstream clusters' files, separated by commas." }
  previous: { type: string, required: false, description: "The name of the old cluster's file, to stop its Rancher." }
  version: { type: string, required: false, description: The version of Rancher that you expect in the backup. }
  hostname: { type: string, required: false, description: The hostname that you expect in the backup. }
  wait: { type: duration, default: 15m, description: How long to wait for Rancher to renew the tokens by itself. }
  patience:
    {
      type: duration,
      default: 5m,
      description: 'How long the backup operator may keep failing, and how long one node may take.',
    }
  replaceTokens:
    type: boolean
    default: true
    description: Whether to offer to write tokens on the nodes that a reinstall does not fix.
  rancherRepo: { type: string, default: 'https://releases.rancher.com/server-charts/latest' }
  backupRepo: { type: string, default: 'https://charts.rancher.io' }
  backupChart:
    { type: string, required: false, description: "rancher-backup's version. Default: the newest that fits." }
  certManagerRepo: { type: string, default: 'https://charts.jetstack.io' }
  certManagerChart: { type: string, default: v1.17.2, description: "cert-manager's version." }
steps:
  - { id: approve, uses: approval }
  - id: inspect
    uses: inspect-rancher-backup
    with:
      backup: $inputs.backup
      downstream: $inputs.downstream
      previous: $inputs.previous
      version: $inputs.version
      hostname: $inputs.hostname
      backupChart: $inputs.backupChart
      encryptionConfig: { env: RANCHER_ENCRYPTION_CONFIG }
      secretValues: { env: RANCHER_VALUES }
      tlsCert: { env: RANCHER_TLS_CERT }
      tlsKey: { env: RANCHER_TLS_KEY }
  # First, so that the previous Rancher still serves if this cluster cannot install charts.
  - { id: operator, uses: install-backup-operator, with: { repo: $inputs.backupRepo } }
  - { id: stop-previous, uses: stop-rancher }
  # With an expectation, skipping this step fails the run.
  - { id: restore, uses: restore-rancher, with: { patience: $inputs.patience }, expect: { api: serving } }
  - { id: local, uses: adapt-local-cluster }
  - { id: tls, uses: provide-rancher-tls, with: { repo: $inputs.certManagerRepo, version: $inputs.certManagerChart } }
  - { id: rancher, uses: install-rancher, with: { repo: $inputs.rancherRepo } }
  - { id: switch-dns, uses: approval }
  - { id: dns, uses: await-rancher-dns, with: { downstream: $inputs.downstream } }
  - { id: tunnels, uses: await-cluster-agents, with: { downstream: $inputs.downstream, patience: $inputs.patience } }
  - id: agents
    include: repair-rancher-agents
    with:
      downstream: $inputs.downstream
      wait: $inputs.wait
      patience: $inputs.patience
      replaceTokens: $inputs.replaceTokens
      askFirst: false
  - { id: back-up, uses: back-up-rancher, with: { patience: $inputs.patience } }
