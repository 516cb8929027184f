# shellcheck shell=sh
# Prints how many seconds ago each of `paths` was written, by this host's clock alone. One that is missing has no line.

ages() {
  for path; do
    [ ! -e "$path" ] || echo $(($(date +%s) - $(stat -c %Y "$path")))
  done
}
with_items_of paths ages
