# yaml-language-server: $schema=../runbooks/runbook.schema.json
# The shipped restore-snapshot, with a silence in Alertmanager from the approval to the end of the run.
#
#   export ALERTMANAGER_URL=http://alertmanager.example.com:9093
#   requorum run ./restore-silenced.yaml -c prod.yaml --set snapshot=latest
#
# That Alertmanager must run outside the cluster, whose API is down meanwhile.
version: 1
name: restore-silenced
summary: Roll the cluster back to an etcd snapshot, with its alerts silenced meanwhile.
inputs:
  snapshot:
    { type: snapshot, description: 'A name, a path, an s3:// URL, latest, before:<time>, at:<time> or revision:<n>.' }
  restartPods:
    {
      type: boolean,
      default: false,
      description: 'Whether to also restart the pods on agents, a few agents at a time.',
    }
steps:
  # An include would bring its approval with it, and the silence belongs between that and the first stop.
  - { id: stage, uses: stage-snapshot, nodes: seed, with: { snapshot: $inputs.snapshot } }
  - { id: approve, uses: approval }
  - id: silence
    uses: http
    with:
      url: { env: ALERTMANAGER_URL }
      path: [api, v2, silences]
      body:
        matchers:
          - { name: cluster, value: $run.cluster, isRegex: false }
          # requorum's own alerts, such as that this run is blocked, must still get through.
          - { name: alertname, value: 'Requorum.*', isRegex: true, isEqual: false }
        startsAt: $run.startedAt
        # It ends by itself, should nobody lift it.
        endsAt: $run.deadline
        createdBy: requorum
        comment: $run.id
  - { id: stop, uses: stop-service, nodes: servers, parallel: all, expect: { service: stopped } }
  - { id: killall, uses: killall, nodes: servers, parallel: all, expect: { etcd: down } }
  - { id: reset, uses: cluster-reset, nodes: seed, with: { from: staged }, expect: { etcd: down, data: snapshot } }
  - { id: restart, uses: start-service, nodes: seed, expect: { etcd: sole-voter } }
  - { id: control-planes, uses: start-service, nodes: control-planes, parallel: all }
  - { id: tidy, uses: tidy-nodes }
  - { id: wipe-db, uses: wipe-db, nodes: peers, parallel: all, expect: { database: absent } }
  - { id: rejoin, uses: rejoin, nodes: peers, expect: { etcd: voter } }
  - id: verify
    uses: check
    expect: { etcd: healthy, data: identical, api: serving, service: active, lease: renewed }
  - { id: agents, uses: restart-service, nodes: agents, parallel: 20, expect: { lease: renewed } }
  - { id: pods, uses: restart-pods, nodes: agents, parallel: 10%, when: $inputs.restartPods }
finally:
  - id: lift
    uses: http
    retry: { attempts: 10 }
    with:
      url: { env: ALERTMANAGER_URL }
      method: DELETE
      path: [api, v2, silence, $steps.silence.silenceID]
