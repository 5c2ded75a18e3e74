# SPDX-License-Identifier: MIT
# shellcheck shell=sh
for backend in kms fbdev; do
	record "$backend-steady" -- client $backend --log "$backend-steady.frames"
	record "$backend-slow" -- client $backend --frames 180 --slow-from 90 \
		--slow-cpu-us 20000 --log "$backend-slow.frames"
done
record atomic -- kmscube -D "$DISPLAY_CARD" -A -c 120

# The recorder opens the card first, and must leave it to each who follows.
(
	sleep 0.5
	for turn in 1 2; do
		client kms --frames 30 --log "turn-$turn.frames"
	done
) &
record first --system --duration 3
wait

(sleep 1 && echo 1 >/sys/class/graphics/fb0/blank &&
	sleep 1 && echo 0 >/sys/class/graphics/fb0/blank) &
record blank --system --duration 3
wait
