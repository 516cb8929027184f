# shellcheck shell=sh
# Precedes the scripts that end a node's processes.

with_descendants() {
  roots=$(tr '\n' ' ')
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

leftovers() {
  mentioning "${data_dir:?}/data/" | while read -r pid; do
    if grep -sqF /bin/containerd-shim "/proc/$pid/cmdline"; then echo "$pid"; fi
  done | with_descendants
  mentioning "$data_dir/server/" | named 'kube-apiserver|kube-scheduler|kube-controller'
  etcd_processes
}

kill_all() {
  # Older scripts unmount and delete whatever is mounted at or under the data directory.
  if sed 's/\\040/ /g; s/\\011/\t/g; s/\\134/\\/g' /proc/self/mounts | grep -qF -e " $data_dir " -e " $data_dir/" \
    -e " $(readlink -m "$data_dir") " -e " $(readlink -m "$data_dir")/"; then
    echo "Not running ${killall:?}: something is mounted under $data_dir."
  elif [ -x "$killall" ]; then
    # Its exit code proves nothing, and it can hang on a network mount.
    env "${data_dir_variable:?}=$data_dir" timeout -s KILL 90 "$killall" </dev/null >"${step_dir:?}/killall.log" 2>&1 || true
  fi
  # A kubelet would start these again from before the restore. The service writes new ones.
  with manifests rm -f

  tries=0
  while pids=$(leftovers) && [ -n "$pids" ]; do
    [ "$tries" -lt 300 ] || die "these processes do not end: $(echo "$pids" | tr '\n' ' ')"
    # shellcheck disable=SC2086 # a list of numbers
    kill -KILL $pids 2>/dev/null || true
    tries=$((tries + 1))
    sleep 0.1
  done
}
