# shellcheck shell=sh
# Lists each operation's folder under `roots`, and its ledger, after the size in KiB.

sizes() {
  for root; do
    [ ! -d "$root" ] || find "$root" -mindepth 1 -maxdepth 1 -type d -exec du -sk {} +
  done
}
with_items_of roots sizes
for ledger in "${state_dir:?}"/operations/*/ledger; do
  [ ! -d "$ledger" ] || du -sk "$ledger"
done
