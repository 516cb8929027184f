# shellcheck shell=sh
exec sha256sum <"${path:?}"
