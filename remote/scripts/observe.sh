# shellcheck shell=sh
# uses: lib-checksum
# Reports what was asked for, and changes nothing.

if command -v systemctl >/dev/null; then
  echo systemd | record init
  if [ -n "${unit?}" ]; then
    units=$unit.service
  else
    units=$(systemctl list-unit-files --no-legend --no-pager 'rke2*' 'k3s*' | awk '$1 ~ /[^@]\.service$/ { print $1 }')
  fi
  if [ -n "$units" ]; then
    # shellcheck disable=SC2086 # unit names have no spaces
    status=$(systemctl show $units -p Id,ActiveState,SubState,UnitFileState,NRestarts,MainPID,FragmentPath,DropInPaths)
    printf '%s\n' "$status" | record units
  fi
fi

if [ "${list_sudo?}" = true ] && [ -n "${SUDO_USER-}" ]; then
  LC_ALL=C timeout 10 sudo -n -l -U "$SUDO_USER" 2>/dev/null </dev/null | record sudo
fi

uname -n | record hostname
ip -o addr 2>/dev/null | record addresses
{ ip route show default || true; ip -6 route show default; } 2>/dev/null | record route
cat /proc/net/tcp /proc/net/tcp6 2>/dev/null | awk '$4 == "0A" { print $2 }' | record listeners
[ -z "${data_dir?}" ] || etcd_processes | record etcd

read_files() {
  for path; do [ ! -f "$path" ] || record "file $path" <"$path"; done
}
list_folders() {
  for path; do [ ! -d "$path" ] || find -L "$path" -maxdepth 1 -type f -print0 | record "folder $path"; done
}
existing() {
  for path; do [ ! -e "$path" ] || printf '%s\n' "$path"; done
}
ask_versions() {
  for path; do timeout 20 "$path" --version 2>/dev/null </dev/null | record "version $path"; done
}
with_items_of programs ask_versions
with_items_of files read_files
with_items_of folders list_folders
with_items_of marks existing | record marks

[ ! -f "${password_file-}" ] || stat -c %Y "$password_file" | record password
[ ! -e "${state_dir:?}/claim" ] || record claim <"$state_dir/claim"
[ ! -e "$state_dir/journal" ] || record journal <"$state_dir/journal"
if [ -n "${operation?}" ] && [ -d "$state_dir/operations/$operation" ]; then
  cd "$state_dir/operations/$operation" || exit
  find . -mindepth 2 -maxdepth 2 -printf '%P\n' | record receipts
  [ ! -e closed ] || record ending <closed
  if [ -e snapshot.json ]; then
    record made <snapshot.json
    for note in +staged.sha256 +database.sha256; do
      if read_note "$note"; then printf '%s %s\n' "${noted_sum:?}" "${noted_file:?}"; fi
    done | record checksums
  fi
fi
