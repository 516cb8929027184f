# shellcheck shell=sh
# Precedes the scripts that keep data. What is already kept is never overwritten.

# keep_copy PATH FOLDER [NAME]
keep_copy() {
  set -- "$1" "$2" "${3:-${1##*/}}"
  [ -e "$1" ] && [ ! -e "$2/$3" ] || return 0
  mkdir -p "$2"
  rm -rf "$2/.partial"
  if ! cp -aH "$1" "$2/.partial"; then
    rm -rf "$2/.partial"
    exit 1
  fi
  sync -f "$2"
  mv -T "$2/.partial" "$2/$3"
  sync "$2"
}

# Copies the server's credentials as `keep_copy` would, but waits for the whole file system only once.
keep_credentials() {
  for name in token cred tls; do
    [ ! -e "${data_dir:?}/server/$name" ] || [ -e "${kept_credentials:?}/$name" ] || set -- "$@" "$data_dir/server/$name"
  done
  [ $# -gt 0 ] || return 0
  rm -rf "$kept_credentials/.partial"
  mkdir -p "$kept_credentials/.partial"
  if ! cp -aH "$@" "$kept_credentials/.partial"; then
    rm -rf "$kept_credentials/.partial"
    exit 1
  fi
  sync -f "$kept_credentials"
  mv "$kept_credentials/.partial"/* "$kept_credentials"
  rmdir "$kept_credentials/.partial"
  sync "$kept_credentials"
}

# free_name FOLDER NAME. If the name is taken, the first is the original and this is what a later attempt left.
free_name() {
  free=$2 number=1
  while [ -e "$1/$free" ]; do
    number=$((number + 1))
    free=$2.$number
  done
  printf '%s' "$free"
}

keep_move() {
  [ -e "$1" ] || return 0
  mkdir -p "$2"
  mv -T "$1" "$2/$(free_name "$2" "${1##*/}")"
  sync "$2" "${1%/*}"
}

# What goes with a state.db. The last names the step that restored it, if one did.
beside_sqlite='state.db-wal state.db-shm state.db.requorum'

is_same_file() {
  # shellcheck disable=SC3013 # every shell has it
  [ "$1" -ef "$2" ]
}

# move_sqlite FROM TO. state.db arrives last and leaves first, so wherever it is, its own log is beside it and no other.
move_sqlite() {
  mkdir -p "$2"
  for part in $beside_sqlite state.db; do
    ! is_same_file "$1/$part" "$2/$part" || continue
    rm -f "$2/$part"
    [ ! -e "$1/$part" ] || ln "$1/$part" "$2/$part"
    sync "$2"
  done
  for part in state.db $beside_sqlite; do
    rm -f "$1/$part"
    sync "$1"
  done
}

# keep_sqlite FOLDER
keep_sqlite() {
  sqlite_in=${data_dir:?}/server/db
  if [ ! -e "$sqlite_in/state.db" ]; then
    # A try was cut off, or a person has removed only that file.
    for part in $beside_sqlite; do
      if is_same_file "$sqlite_in/$part" "$1/$part"; then rm "$sqlite_in/$part"; fi
      keep_move "$sqlite_in/$part" "$1/without-database"
    done
  elif [ -e "$1/state.db" ] && ! is_same_file "$sqlite_in/state.db" "$1/state.db"; then
    move_sqlite "$sqlite_in" "$1/$(free_name "$1" later)"
  else
    move_sqlite "$sqlite_in" "$1"
  fi
}

# Notes the size and path of each file that an undo must later find.
note_kept() {
  put "${step_dir:?}/kept" "$(find "${kept_database:?}" "${kept_credentials:?}" -type f -printf '%s %p\n' 2>/dev/null)
"
}

member_name() {
  cat "$1/name" 2>/dev/null || true
}

# Copies the join overrides as they were before this operation first changed one, even if there were none.
keep_overrides() {
  [ ! -d "${kept_overrides:?}" ] || return 0
  rm -rf "$kept_overrides.partial"
  mkdir -p "$kept_overrides.partial"
  for file; do cp -a "$file" "$kept_overrides.partial"; done
  sync -f "$kept_overrides.partial"
  mv -T "$kept_overrides.partial" "$kept_overrides"
  sync "${kept_overrides%/*}"
}

put_back_drop_in() {
  [ -e "$1" ] || return 0
  (umask 022 && mkdir -p "$2")
  cp -a "$1" "$2"
  sync -f "$2"
}

# Puts back the join overrides that `keep_overrides` copied to `former_overrides`, if it did.
put_back_overrides() {
  [ -d "${former_overrides:?}" ] || return 0
  with_items_of overrides keep_overrides
  with_items_of overrides rm -f
  for file in "$former_overrides"/*.yaml; do put_back_drop_in "$file" "${config_drop_ins:?}"; done
  for file in "$former_overrides"/*.conf; do put_back_drop_in "$file" "${unit_drop_ins:?}"; done
  systemctl daemon-reload
}
