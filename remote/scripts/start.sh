# shellcheck shell=sh
# Lifts the fence and starts the unit. A start can block for ever, so the check does the waiting.

database=absent
[ ! -e "${data_dir:?}/server/${database_mark:-db/etcd/member/wal}" ] || database=present
# A joining server makes itself a database once its fence has been lifted.
[ -e "${fence_file:?}" ] || [ "${expect_database:?}" != absent ] || expect_database=any
[ "${expect_database:?}" = any ] || [ "$expect_database" = "$database" ] ||
  die "its database is $database, so it must not start"

if [ -e "$fence_file" ]; then
  rm "$fence_file"
  sync "${fence_file%/*}"
fi
rm -f "${drop_in:?}" "${note:?}"
systemctl daemon-reload
systemctl reset-failed "${unit:?}.service" 2>/dev/null || true
systemctl start --no-block "$unit.service"
