# shellcheck shell=sh
# Reports who holds an operation, the finally steps that it owes, and the values kept of its steps. Changes nothing.

[ ! -e "${state_dir:?}/claim" ] || record claim <"$state_dir/claim"
cd "$state_dir/operations/${operation:?}" 2>/dev/null || exit 0
[ ! -e closed ] || record closed <./closed
for file in */owed */values; do
  [ ! -f "$file" ] || head -c "${bytes:?}" "$file" | record "$file"
done
