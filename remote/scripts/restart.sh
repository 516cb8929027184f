# shellcheck shell=sh
# This avoids `restart --no-block`, after which a check could still see the old process as active.

systemctl stop "${unit:?}.service"
systemctl start --no-block "$unit.service"
