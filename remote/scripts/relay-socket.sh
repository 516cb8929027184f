# shellcheck shell=sh disable=SC2016
# uses: lib-relay
# As relay.sh, for a unix socket that only root may open. Status 127 means that no program here can connect.

# A socket's address holds only about a hundred bytes.
: "${socket:?}"
cd "${socket%/*}" || exit 1
name=${socket##*/}

try() {
  "$@" "$name" "${pump:?}" && exit
  [ $? -eq 127 ] || exit 1
}

for python in python3 /usr/libexec/platform-python; do
  try "$python" -ISc '
import os, socket, sys
link = socket.socket(socket.AF_UNIX)
try:
    link.connect(sys.argv[1])
except OSError as cause:
    sys.exit(cause.strerror)
os.dup2(link.fileno(), 3)
os.set_inheritable(3, True)
os.execl("/bin/sh", "sh", "-c", sys.argv[2])'
done

try perl -e '
eval { require IO::Socket::UNIX; require POSIX } or exit 127;
$^F = 9;
$link = IO::Socket::UNIX->new(Peer => $ARGV[0]) or warn("$!\n"), exit 1;
POSIX::dup2(fileno $link, 3);
exec "/bin/sh", "-c", $ARGV[1]' --

command -v socat >/dev/null || exit 127
printf '\n--requorum--\n'
exec socat - "UNIX-CONNECT:$name"
