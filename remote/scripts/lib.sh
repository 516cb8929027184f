# shellcheck shell=sh
# Precedes every script.
set -eu
# What a job leaves running must not hold the job's lock.
exec 9>&-
PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
export PATH LC_ALL=C
umask 077
cd /

die() {
  printf 'Error: %s\n' "$*" >&2
  exit 1
}

# record NAME: reports standard input under that name.
record() {
  printf '@%s\n' "$1"
  base64 -w0
  echo
}

# with_items_of LIST COMMAND...: runs the command with the list's items as further arguments.
with_items_of() {
  with_list=$1 with_index=0
  shift
  while eval "[ $with_index -lt \$$with_list ]"; do
    eval "set -- \"\$@\" \"\$${with_list}_$with_index\""
    with_index=$((with_index + 1))
  done
  "$@"
}

export_all() {
  # This uses no variable of its own, since that would overwrite a caller's of the same name.
  while [ $# -gt 0 ]; do
    export "${1?}"
    shift
  done
}

# fill FILE BYTES: writes standard input to the file. If that fails it says why, and leaves no part to keep a disk full.
fill() {
  # Unlike the printf of dash, cat gives the system's reason.
  fill_error=$({ cat >"$1"; } 2>&1) && return
  [ ! -f "$1" ] || rm -f "$1"
  die "cannot write $2 bytes to $1: ${fill_error##*: }"
}

# write_text FILE TEXT
write_text() {
  # The second way starts programs, and is there for the reason that it gives.
  { printf '%s' "$2" >"$1"; } 2>/dev/null || printf '%s' "$2" 2>/dev/null | fill "$1" "${#2}"
}

# put FILE TEXT: after a power cut the file is whole, or as it was.
put() {
  [ -d "${1%/*}" ] || mkdir -p "${1%/*}"
  write_text "$1.part" "$2"
  sync "$1.part"
  mv -f "$1.part" "$1"
  sync "${1%/*}"
}

# append FILE LINE, unless it is there. The line break in front ends whatever a power cut left half written.
append() {
  ! grep -sqxF -e "$2" "$1" || return 0
  append_error=$({ printf '\n%s\n' "$2" | cat >>"$1"; } 2>&1) ||
    die "cannot write $((${#2} + 2)) bytes to $1: ${append_error##*: }"
  sync "$1" "${1%/*}"
}

# The claim's first line is the operation, and its second the run that owns it.
lock_state() {
  [ -d "${state_dir:?}" ] || mkdir -p "$state_dir"
  exec 8>>"$state_dir/lock"
  flock -w 60 8 || die "$state_dir/lock stayed locked for a minute"
  claim_operation='' claim_owner=''
  if [ -e "$state_dir/claim" ]; then
    { read -r claim_operation && read -r claim_owner; } <"$state_dir/claim"
  fi
}

owns_claim() {
  [ "$claim_operation" = "${operation:?}" ] && [ "$claim_owner" = "${owner:?}" ]
}

answer() {
  printf '%s' "$1" | record answer
  [ ! -e "$state_dir/claim" ] || record claim <"$state_dir/claim"
  exit 0
}

# escape TEXT: sets `escaped` to a pattern that grep -E and find take for that text.
escape() {
  escaped=''
  while :; do
    plain=${1%%[]\[()\{\}.*+?\|^$\\]*}
    escaped=$escaped$plain
    [ "$plain" != "$1" ] || return 0
    set -- "${1#"$plain"}"
    escaped=$escaped\\${1%"${1#?}"}
    set -- "${1#?}"
  done
}

# Processes are found by this node's data directory, never by name alone.
mentioning() {
  escape "$1"
  grep -slzE -e "(^|=)$escaped" /proc/[0-9]*/cmdline | process_ids
}

# From paths under /proc on standard input.
process_ids() {
  while IFS=/ read -r _ _ pid _; do echo "$pid"; done
}

# named NAMES: of the process ids on standard input, those whose program has one of the names.
named() {
  while read -r pid; do
    if { read -r comm <"/proc/$pid/comm"; } 2>/dev/null; then
      case "|$1|" in *"|$comm|"*) echo "$pid" ;; esac
    fi
  done
}

# K3s runs etcd inside its own process, which only the open write-ahead log gives away. So it does with SQLite.
etcd_processes() {
  {
    mentioning "${data_dir:?}/server/db/" | named etcd
    escape "$(readlink -m "$data_dir/server/db")"
    real=$escaped
    escape "$data_dir/server/db"
    find /proc/[0-9]*/fd -maxdepth 1 \( -lname "$escaped/*/member/wal/*" -o -lname "$escaped/state.db" \
      -o -lname "$real/*/member/wal/*" -o -lname "$real/state.db" \) 2>/dev/null | process_ids
  } | sort -u
}

require_stopped() {
  [ -e "${fence_file:?}" ] || die "the service is no longer locked against starting: $fence_file is missing"
  case $(systemctl show "${unit:?}.service" -p ActiveState) in
    *=inactive | *=failed) ;;
    *) die "$unit is running" ;;
  esac
}
