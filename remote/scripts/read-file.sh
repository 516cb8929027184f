# shellcheck shell=sh
exec cat <"${path:?}"
