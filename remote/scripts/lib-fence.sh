# shellcheck shell=sh
# Precedes the scripts that keep a unit from starting. `systemctl mask` cannot, for a unit that lives in /etc.

# fence_while FILE NOTE: the unit does not start while the file exists.
fence_while() {
  put "${drop_in:?}" "; Written by requorum. See $2
[Unit]
AssertPathExists=!$1
[Service]
Restart=no
"
  systemctl daemon-reload
}
