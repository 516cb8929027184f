# shellcheck shell=sh
# Lists each of `paths` that is a file, and the files in each that is a folder no more than `depth` deep.

list() {
  for path; do
    [ ! -e "$path" ] || find -L "$path" -maxdepth "${depth:?}" -type f -printf '%s %T@ %p\n'
  done
}
with_items_of paths list
