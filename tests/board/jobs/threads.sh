# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# A service whose slice may use a fifth of the CPU, and which wants more.
mount -t cgroup2 none /sys/fs/cgroup
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p /sys/fs/cgroup/kiosk.slice/ui.service
echo "20000 100000" >/sys/fs/cgroup/kiosk.slice/cpu.max
# shellcheck disable=SC2016
record quota -- sh -c 'echo $$ >/sys/fs/cgroup/kiosk.slice/ui.service/cgroup.procs
	exec client offscreen --frames 120 --slow-from 0 --slow-cpu-us=5000'
