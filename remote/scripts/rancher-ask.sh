# shellcheck shell=sh
# Asks Rancher for a node's plan, from that node, as its agent would. The agent's installer needs curl too.

command -v curl >/dev/null || die 'curl is missing'
with_items_of env export_all
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

ask() {
  code=0
  printf 'header = "Authorization: Bearer %s"\n' "${token:?}" |
    curl -q --config - --silent --show-error --globoff --connect-timeout 10 --max-time 25 --output "$work/body" \
      --write-out '%{http_code}' "$@" --url "${url:?}" >"$work/status" 2>"$work/said" || code=$?
}

if [ -n "${ca?}" ]; then
  printf '%s' "$ca" >"$work/ca"
  # Without a capath, curl would trust the system's authorities as well.
  ask --cacert "$work/ca" --capath "$work"
  [ "$code" -ne 60 ] || [ "${strict:?}" = true ] || ask
else
  ask
fi

echo "$code" | record exit
for name in status said body; do [ ! -e "$work/$name" ] || record "$name" <"$work/$name"; done
