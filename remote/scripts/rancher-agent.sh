# shellcheck shell=sh
# What a node has of rancher-system-agent. Changes nothing.

[ ! -f "${config:?}" ] || record config <"$config"
for suffix in service env; do [ ! -f "${unit_files:?}.$suffix" ] || record "$suffix" <"$unit_files.$suffix"; done
[ -f "${path:?}" ] || exit 0
record connection <"$path"
status=$(systemctl show "${unit:?}.service" -p ActiveState,MainPID)
printf '%s\n' "$status" | record unit
pid=$(printf '%s\n' "$status" | sed -n 's/^MainPID=//p')
cat /proc/uptime "/proc/$pid/stat" 2>/dev/null | record process
echo $(($(date +%s) - $(stat -c %Y "$path"))) | record age
