# shellcheck shell=sh
# uses: lib-keep
# Puts back what another operation moved, from its `databases`, `credentials`, `former_overrides` and `former_settings`
# folders, and keeps what is in the way.
# Each stage checks before it acts, so that an interrupted try can run again.
#   database: move or copy the one of `member` back, have none, or leave what is there
#   sqlite: with no etcd database, move or copy the kept SQLite one back, or have none

require_stopped
[ -z "$(etcd_processes)" ] || die 'etcd is still running'
server=${data_dir:?}/server

is_original() {
  [ -d "$1/member/wal" ] && [ "$(member_name "$1")" = "${member?}" ]
}

displace_database() {
  for name in reset-flag etcd; do keep_move "$server/db/$name" "${kept_database:?}"; done
}

put_back_database() {
  # A restore that was run by hand leaves the old database in etcd-old-*.
  for folder in "$@" "$server/db"; do
    for found in "$folder/etcd" "$folder"/etcd-old-*; do
      is_original "$found" || continue
      if [ "${database:?}" = copy ]; then
        rm -rf "$server/db/.partial"
        cp -aH "$found" "$server/db/.partial"
        sync -f "$server/db"
        found=$server/db/.partial
      fi
      displace_database
      mv -T "$found" "$server/db/etcd"
      sync "$folder" "$server/db"
      return
    done
  done
  die "the database of member $member is no longer kept"
}

put_back_sqlite() {
  for folder; do
    [ -e "$folder/state.db" ] || continue
    is_same_file "$folder/state.db" "$server/db/state.db" || keep_sqlite "${kept_database:?}"
    if [ "${sqlite-}" = copy ]; then
      rm -rf "$server/db/.partial"
      mkdir "$server/db/.partial"
      for part in ${beside_sqlite:?} state.db; do [ ! -e "$folder/$part" ] || cp -aH "$folder/$part" "$server/db/.partial"; done
      sync -f "$server/db"
      folder=$server/db/.partial
    fi
    move_sqlite "$folder" "$server/db"
    rm -rf "$server/db/.partial"
    return
  done
}

# They are copied and not moved, or a second try would take those of a later step.
put_back_credential() {
  for folder; do
    [ -e "$folder/$name" ] || continue
    keep_move "$server/$name" "${kept_credentials:?}"
    keep_copy "$folder/$name" "$server"
    return
  done
}

case ${database:?} in
  move | copy) is_original "$server/db/etcd" || with_items_of databases put_back_database ;;
  none) displace_database ;;
esac
case $database/${sqlite-} in
  none/none) keep_sqlite "${kept_database:?}" ;;
  move/* | none/*) with_items_of databases put_back_sqlite ;;
esac
for name in token cred tls; do
  if [ -e "${former_settings:?}/no-$name" ]; then
    keep_move "$server/$name" "${kept_credentials:?}"
  else
    with_items_of credentials put_back_credential
  fi
done

put_back_overrides

if [ -d "$former_settings" ]; then
  keep_recovered() {
    for file; do keep_copy "$file" "$kept_credentials/settings" && rm "$file"; done
  }
  with_items_of recovered keep_recovered
  for file in "$former_settings"/*.yaml; do put_back_drop_in "$file" "${config_drop_ins:?}"; done
  [ ! -e "$former_settings/disabled" ] || systemctl disable "${unit:?}.service"
  sync
fi
note_kept
