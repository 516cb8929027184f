# shellcheck shell=sh
# Runs a program on the worker until it ends or standard input does, which it does however the worker dies.

exec 3<&0
"$@" </dev/null 3<&- &
program=$!
{
  read -r _ <&3
  kill -KILL "$program"
} >/dev/null 2>&1 &
watcher=$!
wait "$program"
status=$?
kill "$watcher" 2>/dev/null
exit "$status"
