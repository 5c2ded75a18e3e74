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

# A card with no master must stay shut while a program pans. At a lower priority,
# a recorder that opened it would be master just when the next pan comes.
niced() {
	sh -c 'renice 19 $$ && exec "$@"' sh "$@"
}
client fbdev --frames 240 --log panning.frames 2>panning.log &
panning=$!
sleep 1
niced vivscope doctor >panning-doctor.log 2>&1
niced vivscope top -n 1 -d 0.25 >panning-top.log 2>&1
niced vivscope record -o panning-command.vpdx -- true 2>/dev/null
record late-master --system --duration 5 &
wait $panning
client kms --frames 120 --log after-panning.frames
wait
