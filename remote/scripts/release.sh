# shellcheck shell=sh
# Closes the operation on this server, so that none of its steps can run again, and frees the claim.

remove_staged() {
  for file; do rm -f "$file" "$file".*; done
}

lock_state
owns_claim || answer held
# The next operation would begin on the other servers while this one's job still changes things.
flock -sn "${state_dir:?}/running" true || answer running
folder=${state_dir:?}/operations/${operation:?}
# Should the operation be continued, the step that staged the file has to run again.
[ -z "${forget?}" ] || rm -rf "${folder:?}/$forget" "$folder/latest"
with_items_of staged remove_staged
put "$folder/closed" "${outcome:?} ${owner:?} ${members?}"
rm "$state_dir/claim"
sync "$state_dir"
answer released
