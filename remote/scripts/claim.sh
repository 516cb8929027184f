# shellcheck shell=sh
# Claims this server for one run of one operation, and leaves the frozen Plan here.
#   take_from: the earlier runs of this operation that it may follow, separated by spaces
#   undoes: the operations that it closes for good, likewise
#   stale: the runs whose operation has ended on the other servers, likewise
#   revision: the one that it bumps etcd to, if any. A later restore goes above it, even with no database to read.

is_among() {
  case " $2 " in *" $1 "*) ;; *) return 1 ;; esac
}
may_follow() {
  is_among "$1" "${take_from?}"
}

lock_state
folder=${state_dir:?}/operations/${operation:?}
if [ -e "$folder/closed" ]; then
  read -r _ closer _ <"$folder/closed" || true
  may_follow "$closer" || answer closed
fi
if [ -n "${claim_operation?}" ] && ! owns_claim && ! is_among "$claim_operation" "${undoes?}"; then
  if [ "$claim_operation" = "$operation" ]; then
    may_follow "${claim_owner?}" || answer held
  else
    # A job that was left running may still be changing this server.
    { [ -n "$claim_owner" ] && is_among "$claim_owner" "${stale-}" && flock -sn "$state_dir/running" true; } || answer held
    [ ! -d "$state_dir/operations/$claim_operation" ] || put "$state_dir/operations/$claim_operation/closed" "superseded $claim_owner"
  fi
fi

[ ! -e "$state_dir/claim" ] || record former <"$state_dir/claim"
put "$folder/format" 1
[ -e "$folder/plan.json" ] || put "$folder/plan.json" "${plan:?}"
append "$folder/runs" "${run:?}"
[ -z "${revision-}" ] || put "$folder/revision" "$revision"
for undone in $undoes; do
  [ ! -d "$state_dir/operations/$undone" ] || put "$state_dir/operations/$undone/closed" "undone ${owner:?}"
done
put "$state_dir/claim" "${claim:?}"
rm -f "$folder/closed"
sync "$folder"
answer claimed
