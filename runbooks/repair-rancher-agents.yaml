# yaml-language-server: $schema=./runbook.schema.json
version: 1
name: repair-rancher-agents
summary: Renew the tokens of downstream nodes that a moved Rancher rejects.
inputs:
  downstream: { type: string, description: "Names of the downstream clusters' files, separated by commas." }
  wait: { type: duration, default: 0s, description: How long to wait for Rancher to renew the tokens by itself. }
  patience: { type: duration, default: 5m, description: How long one node may take. }
  replaceTokens:
    type: boolean
    default: true
    description: Whether to offer to write tokens on the nodes that a reinstall does not fix.
  askFirst:
    type: boolean
    default: true
    description: Whether to begin with an approval. A runbook that includes this one after its own turns that off.
steps:
  - { id: approve, uses: approval, when: $inputs.askFirst }
  - { id: find, uses: await-node-agents, with: { downstream: $inputs.downstream, wait: $inputs.wait } }
  - { id: reinstall, uses: reinstall-node-agents, with: { downstream: $inputs.downstream, patience: $inputs.patience } }
  - { id: approve-tokens, uses: approval, when: $inputs.replaceTokens, timeout: 1d }
  - id: replace-tokens
    uses: replace-agent-tokens
    when: $inputs.replaceTokens
    with: { downstream: $inputs.downstream, patience: $inputs.patience }
  - id: verify
    uses: verify-node-agents
    with: { downstream: $inputs.downstream, patience: $inputs.patience }
    # With an expectation, skipping this step fails the run.
    expect: { api: serving }
