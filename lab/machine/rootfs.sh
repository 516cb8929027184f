#!/bin/sh
# Builds the disk that all machine hosts share: a minimal Debian 13, which is where etcd 3.5 comes from.
# Usage: rootfs.sh TARGET [MIRROR]
set -eu

if [ "$1" != --customize ]; then
  # Without libpam-systemd, SSH commands would run inside ssh.service instead of a session of their own.
  exec mmdebstrap --quiet --variant=minbase \
    --include=systemd,systemd-sysv,libpam-systemd,dbus,openssh-server,sudo,iproute2,procps,nftables,curl,etcd-server,etcd-client \
    --customize-hook="sh '$0' --customize \"\$1\"" trixie "$@"
fi

root=$2
# Neither distribution puts etcd or etcdctl on a host's PATH.
mkdir -p "$root/opt/lab/bin"
cp "$root"/usr/bin/etcd* "$root/opt/lab/bin/"
chroot "$root" dpkg --purge etcd-server etcd-client >/dev/null

chroot "$root" useradd --create-home --shell /bin/sh --password '*' ops
# As on the RHEL family, sudo does not look in /usr/local/bin.
echo 'Defaults secure_path="/usr/sbin:/usr/bin:/sbin:/bin"' >"$root/etc/sudoers.d/path"
chmod 440 "$root/etc/sudoers.d/path"

rm -f "$root"/etc/ssh/ssh_host_* "$root/etc/resolv.conf" "$root/var/lib/dbus/machine-id"
: >"$root/etc/machine-id"

# The kernel belongs to the machine, so nothing that tunes it may run.
for unit in systemd-sysctl.service systemd-binfmt.service systemd-modules-load.service systemd-pstore.service \
  systemd-firstboot.service systemd-random-seed.service proc-sys-fs-binfmt_misc.automount sys-kernel-config.mount \
  sys-kernel-debug.mount sys-kernel-tracing.mount sys-fs-fuse-connections.mount dev-hugepages.mount \
  systemd-journald-audit.socket modprobe@.service sshd-keygen.service getty.target console-getty.service timers.target; do
  ln -sf /dev/null "$root/etc/systemd/system/$unit"
done
