# shellcheck shell=sh
# Adds a `page`, under `name`, to the operation's record of the objects that it writes.
#   undoes: the operation whose objects it takes back, if any. That one can then no longer be resumed.

lock_state
owns_claim || answer held
append "${state_dir:?}/journal" "${operation:?} ${step:?} ${action:?}"
[ -z "${page?}" ] || put "$state_dir/operations/$operation/ledger/${name:?}" "$page"
if [ -n "${undoes?}" ] && [ -d "$state_dir/operations/$undoes" ]; then
  put "$state_dir/operations/$undoes/closed" "undone ${owner:?}"
fi
answer recorded
