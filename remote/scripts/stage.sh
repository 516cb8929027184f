# shellcheck shell=sh
# Makes the uploaded file `part`, or a copy of this host's own `source`, the operation's staged snapshot.
# It first gets the patch that bumps its revision: `head` over its start, and `tail` from byte `end` on.

mkdir -p "$(dirname "${staged:?}")"
: "${part:?}"
trap 'rm -f "$part"' EXIT
if [ -n "${source?}" ]; then
  bytes=$(stat -Lc %s "$source")
  fill "$part" "$bytes" <"$source"
fi
truncate -s "${end:?}" "$part"
printf '%s' "${tail?}" | base64 -d >>"$part"
printf '%s' "${head?}" | base64 -d 1<>"$part"
[ "$(sha256sum <"$part")" = "${sha256:?}  -" ] || die 'the file is not the one that preflight verified'
sync "$part"
mv -f "$part" "$staged"
sync "$(dirname "$staged")"
put "${step_dir:?}/../snapshot.json" "${facts:?}"
