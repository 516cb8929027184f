# shellcheck shell=sh
# uses: lib-keep lib-credentials
# Moves db/etcd and not db, which also holds the local snapshots.

require_stopped
[ -z "$(etcd_processes)" ] || die 'etcd is still running'
keep_move "${data_dir:?}/server/db/etcd" "${kept_database:?}"
# K3s leaves its SQLite files behind when it moves to etcd, and would go back to them.
keep_sqlite "$kept_database"

if [ -d "$data_dir/server" ]; then
  for name in token cred tls; do
    keep_copy "$data_dir/server/$name" "${kept_credentials:?}" "$(free_name "$kept_credentials" "$name")"
  done
  remove_credentials
fi
note_kept
