# shellcheck shell=sh
[ -z "${bytes-}" ] || exec head -c "$bytes" <"${path:?}"
exec cat <"${path:?}"
