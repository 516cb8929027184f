# shellcheck shell=sh
# uses: lib-fence
# Bars rancher-system-agent from starting, and stops it unless it is applying a plan.

state() { systemctl show "${unit:?}.service" -p ActiveState | cut -d= -f2; }

umask 022
# The first line is the unit's state before the first pause, so that one which somebody had stopped is not started.
[ -e "${pause_file:?}" ] || put "$pause_file" "$(state)
requorum has locked $unit against starting, for operation ${operation:?}.
The plan that it applies as it starts can restart the service, or take up a restore by Rancher.
'requorum doctor -c CLUSTER' says how to go on. If you must unlock it by hand:

  ${lift:?}
"
fence_while "$pause_file" "$pause_file"

# As its installer does: with this file there, the agent begins no further plan.
[ ! -d "${interlock:?}" ] || [ -e "$interlock/restart-pending" ] || : >"$interlock/restart-pending"
# An agent that was killed leaves its own file behind.
if [ -e "$interlock/applyinator-active" ] && [ "$(state)" = active ]; then exit 0; fi
case $(state) in inactive | failed) ;; *) systemctl stop "$unit.service" ;; esac
rm -f "$interlock/restart-pending" "$interlock/applyinator-active"
