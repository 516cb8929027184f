# shellcheck shell=sh
# Runs one change at most once, detached from this connection, and answers with what became of it.
#   repeat: never (only once a person has resumed the run again, at `resumed_at`), unfinished, or always
#   attempt: the same for each call that asks after the same try
#   order: empty for a finally step, which may run after any other and keeps none from running

: "${attempt:?}" "${order?}" "${resumed_at:?}" "${repeat:?}"
folder=${state_dir:?}/operations/${operation:?}
dir=$folder/${step:?}
running=$state_dir/running

report() {
  [ ! -e "$dir/log" ] || tail -c 20000 "$dir/log" | record log
  [ ! -e "$dir/status" ] || record status <"$dir/status"
  answer "$1"
}

start_job() {
  if [ -d "$dir" ]; then rm -f "$dir/done" "$dir/status"; else mkdir -p "$dir"; fi
  [ ! -e "$dir/log" ] || mv "$dir/log" "$dir/log.$last_attempt"
  write_text "$dir/loader.sh" "${loader:?}"
  write_text "$dir/job.sh" "${job:?}"
  # The input may hold secrets. The job deletes it before it does anything else.
  write_text "$dir/input.part" "${seconds:?}
${input:?}"
  trap 'rm -f "$dir/input"' EXIT
  mv "$dir/input.part" "$dir/input"
  [ "$latest" -eq "${order:-$latest}" ] || put "$folder/latest" "$order"
  append "$state_dir/journal" "$operation $step ${action:?}"
  # A resumed run counts the outage from the first try.
  [ -z "$last_attempt" ] || [ -e "$dir/begun-first" ] || cp -p "$dir/begun" "$dir/begun-first"
  put "$dir/begun" "$attempt $resumed_at $(date -u +%FT%TZ)"
  trap - EXIT

  # A unit of its own survives logind's KillUserProcesses, which setsid does not.
  if ! systemd-run --quiet "--unit=requorum-$attempt" "--description=requorum: $step of $operation" -p KillMode=process \
    /bin/sh "$dir/job.sh" "$dir" "$running" </dev/null >/dev/null 2>&1 8>&-; then
    setsid /bin/sh "$dir/job.sh" "$dir" "$running" </dev/null >/dev/null 2>&1 8>&- &
  fi
  tries=0
  while [ -e "$dir/input" ]; do
    tries=$((tries + 1))
    if [ "$tries" -gt 3000 ] && rm "$dir/input" 2>/dev/null; then die 'the job did not start'; fi
    sleep 0.01
  done
}

while :; do
  lock_state
  [ ! -e "$folder/closed" ] || answer closed
  [ "${claimed:?}" = false ] || owns_claim || answer held

  last_attempt='' last_resumed_at=0 latest=-1
  [ ! -e "$dir/begun" ] || read -r last_attempt last_resumed_at _ <"$dir/begun" || true
  [ ! -e "$folder/latest" ] || read -r latest <"$folder/latest" || true

  # One job runs on a host at a time, and it holds this lock for as long as it lives.
  if flock -sn "$running" true; then
    [ ! -e "$folder/${step%%+*}/verified" ] || report 'done'
    if [ -e "$dir/done" ] && { [ "$repeat" != always ] || [ "$last_attempt" = "$attempt" ]; }; then report 'done'; fi
    [ "$latest" -le "${order:-$latest}" ] || answer superseded
    if [ "$last_attempt" = "$attempt" ] || { [ -n "$last_attempt" ] && [ "$repeat" = never ] && [ "$resumed_at" -le "$last_resumed_at" ]; }; then
      # On a full disk a job can write neither its status nor its log, so the reason has to come from here.
      if [ ! -s "$dir/status" ]; then
        write_text "$dir/status.part" unknown
        rm "$dir/status.part"
      fi
      [ -e "$dir/status" ] || report interrupted
      report failed
    fi
    start_job
  fi
  exec 8>&-
  flock -sw 3 "$running" true || report running
done
