# shellcheck shell=sh
# Gives the uploaded file `part` its `path`, once it is whole and on the disk.

: "${part:?}"
trap 'rm -f "$part"' EXIT
[ "$(nice sha256sum <"$part")" = "${sha256:?}  -" ] || die 'the file is not the one that was sent'
sync "$part"
mv -f "$part" "${path:?}"
sync "$(dirname "$path")"
