# shellcheck shell=sh
# A file's stamp, and then its SHA-256 unless the caller knows that stamp. No write leaves the time of change as it was.
stamp=$(stat -Lc '%d %i %s %z' "${path:?}")
printf '%s\n' "$stamp"
[ "$stamp" = "${known?}" ] || exec sha256sum <"$path"
