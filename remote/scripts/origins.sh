# shellcheck shell=sh
# Reports whose each of `paths` is: the UID of kube-system, and with `tokens`, the fingerprints of its tokens.
# Reports nothing for a file that it cannot read.

# A Namespace is stored as its name, three empty fields and its UID.
pattern='kube-system.."[*][$][0-9a-f-]{36}' lines=1
[ "${tokens:?}" = false ] || pattern="$pattern|/bootstrap/[0-9a-f]{12}" lines=1000

unpacked() {
  case $(head -c 2 "$1" | tr -d '\000') in
  PK | "$(printf '\037\213')") nice gzip -dc <"$1" 2>/dev/null ;;
  *) cat "$1" ;;
  esac
}

scan() {
  for path; do
    [ -r "$path" ] || continue
    case $path in *.zip | *gz) command -v gzip >/dev/null || continue ;; esac
    unpacked "$path" | nice tr -d '\000' |
      nice grep -aoE -m "$lines" "$pattern" | sort -u | record "$path"
  done
}
with_items_of paths scan
