# shellcheck shell=sh
# uses: lib-keep
# Reports what an operation's steps say that they kept, and what is there now. Changes nothing.

list_files() {
  find "$@" -type f -printf '%s %p\n' 2>/dev/null || true
}
list_databases() {
  for folder in "$@" "${data_dir:?}/server/db"; do
    for database in "$folder"/*/etcd "$folder"/etcd-old-*; do
      [ ! -d "$database/member/wal" ] || printf '%s %s\n' "$(member_name "$database")" "$database"
    done
  done
}
cat "${state_dir:?}/operations/${operation:?}"/*/kept 2>/dev/null | record noted
with_items_of folders list_files | record present
with_items_of folders list_databases | record databases
