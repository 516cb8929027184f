# shellcheck shell=sh
with_items_of env export_all
printf '%s' "${body?}" | with_items_of argv timeout "${seconds:?}" || {
  status=$?
  [ "$status" -ne 124 ] || echo "kubectl did not finish within $seconds s" >&2
  exit "$status"
}
