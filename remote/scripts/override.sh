# shellcheck shell=sh
# uses: lib-keep
# Removes the drop-ins in `remove`, and writes `write`: a path, its text, a path, its text.

write_pairs() {
  while [ $# -gt 0 ]; do
    (umask 022 && mkdir -p "${1%/*}")
    put "$1" "$2"
    shift 2
  done
}
with_items_of overrides keep_overrides
with_items_of write write_pairs
with_items_of remove rm -f
systemctl daemon-reload
