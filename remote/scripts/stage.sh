# shellcheck shell=sh
# uses: lib-checksum
# Makes the uploaded file `part`, or a copy of this host's own `source`, the operation's staged snapshot.
# It first gets the patch that bumps its revision: `head` over its start, and `tail` from byte `end` on.
#   spare_for: the folder of the database, if a copy of the file is to become that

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
note_checksum staged "$staged" "$sha256"

# Copied now, while the API is still up. On another file system it would have to be copied again.
rm -f "$staged.spare"
if [ -d "${spare_for-}" ] && [ "$(stat -Lc %d "$spare_for")" = "$(stat -Lc %d "$staged")" ]; then
  fill "$part" "$end" <"$staged"
  [ "$(sha256sum <"$part")" = "$sha256  -" ] || die "the copy of $staged differs from it"
  sync "$part"
  mv "$part" "$staged.spare"
  note_checksum spare "$staged.spare" "$sha256"
fi
put "${step_dir:?}/../snapshot.json" "${facts:?}"
