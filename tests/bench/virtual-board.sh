# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# A job for the virtual board: what recording costs real programs on etnaviv.
start_tracefs

cat >/tmp/fade.qml <<'END'
import QtQuick
Window {
    width: 200; height: 200; visible: true
    Rectangle {
        anchors.fill: parent; color: "red"
        NumberAnimation on opacity { from: 0.9; to: 0.1; duration: 9000 }
    }
    Timer { interval: 3000; running: true; onTriggered: Qt.quit() }
}
END

# usage: time_frames NAME COMMAND...
time_frames() {
	name=$1
	shift
	timer=/job/bin/libframe-cpu.so
	LD_PRELOAD=$timer FRAME_CPU_LOG=$name.plain "$@" >"$name.plain.log" 2>&1
	# shellcheck disable=SC2016
	record "$name" -- sh -c 'LD_PRELOAD=$LD_PRELOAD:$0 exec env "$@"' $timer \
		FRAME_CPU_LOG="$name.hooked" "$@"
}

time_frames kmscube kmscube -D "$DISPLAY_CARD" -c 210
time_frames qt-eglfs env QT_QPA_PLATFORM=eglfs /usr/lib/qt6/bin/qml /tmp/fade.qml

# Each line: the time in seconds, the recorder's CPU time in ns, and its peak in KiB.
note_usage() {
	cat /proc/"$1"/task/*/schedstat /proc/"$1"/status |
		awk -v now="$(cut -d' ' -f1 /proc/uptime)" \
			'/^[0-9]/ { ns += $1 } /^VmHWM/ { peak = $2 } END { printf "%s %.0f %s\n", now, ns, peak }'
}

record opening -- client kms --frames 1
vivscope record -o steady.vpdx -- client kms --frames 1080 >steady.log 2>&1 &
recorder=$!
for pause_s in 2 15; do
	sleep $pause_s
	note_usage $recorder >>steady.usage
done
wait $recorder

export WAYLAND_DISPLAY=wayland-1
# shellcheck disable=SC2086
weston $WESTON_OPTIONS --socket=$WAYLAND_DISPLAY >weston.log 2>&1 &
server=$!
sleep 3
time_frames simple-egl timeout 4 weston-simple-egl
time_frames qt-wayland env QT_QPA_PLATFORM=wayland /usr/lib/qt6/bin/qml /tmp/fade.qml
kill $server
