# shellcheck shell=sh
# Prints the leaves under one page of a bbolt file, each in base64 on a line. Page 0 stands for the root. Changes nothing.
# etcd soon uses a page again, so the tree is followed here, where that takes milliseconds.

number() {
  echo $(($(od -An -j "$1" -N "$2" -t "u$2" "${database:?}")))
}

leaves() {
  # What is in a page that has been used again may lead anywhere.
  budget=$((budget - 1))
  [ "$budget" -ge 0 ] || die "page ${page:?} leads to too many pages"
  if [ "$(number $(($1 * size + 8)) 2)" = 1 ]; then
    bytes=$(($(number $(($1 * size + 10)) 2) * 16))
    for child in $(od -An -v -w16 -j $(($1 * size + 16)) -N "$bytes" -t u8 "$database" | awk '{ print $2 }'); do
      leaves "$child"
    done
  else
    dd if="$database" bs="$size" skip="$1" count=$((1 + $(number $(($1 * size + 12)) 4) % 64)) status=none | base64 -w0
    echo
  fi
}

budget=64
size=$(number 24 4)
if [ "${page:?}" = 0 ]; then
  # Of the two headers, the one with the later transaction counts.
  header=$(($(number 64 8) > $(number $((size + 64)) 8) ? 0 : size))
  page=$(number $((header + 32)) 8)
fi
leaves "$page"
