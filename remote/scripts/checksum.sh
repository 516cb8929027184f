# shellcheck shell=sh
# Prints a file's stamp, and then its SHA-256 unless the caller knows that stamp. Every write changes the stamp.
stamp=$(stat -Lc '%d %i %s %z' "${path:?}")
printf '%s\n' "$stamp"
[ "$stamp" = "${known?}" ] || exec sha256sum <"$path"
