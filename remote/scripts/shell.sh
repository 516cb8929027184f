# shellcheck shell=sh
# Runs a runbook's own script.
#   has_result: whether later steps use what it prints

printf '%s\n' "${run:?}" >"${step_dir:?}/script.sh"
[ "${has_result-}" != true ] || exec >"$step_dir/result"
start() {
  umask 022
  unset LC_ALL
  with_items_of env export_all
  exec /bin/sh -e "$1" </dev/null
}
start "$step_dir/script.sh"
