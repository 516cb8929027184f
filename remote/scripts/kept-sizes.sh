# shellcheck shell=sh
# Lists each operation's folder under `roots`, after its size in KiB.

sizes() {
  for root; do
    [ ! -d "$root" ] || find "$root" -mindepth 1 -maxdepth 1 -type d -exec du -sk {} +
  done
}
with_items_of roots sizes
