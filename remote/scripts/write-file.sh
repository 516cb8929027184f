# shellcheck shell=sh
# Writes `bytes` of standard input to `path`. Earlier tries, whose paths begin with `replaces`, first give up their room.

mkdir -p "$(dirname "${path:?}")"
[ -z "${replaces?}" ] || rm -f "$replaces"*
# Megabytes may queue in front of a slow link, so only this side can tell the worker that the file still grows.
last=
while sleep 2 >/dev/null && kill -0 $$; do
  now=$(ls -ln "$path") || :
  [ "$now" = "$last" ] || echo growing
  last=$now
done 2>/dev/null &
watcher=$!
trap 'kill "$watcher" 2>/dev/null || :' EXIT
fill "$path" "${bytes:?}"
# A connection that is cut looks like the end of the input.
if [ "$(wc -c <"$path")" -ne "$bytes" ]; then
  rm -f "$path"
  die "only a part of $path arrived"
fi
