# Prometheus alert rules for "requorum worker --metrics". The limits suit a weekly drill; set your own.
# Every worker reports every cluster, so each rule gives one alert for a cluster however many workers there are.
# Give the workers of each Temporal namespace a job of their own, and a copy of the first rule that names it.
#
# Where the scrape target has a label "cluster" too, Prometheus renames ours to "exported_cluster". label_replace takes
# it back; without that, one sound cluster would hide all the others.
groups:
  - name: requorum
    rules:
      - alert: RequorumNoWorker
        expr: absent(requorum_temporal_up == 1)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker reaches Temporal, so nothing can be restored or drilled.

      - alert: RequorumNotRestorable
        expr: |
          min by (job, cluster) (
            label_replace(requorum_restorable + requorum_restorable_unknown, "cluster", "$1", "exported_cluster", "(.+)")
          ) == 0
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.cluster }} has no restorable copy off its servers. See: requorum fleet'

      - alert: RequorumRestorableUnknown
        expr: |
          min by (job, cluster) (
            label_replace(requorum_restorable_unknown, "cluster", "$1", "exported_cluster", "(.+)")
          ) == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'No worker can tell whether {{ $labels.cluster }} could be restored. See: requorum fleet'

      - alert: RequorumDataStale
        expr: |
          max by (job, cluster) (
            label_replace(requorum_data_stale, "cluster", "$1", "exported_cluster", "(.+)")
          ) == 1
        labels: { severity: warning }
        annotations:
          summary: 'The newest copy off the servers of {{ $labels.cluster }} is too old. See: requorum fleet'

      - alert: RequorumRecordingDown
        expr: |
          max by (job, cluster) (
            label_replace(requorum_recording_up, "cluster", "$1", "exported_cluster", "(.+)")
          ) == 0
        labels: { severity: warning }
        annotations:
          summary: 'Changes are not being recorded. See: requorum recording status -c {{ $labels.cluster }}'

      - alert: RequorumRecordingGap
        expr: |
          time() - max by (job, cluster) (
            label_replace(requorum_recording_last_gap_timestamp_seconds, "cluster", "$1", "exported_cluster", "(.+)")
          ) < 3600
        labels: { severity: warning }
        annotations:
          summary: 'The recording has a new gap. See: requorum recording status -c {{ $labels.cluster }}'

      - alert: RequorumNotServing
        expr: |
          max by (job, cluster) (
            label_replace(requorum_health{state="serving"}, "cluster", "$1", "exported_cluster", "(.+)")
          ) == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: 'Not every server is seen to serve. See: requorum doctor -c {{ $labels.cluster }}'

      - alert: RequorumRunBlocked
        expr: |
          max by (job, cluster) (
            label_replace(requorum_runs_blocked, "cluster", "$1", "exported_cluster", "(.+)")
          ) > 0
        labels: { severity: critical }
        annotations:
          summary: 'A run is blocked. See: requorum status -c {{ $labels.cluster }}'

      - alert: RequorumApprovalWaiting
        expr: |
          max by (job, cluster) (
            label_replace(requorum_runs_awaiting_approval, "cluster", "$1", "exported_cluster", "(.+)")
          ) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'A run waits for an approval. See: requorum status -c {{ $labels.cluster }}'

      - alert: RequorumDrillFailing
        expr: |
          max by (job, cluster) (
            label_replace(requorum_drill_failing, "cluster", "$1", "exported_cluster", "(.+)")
          ) == 1
        labels: { severity: critical }
        annotations:
          summary: 'The last drill failed. See: requorum runs --runbook drill -c {{ $labels.cluster }}'

      - alert: RequorumDrillOverdue
        expr: |
          time() - max by (job, cluster) (
            label_replace(requorum_drill_last_success_timestamp_seconds, "cluster", "$1", "exported_cluster", "(.+)")
          ) > 8 * 86400
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: 'No drill has passed for 8 days. See: requorum schedules list -c {{ $labels.cluster }}'

      - alert: RequorumSnapshotOld
        expr: |
          min by (job, cluster) (
            label_replace(requorum_snapshot_age_seconds, "cluster", "$1", "exported_cluster", "(.+)")
          ) > 9 * 86400
        labels: { severity: warning }
        annotations:
          summary: The newest snapshot of {{ $labels.cluster }}, even on its servers, is over 9 days old.

      - alert: RequorumRehearsalSlow
        expr: |
          max by (job, cluster) (
            label_replace(requorum_recovery_time_seconds{runbook="rehearse"}, "cluster", "$1", "exported_cluster", "(.+)")
          ) > 15 * 60
        labels: { severity: warning }
        annotations:
          summary: The last rehearsal kept the API of {{ $labels.cluster }} down for over 15 minutes.

      - alert: RequorumNotificationFailed
        expr: |
          max by (job, cluster) (
            label_replace(requorum_notifications_failed, "cluster", "$1", "exported_cluster", "(.+)")
          ) > 0
        labels: { severity: warning }
        annotations:
          summary: 'A notification was not delivered. See: requorum status -c {{ $labels.cluster }}'
