# shellcheck shell=sh
# Runs on the worker: local-ssh.sh FOLDER SSH_ARGUMENT...
# Standard input ends when the worker has done with the connection, or was killed. The folder then goes, and so does
# this process group, which holds ssh and its ProxyCommand.
folder=$1
shift
exec 3<&0
{
  read -r _
  rm -rf "$folder"
  kill 0
} <&3 >/dev/null 2>&1 &
exec ssh "$@" </dev/null 3<&-
