# shellcheck shell=sh
# Makes the uploaded file `part`, or a copy of this host's own `source`, the operation's staged snapshot.
# It first gets the patch that bumps its revision: `head` over its start, and `tail` from byte `end` on.

mkdir -p "$(dirname "${staged:?}")"
[ -z "${source?}" ] || cat "$source" >"${part:?}"
truncate -s "${end:?}" "$part"
printf '%s' "${tail?}" | base64 -d >>"$part"
printf '%s' "${head?}" | base64 -d 1<>"$part"
if [ "$(sha256sum <"$part")" != "${sha256:?}  -" ]; then
  rm -f "$part"
  die 'the file is not the one that preflight verified'
fi
sync "$part"
mv -f "$part" "$staged"
sync "$(dirname "$staged")"
put "${step_dir:?}/../snapshot.json" "${facts:?}"
