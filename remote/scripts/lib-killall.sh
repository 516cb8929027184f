# shellcheck shell=sh
# Precedes the scripts that end a node's processes.

with_descendants() {
  roots=''
  while read -r pid; do roots="$roots $pid"; done
  [ -n "$roots" ] || return 0
  grep -s '^PPid:' /proc/[0-9]*/status | awk -F '[/:\t]+' -v roots="$roots" '
    { parent[$3] = $6 }
    END {
      count = split(roots, found, " ")
      for (i = 1; i <= count; i++) {
        print found[i]
        for (pid in parent) if (parent[pid] == found[i]) found[++count] = pid
      }
    }'
}

containers() {
  printf '%s\n' "${data_dir:?}" "${other_data_dirs-}" | while IFS= read -r folder; do
    [ -z "$folder" ] || mentioning "$folder/data/"
  done | while read -r pid; do
    if grep -sqF /bin/containerd-shim "/proc/$pid/cmdline"; then echo "$pid"; fi
  done | with_descendants
}

leftovers() {
  containers
  mentioning "$data_dir/server/" | named 'kube-apiserver|kube-scheduler|kube-controller'
  etcd_processes
}

# Killed outright, these leave their virtual IP on the host, and it goes on answering for that beside the next holder.
release_addresses() {
  holders=$(containers | named 'kube-vip|keepalived')
  for pid in $holders; do kill -TERM "$pid" 2>/dev/null || true; done
  tries=0
  for pid in $holders; do
    while grep -sq . "/proc/$pid/cmdline" && [ "$tries" -lt 100 ]; do
      tries=$((tries + 1))
      sleep 0.1
    done
  done
}

# The script hangs on a volume whose server was a pod, and until November 2024 it emptied one that it could not unmount.
has_volumes() {
  awk '$2 ~ "/kubelet/pods/[^/]*/volumes/" && $3 != "tmpfs" { found = 1 } END { exit !found }'
}

kill_all() {
  release_addresses
  real_dir=$(readlink -m "$data_dir")
  # Older scripts unmount and delete whatever is mounted at or under the data directory.
  if [ ! -x "${killall?}" ]; then
    echo 'Ending the processes without a script.'
  elif sed 's/\\040/ /g; s/\\011/\t/g; s/\\134/\\/g' /proc/self/mounts | grep -qF -e " $data_dir " -e " $data_dir/" \
    -e " $real_dir " -e " $real_dir/"; then
    echo "Not running $killall: something is mounted under $data_dir."
  elif has_volumes </proc/self/mounts; then
    echo "Not running $killall: pods have volumes mounted."
  else
    # The script's exit code proves nothing, so the step's check decides.
    env "${data_dir_variable:?}=$data_dir" timeout -s KILL 90 "$killall" </dev/null >"${step_dir:?}/killall.log" 2>&1 || true
  fi
  # A kubelet would start these again from before the restore. The service writes new ones.
  with_items_of manifests rm -f

  tries=0
  while pids=$(leftovers) && [ -n "$pids" ]; do
    [ "$tries" -lt 1000 ] || die "these processes do not end: $(echo "$pids" | tr '\n' ' ')"
    # shellcheck disable=SC2086 # a list of numbers
    kill -KILL $pids 2>/dev/null || true
    tries=$((tries + 1))
    sleep 0.02
  done
}
