#!/bin/sh
# Runs etcd as its own user, seeing as much of the server folder as its pod would: etcd-user.sh SERVER COMMAND...
# The folders above a pod's mounts belong to root, and are made under the umask that the container runtime inherited.
set -eu
[ "$1" = inside ] || exec unshare --mount sh "$0" inside "$@"
server=$2
shift 2

mount --rbind "$server" /mnt
mount -t tmpfs -o mode=755 tmpfs "$server"
for folder in db/etcd tls/etcd; do
  chown -R etcd:etcd "/mnt/$folder"
  mkdir -p "$server/$folder"
  mount --bind "/mnt/$folder" "$server/$folder"
done
exec setpriv --reuid=etcd --regid=etcd --clear-groups "$@"
