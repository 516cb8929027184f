# shellcheck shell=sh
# Lifts the bar on rancher-system-agent, and starts it if it ran before.

was=active
[ ! -e "${pause_file:?}" ] || read -r was <"$pause_file"
rm -f "${drop_in:?}" "${interlock:?}/restart-pending"
systemctl daemon-reload
case $was in
  inactive | failed) ;;
  *)
    systemctl reset-failed "${unit:?}.service" 2>/dev/null || true
    systemctl start "$unit.service"
    ;;
esac
# Last, so that a second attempt still knows what it was.
rm -f "$pause_file"
sync "${pause_file%/*}"
