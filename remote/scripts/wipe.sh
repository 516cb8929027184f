# shellcheck shell=sh
# uses: lib-keep lib-credentials
# Moves db/etcd and not db, which also holds the local snapshots.

require_stopped
[ -z "$(etcd_processes)" ] || die 'etcd is still running'
# K3s leaves its SQLite files behind when it moves to etcd, and would go back to them.
for name in etcd state.db state.db-wal state.db-shm; do
  keep_move "${data_dir:?}/server/db/$name" "${kept_database:?}"
done

if [ -d "$data_dir/server" ]; then
  cd "$data_dir/server" || exit
  for name in token cred tls; do
    keep_copy "$PWD/$name" "${kept_credentials:?}" "$(free_name "$kept_credentials" "$name")"
  done
  replace_credential_symlinks
  # A server refuses to start if these are newer than the restored cluster's. It gets new ones when it joins.
  # shellcheck disable=SC2046 # the names have no spaces
  rm -f $(distros_credentials)
  # shellcheck disable=SC2086
  rmdir ${credential_folders:?} tls/temporary-certs tls cred 2>/dev/null || true
  sync -f .
fi
note_kept
