#!/bin/sh
# SPDX-License-Identifier: MIT
# A compositor with an EGL and a wl_shm client, which falls from 60 to 30 fps.
# usage: desktop.sh NAME weston|qt none|egl-cpu|egl-gpu|shm-cpu|compositor
name=$1 compositor=$2 fault=$3
slow_from=90 slow_us=20000 slow_gpu_us=31000
# From about 22 ms with its waits for the one CPU, Qt gives a client every third vblank.
slow_client_us=18500

start_weston() {
	# shellcheck disable=SC2086
	exec weston $WESTON_OPTIONS --socket="$WAYLAND_DISPLAY"
}

start_qt() {
	export QT_QPA_PLATFORM=eglfs QT_FORCE_STDERR_LOGGING=1
	exec /usr/lib/qt6/bin/qml /job/guest/compositor.qml
}

export WAYLAND_DISPLAY=wayland-1
rm -f /tmp/slow "/run/$WAYLAND_DISPLAY"
LD_PRELOAD="$LD_PRELOAD libslow-compositor.so" LD_LIBRARY_PATH=/job/bin \
	SLOW_CPU_US=$slow_us "start_$compositor" &
server=$!
until [ -S "/run/$WAYLAND_DISPLAY" ]; do
	kill -0 $server || exit
	sleep 0.2
done
sleep 1

egl_fault='' shm_fault=''
case $fault in
egl-cpu) egl_fault="--slow-cpu-us=$slow_client_us" ;;
egl-gpu) egl_fault="--slow-triangles=$slow_gpu_us" ;;
shm-cpu) shm_fault="--slow-cpu-us=$slow_client_us" ;;
compositor) (sleep 1.6 && touch /tmp/slow) & ;;
esac
shm-client shm --frames 9999 --slow-from $slow_from --log "$name.shm" ${shm_fault:+"$shm_fault"} &
shm=$!
egl-client wayland --frames 9999 --slow-from $slow_from --log "$name.egl" ${egl_fault:+"$egl_fault"} &
egl=$!
sleep 4
kill $shm $egl $server
wait
