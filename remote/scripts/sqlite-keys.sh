# shellcheck shell=sh
# Lists the keys under `folders` that occur in a stopped SQLite datastore. The host may have no sqlite3.

cd "${data_dir:?}/server/db" || exit
[ -r state.db ] || die "$PWD/state.db cannot be read"
cat state.db state.db-wal 2>/dev/null | tr -cs '[:print:]' '\n' |
  grep -oE "/registry/(${folders:?})/([a-z0-9-]+/)?[a-z0-9.-]+" |
  awk -F/ '$3 == "persistentvolumes" || NF > ($3 == "services" ? 5 : 4)' | sort -u | head -n 10000
