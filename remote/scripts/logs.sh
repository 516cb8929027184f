# shellcheck shell=sh
# On RKE2, etcd's own errors are in its pod's log and not in the journal. One start of K3s can log a thousand lines.

journal=$(journalctl -u "${unit:?}.service" -n 2000 --no-pager -o cat 2>/dev/null) ||
  printf 'journalctl exited with status %s' "$?" | record unread
{
  [ -z "$journal" ] || printf '%s\n' "$journal"
  # With a `log` setting, the journal has only systemd's own lines.
  [ ! -f "${log_file?}" ] || tail -n 2000 -- "$log_file"
} 2>/dev/null | record journal
newest=$(find "${pod_logs:?}"/kube-system_etcd-* -name '*.log' -printf '%T@ %p\n' 2>/dev/null | sort -n | tail -n 1)
[ -z "$newest" ] || tail -n 500 "${newest#* }" | record etcd
