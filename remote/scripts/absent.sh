# shellcheck shell=sh
# Lists those of `paths` that do not exist.

list() {
  for path; do
    [ -e "$path" ] || printf '%s\n' "$path"
  done
}
with_items_of paths list
