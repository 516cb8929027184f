# shellcheck shell=sh
# Deletes each of `paths`. Its metadata goes first, so that an interruption leaves no orphan.

remove() {
  for path; do rm -f -- "${path%/*/*}/.metadata/${path##*/}" "$path"; done
}
with_items_of paths remove
