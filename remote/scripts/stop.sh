# shellcheck shell=sh
# uses: lib-fence
# Fences the unit, then stops it.

umask 022
put "${note:?}" "requorum has locked ${unit:?} against starting, for operation ${operation:?}.
Starting it with old data, or with none, can split the cluster or undo a restore.
Go on with 'requorum resume -c CLUSTER', or back with 'requorum run undo -c CLUSTER'.
If you must unlock it by hand:

  rm ${fence_file:?} ${drop_in:?} $note
  systemctl daemon-reload
"
put "$fence_file" "$operation
"
fence_while "$fence_file" "$note"
# systemd does not test the assertion for a restart that it has already scheduled.
if [ "${only_fence-}" != true ] || systemctl show "$unit.service" -p SubState | grep -q auto-restart; then
  systemctl stop "$unit.service"
fi
