# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# What a job on the virtual board can use.
export PATH=/job/bin:/usr/bin:/job/busybox HOME=/tmp XDG_RUNTIME_DIR=/run
export LC_ALL=C.UTF-8
chmod 700 /run
cd /job/out || exit

# Mesa pairs etnaviv with a display that it knows, and it does not know vkms.
export MESA_LOADER_DRIVER_OVERRIDE=imx-drm
export DISPLAY_CARD=/dev/dri/card1

# What Weston, and Qt on eglfs, need to take that display.
export WESTON_OPTIONS="--backend=drm-backend.so --drm-device=${DISPLAY_CARD##*/} --tty=1
	--continue-without-input --config=/job/guest/weston.ini"
export QT_QPA_EGLFS_INTEGRATION=eglfs_kms QT_QPA_EGLFS_KMS_CONFIG=/job/guest/eglfs-kms.json \
	QT_QPA_EGLFS_DISABLE_INPUT=1 QT_QPA_EGLFS_HIDECURSOR=1

# usage: record NAME [OPTION...] -- COMMAND...
# Leaves NAME.vpdx, the output in NAME.log and the GPU's truth in NAME.gpu.
record() {
	name=$1
	shift
	echo "recording $name"
	: >/proc/gc2000
	vivscope record -o "$name.vpdx" "$@" >"$name.log" 2>&1
	echo "exit status $?" >>"$name.log"
	cat /proc/gc2000 >"$name.gpu"
}

set_draw_us() {
	echo "$1" >/sys/module/gc2000/parameters/draw_us
}

start_tracefs() {
	mount -t tracefs tracefs /sys/kernel/tracing
}

# usage: record_desktop NAME weston|qt FAULT
record_desktop() {
	record "$1" -- sh /job/guest/desktop.sh "$@"
}

# Every fault, first as on a kernel without tracing, and then with it.
record_desktops() {
	for tracing in plain traced; do
		[ $tracing = plain ] || start_tracefs
		for fault in egl-cpu egl-gpu shm-cpu compositor; do
			record_desktop "$fault-$tracing" "$1" $fault
		done
	done
	record_desktop none-traced "$1" none
}
