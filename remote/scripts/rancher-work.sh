# shellcheck shell=sh
# What rancher-system-agent is doing, and the last plan that it began to apply. Changes nothing.

[ ! -f "${config:?}" ] || record config <"$config"
systemctl show "${unit:?}.service" -p ActiveState,LoadState | record unit
[ ! -e "${interlock:?}/applyinator-active" ] || echo yes | record applying
[ -n "${applied?}" ] || exit 0
# Their names begin with the time.
last=''
for plan in "$applied"/*-applied.plan; do last=$plan; done
[ ! -f "$last" ] || record applied <"$last"
