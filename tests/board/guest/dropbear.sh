# SPDX-License-Identifier: MIT
# shellcheck shell=sh disable=SC2154
# Lets root in with $key, on a board that has only busybox and no vivscope. Its
# flash is read-only, /tmp allows no execution, and another user got to /run first.
rm /job/bin/vivscope /job/bin/libvivscope-hook.so
mkdir /job/bin/.debug
mv /job/bin/debug/planted.debug /job/bin/.debug/planted
mount -o remount,noexec /tmp
mkdir -m 700 /run/vivscope-0
chown 1000 /run/vivscope-0
mkdir /dev/pts
mount -t devpts devpts /dev/pts

mkdir -p /job/home/.ssh
chmod 700 /job/home
echo "$key" >/job/home/.ssh/authorized_keys
cat >/job/home/shell <<END
#!/job/busybox/sh
export PATH=/job/busybox MESA_LOADER_DRIVER_OVERRIDE=$MESA_LOADER_DRIVER_OVERRIDE DISPLAY_CARD=$DISPLAY_CARD
exec sh "\$@"
END
chmod +x /job/home/shell
cp -a /etc /job
mount -o bind /job/etc /etc
echo root::0:0::/job/home:/job/home/shell >/etc/passwd
echo /job/home/shell >/etc/shells

ifconfig eth0 10.0.2.15 up || { cat /sys/kernel/debug/devices_deferred; return; }
dropbearkey -t ed25519 -f /job/home/host-key >/dev/null
/usr/sbin/dropbear -s -r /job/home/host-key -P /run/dropbear.pid || return
for _ in $(seq 100); do
	grep -q 1 /sys/class/net/eth0/carrier || usleep 100000
done
grep -q 1 /sys/class/net/eth0/carrier || { dmesg | tail -n 20; return; }
echo "vivscope board: serving"
sleep 100000
