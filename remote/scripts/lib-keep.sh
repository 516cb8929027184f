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
