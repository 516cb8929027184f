# shellcheck shell=sh
# The slower facts that only preflight and the doctor need. Changes nothing.

nearest() {
  path=$1
  while [ ! -e "$path" ]; do path=$(dirname "$path"); done
  printf '%s' "$path"
}

check_writable() {
  for folder; do [ -w "$(nearest "$folder")" ] || printf '%s\n' "$folder"; done
}

{
  for tool in flock timeout sha256sum find awk sync; do command -v "$tool" >/dev/null || echo "$tool"; done
  command -v "${binary:?}" >/dev/null || printf '%s\n' "$binary"
} | record missing
with_items_of folders check_writable | record read-only
timeout 20 "$binary" --version 2>/dev/null </dev/null | record version
df -Pk "$(nearest "${data_dir:?}/server/db")" 2>/dev/null | record disk
readlink -m "$data_dir" | record data-dir
record mounts </proc/self/mounts

if [ "$(readlink -m "${own_data_dir:?}")" != "$(readlink -m "$data_dir")" ]; then
  if [ "${sets_data_dir:?}" = true ] || [ -d "$own_data_dir/server/db" ]; then echo "$own_data_dir" | record other-data-dir; fi
fi

# The files may have been edited since the service read them. A server works in its data directory's `server`.
[ -z "${unit-}" ] || systemctl show "$unit.service" -p ExecStart | record loaded-command
running_in=$(readlink "/proc/${pid:-0}/cwd") || true
if [ "${running_in##*/}" = server ] && [ -d "$running_in/db" ] && [ "$running_in" != "$(readlink -m "$data_dir/server")" ]; then
  printf '%s' "${running_in%/*}" | record running-data-dir
fi

getenforce 2>/dev/null | record hardening
# RKE2 is linked statically, so it knows no account from LDAP or the like.
grep -sl '^etcd:' /etc/passwd /etc/group | record etcd-accounts
grep -sH . /proc/sys/vm/overcommit_memory /proc/sys/vm/panic_on_oom /proc/sys/kernel/panic /proc/sys/kernel/panic_on_oops \
  /proc/sys/kernel/keys/root_maxkeys /proc/sys/kernel/keys/root_maxbytes | record sysctls

find -L "$data_dir/agent/images" -type f \( -iname '*.tar' -o -iname '*.tar.*' -o -iname '*.t[bg]z' -o -iname '*.tzst' \) \
  -printf '%C@ %p\n' 2>/dev/null | record image-archives
stat -c '%Y %n' "$(readlink -e "$data_dir/bin")" 2>/dev/null | record unpacked
[ ! -d "$data_dir/agent/containerd" ] || echo "$data_dir/agent/containerd" | record containerd
grep -slE '^[^#]*endpoint' "${registries:?}" | record mirrors

tail -v -n +1 "$data_dir"/server/tls/*.crt "$data_dir"/server/tls/etcd/*.crt "$data_dir"/agent/*.crt 2>/dev/null |
  record certificates
# A restore moves the old database aside, and then names the new member.
{ stat -c %Y "$data_dir/server/db/etcd/name" && echo "$data_dir"/server/db/etcd-old-*; } 2>/dev/null | record origin
cat /proc/uptime "/proc/${pid:-0}/stat" 2>/dev/null | record process

# With etcd down, only its database knows who joined later. Free pages may name former members too.
database=$data_dir/server/db/etcd/member/snap/db
stat -Lc %s "${database_file:?}" 2>/dev/null | record database-bytes
[ ! -L "$data_dir/server/db/state.db" ] || echo server/db/state.db | record links
for program in python3 /usr/libexec/platform-python perl socat; do command -v "$program" || true; done | record socket-relays
if [ "${read_members:?}" = true ] && [ -r "$database" ]; then
  timeout 30 tr -cs '[:print:]' '\n' <"$database" | grep -oE '\{"id":[0-9]+,"peerURLs":[^{}]*\}' | sort -u | record members
fi
# shellcheck disable=SC2012 # a path with a line break is refused earlier
ls -t "$data_dir"/server/db/requorum-kept/*/*/etcd/member/snap/db "$data_dir"/server/db/etcd-old-*/member/snap/db 2>/dev/null |
  record kept-databases
date +%s | record clock
