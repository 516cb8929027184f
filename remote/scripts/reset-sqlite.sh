# shellcheck shell=sh
# uses: lib-killall lib-keep lib-credentials lib-checksum
# Keeps the server's data, then puts the `staged` SQLite database in its place. An interrupted try is cleaned up by the next.

require_stopped
[ -z "$(leftovers)" ] || kill_all
server=${data_dir:?}/server
[ ! -d "$server/db/etcd/member/wal" ] || die 'it has an etcd database, which K3s would start with'

# First, so that a full disk leaves the old database where it is.
mkdir -p "$server/db"
rm -rf "$server/db/.partial"
sum=''
if read_note "${step_dir:?}/../+spare.sha256" && ln "${staged:?}.spare" "$server/db/.partial" 2>/dev/null; then
  sum=${noted_sum:?}
fi
rm -f "${staged:?}.spare"
if [ -z "$sum" ]; then
  bytes=$(stat -Lc %s "$staged")
  fill "$server/db/.partial" "$bytes" <"$staged"
fi
sync "$server/db/.partial"

if [ ! -e "${step_dir:?}/kept" ]; then
  keep_credentials
  keep_sqlite "${kept_database:?}"
  note_kept
fi
keep_sqlite "$kept_database/unfinished"
remove_credentials

put "$server/db/state.db.requorum" "${restored_by:?}"
mv -T "$server/db/.partial" "$server/db/state.db"
sync "$server/db"
[ -z "$sum" ] || note_checksum database "$server/db/state.db" "$sum"
