# shellcheck shell=sh
# uses: lib-checksum
# Reports what was asked for, and changes nothing. An outage waits for this several times, so it starts few programs:
# all values go into one record, each ended by a line that no file holds. The last value lists the names of the others.
#   units: those to show. Without any, it looks for them.

divider=/proc/sys/kernel/random/boot_id
read -r dividing_line <"$divider"
names=''

# ends NAME: what has been printed since the last value is the one of that name.
ends() {
  printf '%s\n' "$dividing_line"
  names="$names$1
"
}

# read_files NAME PATH NAME PATH...
read_files() {
  left=$#
  while [ "$left" -gt 0 ]; do
    if [ -f "$2" ]; then
      names="$names$1
"
      set -- "$@" "$2" "$divider"
    fi
    shift 2
    left=$((left - 2))
  done
  cat "$@"
}

read_asked_and_own() {
  for path; do
    set -- "$@" "file $path" "$path"
    shift
  done
  if [ -n "${operation?}" ]; then set -- "$@" ending "$folder/closed" made "$folder/snapshot.json"; fi
  read_files "$@" hostname /proc/sys/kernel/hostname claim "${state_dir:?}/claim" journal "$state_dir/journal"
}

list_folders() {
  for path; do
    [ -d "$path" ] || continue
    for file in "${path%/}"/* "${path%/}"/.*; do [ ! -f "$file" ] || printf '%s\000' "$file"; done
    ends "folder $path"
  done
}

existing() {
  for path; do [ ! -e "$path" ] || printf '%s\n' "$path"; done
}

ask_versions() {
  for path; do
    timeout 20 "$path" --version 2>/dev/null </dev/null || true
    ends "version $path"
  done
}

collect() {
  if command -v systemctl >/dev/null; then
    echo systemd
    ends init
    [ -n "${units?}" ] ||
      units=$(systemctl list-unit-files --no-legend --no-pager 'rke2*' 'k3s*' | awk '$1 ~ /[^@]\.service$/ { print $1 }')
    if [ -n "$units" ]; then
      # shellcheck disable=SC2086 # unit names have no spaces
      systemctl show $units -p Id,ActiveState,SubState,UnitFileState,NRestarts,MainPID,FragmentPath,DropInPaths
      ends units
    fi
  fi

  if [ "${list_sudo?}" = true ] && [ -n "${SUDO_USER-}" ]; then
    LC_ALL=C timeout 10 sudo -n -l -U "$SUDO_USER" 2>/dev/null </dev/null || true
    ends sudo
  fi

  ip -o addr 2>/dev/null || true
  ends addresses
  for family in -4 -6; do ip "$family" route show default 2>/dev/null || true; done
  ends route
  cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | awk '$4 == "0A" { print $2 }'
  ends listeners
  if [ -n "${data_dir?}" ]; then
    etcd_processes
    ends etcd
  fi

  with_items_of programs ask_versions
  with_items_of files read_asked_and_own
  with_items_of folders list_folders
  with_items_of marks existing
  ends marks

  [ ! -f "${password_file-}" ] || stat -c %Y "$password_file" || true
  ends password
  if [ -n "$operation" ]; then
    for file in "$folder"/*/begun "$folder"/*/done "$folder"/*/verified; do
      [ ! -e "$file" ] || printf '%s\n' "${file#"$folder/"}"
    done
    ends receipts
    for note in "$folder/+staged.sha256" "$folder/+database.sha256"; do
      if read_note "$note"; then printf '%s %s\n' "${noted_sum:?}" "${noted_file:?}"; fi
    done
    ends checksums
  fi
  printf '%s' "$names"
}

folder=${state_dir:?}/operations/${operation?}
printf '%s\n' "@divided by $dividing_line"
exec 3>&1
# A pipe would hide a failure to collect.
whole=$({
  {
    collect 3>&- 4>&-
    echo yes >&4
  } | base64 -w0 >&3
} 4>&1)
[ -n "$whole" ]
echo
