# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# Programs that pan or flip with no EGL.

# usage: record_faulty NAME COMMAND...
record_faulty() {
	record "$1" -- sh /job/guest/faulty.sh "$@"
}

record_faulty pan client pan --cpu-us 2000

# GStreamer would load every plugin to learn what it is.
mkdir /tmp/plugins
for plugin in coreelements videotestsrc kms; do
	ln -s /usr/lib/*/gstreamer-1.0/libgst$plugin.so /tmp/plugins
done
export GST_PLUGIN_SYSTEM_PATH=/tmp/plugins GST_REGISTRY_FORK=no

# usage: play NAME FPS OPTION
play() {
	record_faulty "$1" gst-launch-1.0 -q videotestsrc pattern=black num-buffers=110 \
		! video/x-raw,format=BGRx,width=640,height=480,framerate="$2"/1 \
		! kmssink driver-name=vkms "$3"
}
play plane 25 force-modesetting=false
play video 30 force-modesetting=true

cat >/tmp/desktop.sh <<'END'
export WAYLAND_DISPLAY=wayland-1
sh /job/guest/faulty.sh weston weston $WESTON_OPTIONS --use-pixman --socket=$WAYLAND_DISPLAY &
until [ -S /run/$WAYLAND_DISPLAY ]; do sleep 0.2; done
sleep 0.5
shm-client shm --log weston.shm
kill $!
wait
END
record weston -- sh /tmp/desktop.sh
