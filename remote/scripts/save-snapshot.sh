# shellcheck shell=sh
# The command can exit 0 though it failed, and fail though the server goes on, so only its words are reported.

with_items_of env export_all
save() {
  # Newer releases may prune the bucket after a save, by the mere beginning of the name.
  if [ "${spare_bucket:?}" = true ] && "$1" etcd-snapshot save --help 2>&1 | grep -q s3-retention; then
    set -- "$@" --etcd-s3-retention=0
  fi
  timeout "${seconds:?}" "$@"
}
with_items_of argv save </dev/null 2>&1 | tail -c 8000
