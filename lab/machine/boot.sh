#!/bin/sh
# Boots one machine host, in three stages. Each runs inside the namespaces that the one before it made.
set -eu

case $1 in
  cgroup)
    echo $$ >"$CGROUP/cgroup.procs"
    if [ -n "$FILLABLE" ] && [ ! -e "$HOST/var-lib" ]; then
      mkdir "$HOST/var-lib"
      mount -t tmpfs -o size=4g,mode=755 tmpfs "$HOST/var-lib"
      cp -a "$LAB/rootfs/var/lib/." "$HOST/var-lib"
    fi
    exec unshare --net sh "$0" network
    ;;
  network)
    # A fixed hardware address keeps the other hosts' ARP entries true across a reboot.
    ip link add eth0 address "02:00:00:00:00:$(printf %02x "$NUMBER")" type veth peer name "port$NUMBER" netns "$BRIDGE"
    nsenter --target="$BRIDGE" --net ip link set "port$NUMBER" master switch up
    case $ADDRESS in
      *:*) gateway=${ADDRESS%:*}:1 && ip address add "$ADDRESS/64" dev eth0 nodad ;;
      *) gateway=$NETWORK.1 && ip address add "$ADDRESS/24" dev eth0 ;;
    esac
    # A partition outlasts a reboot, and is in place before the first packet.
    [ ! -e "$HOST/partition.nft" ] || chroot "$LAB/rootfs" /usr/sbin/nft "$(cat "$HOST/partition.nft")"
    ip link set lo up
    ip link set eth0 up
    ip route add default via "$gateway"
    exec unshare --mount --uts --ipc --pid --cgroup --fork --kill-child sh "$0" system
    ;;
esac

[ $$ -eq 1 ] || exit 1
mkdir -p "$HOST/work" "$HOST/root"
mount -t overlay overlay -o "lowerdir=$LAB/rootfs,upperdir=$HOST/disk,workdir=$HOST/work" "$HOST/root"
cd "$HOST/root"
[ -z "$FILLABLE" ] || mount --bind "$HOST/var-lib" var/lib

while read -r target source; do
  if [ -d "$source" ]; then mkdir -p ".$target"; else mkdir -p ".${target%/*}" && touch ".$target"; fi
  mount --bind -o ro "$source" ".$target"
done <"$LAB/mounts"
mkdir -p opt/lab/sockets
mount --bind "$HOST/sockets" opt/lab/sockets

# The kernel's settings are the machine's, so the host may only read them.
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
[ ! -e proc/sysrq-trigger ] || mount --bind -o ro proc/sysrq-trigger proc/sysrq-trigger
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs run

mount -t tmpfs -o mode=755 tmpfs dev
for device in null zero full random urandom tty; do
  touch "dev/$device"
  mount --bind "/dev/$device" "dev/$device"
done
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=0666,mode=620,gid=5 devpts dev/pts
ln -s pts/ptmx dev/ptmx

# Each boot has an id of its own, though the kernel is the same.
cat /proc/sys/kernel/random/uuid >dev/.boot-id
mount --bind -o ro dev/.boot-id proc/sys/kernel/random/boot_id

mkdir -p mnt/machine
pivot_root . mnt/machine
PATH=/usr/sbin:/usr/bin
umount --lazy /mnt/machine
exec env -i container=lab setpriv --bounding-set=-sys_module,-sys_time,-sys_rawio,-mknod /usr/lib/systemd/systemd
