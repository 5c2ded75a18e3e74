# SPDX-License-Identifier: MIT
# shellcheck shell=sh
vivscope doctor >doctor.log 2>&1

# Two programs whose timers differ, so that their jobs meet at every phase.
record_pair() {
	record "$1" -- sh -c '
		light offscreen --frames 300 --triangles 3000 &
		heavy offscreen --frames 250 --triangles 10000 --period-us 20000
		wait'
}
record_pair pair-plain
start_tracefs
record_pair pair-traced

list_instances() {
	ls /sys/kernel/tracing/instances >"instances-$1.txt"
}
list_instances after-exit

for signal in TERM HUP KILL; do
	vivscope record --system -o /tmp/$signal.vpdx 2>/dev/null &
	sleep 0.5
	list_instances before-$signal
	kill -$signal $!
	sleep 0.5
	list_instances after-$signal
done

# With the process that would tidy up killed too, the next run does it.
vivscope record --system -o /tmp/both.vpdx 2>/dev/null &
sleep 0.5
for process in /proc/[0-9]*; do
	[ "$(readlink "$process/exe")" != /job/bin/vivscope ] || family="$family ${process##*/}"
done
# shellcheck disable=SC2086
kill -STOP $family && kill -KILL $family
sleep 0.5
list_instances abandoned

client offscreen --frames 480 --triangles 6647 &
sleep 1
timeout 3 vivscope top >top.log 2>&1
# A job's own input and output are the serial console.
TERM=vt100 timeout 3 vivscope top
wait
list_instances after-top

selftest() {
	vivscope doctor --selftest >"$1.log" 2>&1
	echo "exit status $?" >>"$1.log"
}
# The stand-in runs no shader, so it is told what the self-test's draws cost.
set_draw_us 2000
selftest selftest
echo 1 >/sys/module/gc2000/parameters/idle_twice
selftest selftest-faulty
