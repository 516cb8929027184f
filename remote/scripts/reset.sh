# shellcheck shell=sh
# uses: lib-killall lib-keep lib-credentials
# Keeps the seed's data, then resets it. An interrupted try is cleaned up by the next.

require_stopped
# The killall script adds seconds to the outage, and has usually just run.
[ -z "$(leftovers)" ] || kill_all
# The kubelet would start the old static pods from these.
with_items_of manifests rm -f
server=${data_dir:?}/server

# The file `left` has the member's name as our last try left it. Only a reset changes that name, so another one means
# that a person has run a reset. After a try that was cut off, there is no such file.
[ -e "${step_dir:?}/kept" ] || put "$step_dir/left" "${member?}"
if [ "${holds_snapshot_data:?}" = true ] && [ -e "$step_dir/left" ] && [ -e "$server/db/reset-flag" ] &&
  [ "$(member_name "$server/db/etcd")" != "$(cat "$step_dir/left")" ]; then
  echo 'The reset has been done by hand.'
  exit 0
fi
rm -f "$step_dir/left"

if [ ! -e "$step_dir/kept" ]; then
  keep_credentials
  if [ "${from:?}" = current ]; then
    keep_copy "$server/db/etcd" "${kept_database:?}"
  elif [ ! -e "$kept_database/etcd" ]; then
    keep_move "$server/db/etcd" "$kept_database"
  fi
  # K3s would copy what it has in SQLite into etcd.
  [ "$from" != staged ] || keep_sqlite "$kept_database"
  note_kept
fi
replace_credential_symlinks

if [ "$from" = current ]; then
  [ -d "$server/db/etcd/member/wal" ] || die 'there is no database, and a reset would start an empty cluster'
  rm -f "$server/db/reset-flag"
  # The record marks the log's last writes as committed, or the reset would discard them.
  if [ -n "${wal-}" ]; then
    [ "$(head -c "${wal_bytes:?}" "$wal" | sha256sum)" = "${wal_sha256:?}  -" ] || die "$wal has changed since it was read"
    truncate -s "${wal_end:?}" "$wal"
    printf '%s' "${wal_record:?}" | base64 -d >>"$wal"
    sync "$wal"
  fi
else
  # A restore first renames db/etcd, so there must be one, and a damaged one can crash it.
  rmdir "$server/db/etcd" 2>/dev/null || keep_move "$server/db/etcd" "$kept_database/unfinished"
  (umask 022 && mkdir -p "$server/db")
  mkdir "$server/db/etcd"
  [ ! -d "$kept_database/etcd" ] || chown --reference="$kept_database/etcd" "$server/db/etcd"
fi

run() {
  # This is systemd's default umask. A stricter one leaves files that the etcd user cannot read.
  umask 022
  with_items_of env export_all
  exec "$@"
}
status=0
# This is `BINARY server --cluster-reset`, as core/host/commands.ts builds it.
(with_items_of argv run) </dev/null || status=$?
kill_all
put "$step_dir/left" "$(member_name "$server/db/etcd")"

[ "$status" -eq 0 ] || exit "$status"
# Newer releases also exit 0 when they are told to shut down.
grep -qF -e "${success_phrase:?}" "$step_dir/log" || die 'the reset exited without saying that it had finished'
sync -f "$server/db"
