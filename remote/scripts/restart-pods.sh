# shellcheck shell=sh
# uses: lib-killall
# Ends this node's containers as a kubelet would, with SIGTERM and then `grace` seconds. The kubelet starts them again.
# Shims and sandboxes stay, and with them each pod's address.

[ -e "${step_dir:?}/pods.json" ] || put "$step_dir/pods.json" "${pods:?}"

is_shim() {
  grep -sqF /bin/containerd-shim "/proc/$1/cmdline"
}
first_processes() {
  containers | while read -r pid; do
    parent=$(sed -n 's/^PPid:\t//p' "/proc/$pid/status" 2>/dev/null) || continue
    if ! is_shim "$pid" && is_shim "$parent" && [ -z "$(echo "$pid" | named pause)" ]; then echo "$pid"; fi
  done
}
old=$(first_processes)
[ -n "$old" ] || [ "$pods" = '[]' ] || die "it has pods, but no container runs under the containerd in ${data_dir:?}"

remaining() {
  for pid in $old; do if grep -sq . "/proc/$pid/cmdline"; then echo "$pid"; fi; done
}
for pid in $old; do kill -TERM "$pid" 2>/dev/null || true; done
deadline=$(($(date +%s) + ${grace:?}))
while old=$(remaining) && [ -n "$old" ] && [ "$(date +%s)" -lt "$deadline" ]; do sleep 0.2; done
for pid in $old; do kill -KILL "$pid" 2>/dev/null || true; done
