# shellcheck shell=sh disable=SC2016
# uses: lib-relay
# Joins standard input and output to a TCP port, for hosts whose sshd does not forward. It prints the loader's mark
# again once it has connected, and ends when either side does. Status 127 means that no program here can connect.

try() {
  "$@" "${host:?}" "${port:?}" "${seconds:?}" "${pump:?}" && exit
  status=$?
  [ "$status" -ne 137 ] || echo 'no answer' >&2
  [ "$status" -eq 127 ] || exit 1
}

# RHEL 8 has Python only as platform-python.
for python in python3 /usr/libexec/platform-python; do
  try "$python" -ISc '
import os, socket, sys
host, port, seconds, pump = sys.argv[1:]
try:
    link = socket.create_connection((host, int(port)), float(seconds))
except OSError as cause:
    sys.exit(cause.strerror or "no answer")
link.setblocking(True)
link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
os.dup2(link.fileno(), 3)
os.set_inheritable(3, True)
os.execl("/bin/sh", "sh", "-c", pump)'
done

try perl -e '
eval { require IO::Socket::IP; require POSIX } or exit 127;
($host, $port, $seconds, $pump) = @ARGV;
$^F = 9;
$link = IO::Socket::IP->new(PeerHost => $host, PeerPort => $port, Timeout => $seconds, GetAddrInfoFlags => 0)
  or warn("$@\n"), exit 1;
POSIX::dup2(fileno $link, 3);
exec "/bin/sh", "-c", $pump' --

# An attempt with no deadline would hold one of the few sessions that sshd allows, for minutes.
try bash --norc -c '
{ sleep "$3" && kill -KILL $$; } >/dev/null 2>&1 &
{ exec 3<>"/dev/tcp/$1/$2"; } || { kill $!; exit 1; }
kill $!
exec /bin/sh -c "$4"' bash

exit 127
