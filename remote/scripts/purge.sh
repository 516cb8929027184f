# shellcheck shell=sh
# Deletes kept `folders`, unless the claim is no longer the one that the caller saw.

lock_state
[ "${claim_operation?}" = "${seen_claim?}" ] || answer held
purge() {
  for folder; do
    # Otherwise the operation would seem to have written no object.
    case $folder in "${state_dir:?}"/operations/*/ledger) : >"$folder-purged" ;; esac
    rm -rf --one-file-system -- "$folder"
  done
}
with_items_of folders purge
answer purged
