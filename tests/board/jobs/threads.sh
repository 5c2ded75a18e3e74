# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# A service whose slice may use a fifth of the CPU, and which wants more.
mount -t cgroup2 none /sys/fs/cgroup
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mkdir -p /sys/fs/cgroup/kiosk.slice/ui.service
echo "20000 100000" >/sys/fs/cgroup/kiosk.slice/cpu.max
# shellcheck disable=SC2016
record quota -- sh -c 'echo $$ >/sys/fs/cgroup/kiosk.slice/ui.service/cgroup.procs
	exec client offscreen --frames 40 --slow-from 0 --slow-cpu-us=5000'

# A rival for the GPU that is not recorded, and one for the CPU.
heavy offscreen --frames 9999 --triangles 3000 &
rival=$!
sleep 1
# Once the program has started, since emulating that beside a hog takes long.
(sleep 1 && exec timeout 1 yes >/dev/null) &
# shellcheck disable=SC2016
record rivals -- sh -c 'renice -n 5 -p $$
	exec client offscreen --frames 60 --slow-from 0 --slow-cpu-us=5000'
kill $rival

blank() {
	for framebuffer in /sys/class/graphics/fb?; do
		echo "$1" >"$framebuffer/blank"
	done
}
(sleep 1 && blank 4 && sleep 1 && blank 0) &
record blank --system --duration 3
wait
