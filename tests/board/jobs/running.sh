# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# Programs that run before the recorder does, and go on after it.

# usage: watch NAME SECONDS COMMAND...
# Records it once it has logged 30 frames in NAME.frames.
watch() {
	log=$PWD/$1.frames run=$1 seconds=$2
	shift 2
	: >"$log"
	(cd /tmp && FLIP_LOG=$log exec env "$@") </tmp/silence >/dev/null 2>&1 &
	until [ "$(grep -c shown "$log")" -ge 30 ]; do sleep 0.3; done
	record "$run" --pid $! --duration "$seconds"
	sleep 0.2
	kill $! && echo alive >"$run.state"
	wait $!
}

# kmscube ends when its input does.
mkfifo /tmp/silence
exec 3<>/tmp/silence
flip_log=/job/bin/libflip-log.so

watch kmscube 3 LD_PRELOAD=$flip_log SPIKE_EVERY=12 kmscube -D "$DISPLAY_CARD"
watch hooked 1 LD_PRELOAD=/job/bin/libvivscope-hook.so \
	client kms --frames 9999 --cpu-us 8000 --log "$PWD/hooked.frames"
watch steady 1 client kms --frames 9999 --cpu-us 8000 --log "$PWD/steady.frames"
watch full 1 client kms --frames 9999 --cpu-us 14000 --log "$PWD/full.frames"
watch fbdev 2 client fbdev --frames 9999 --slow-from 75 --slow-cpu-us 20000 \
	--log "$PWD/fbdev.frames"
watch qt 3 LD_PRELOAD=$flip_log QT_QPA_PLATFORM=eglfs QSG_RENDER_LOOP=threaded \
	QML_DISABLE_DISK_CACHE=1 dashboard 99 /job/bin/dashboard.qml
