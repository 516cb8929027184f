# shellcheck shell=sh
# Deletes kept `folders`, unless the claim is no longer the one that the caller saw.

lock_state
[ "${claim_operation?}" = "${seen_claim?}" ] || answer held
with_items_of folders rm -rf --one-file-system --
answer purged
