# SPDX-License-Identifier: MIT
# shellcheck shell=sh
period_us=16667
core=130000.gpu

# A core that is on when a recording starts is not read until the first frame.
let_gpu_sleep() {
	sleep 0.5
}

# kmscube makes six draws a frame.
for percent in 10 40 80; do
	set_draw_us $((period_us * percent / 600))
	let_gpu_sleep
	record "busy-$percent" -- kmscube -D "$DISPLAY_CARD" -c 300
done
set_draw_us 500
mkdir hud
GALLIUM_HUD_VISIBLE=false GALLIUM_HUD_PERIOD=0 GALLIUM_HUD_DUMP_DIR=hud \
	GALLIUM_HUD=pa-input-prim-counter,sh-vs-inst-counter,pe-pixel-count-drawn-by-color-pipe,tx-mem-read-bytes,hi-total-read-bytes \
	record hud --counters -- kmscube -D "$DISPLAY_CARD" -c 60
set_draw_us 20

record counters --counters -- client kms --frames 60 --triangles 1000 --slow-from 30 --slow-triangles 4000
let_gpu_sleep
# It outlasts the client, to show that polls let the GPU power off.
record units --counters -- sh -c 'client kms --frames 300 --triangles 10000; sleep 2'
record passive --passive -- client kms --frames 60
let_gpu_sleep
record fine --interval 1 -- client kms --frames 60 --triangles 500
let_gpu_sleep
record pause -- client kms --triangles 5000 --pause-at 60 --log pause.frames
let_gpu_sleep
record sporadic -- client offscreen --frames 8 --triangles 50000 --period-us 600000

record waits --passive -- client waiting --frames 20 --triangles 10000 --log waits.frames

record gpu-90 -- client kms --frames 600 --triangles 15000 --log gpu-90.frames
record cpu-90 -- client kms --frames 600 --cpu-us 15000 --log cpu-90.frames

echo 1 >/sys/module/gc2000/parameters/idle_twice
record impossible -- client kms --frames 60
echo 0 >/sys/module/gc2000/parameters/idle_twice

cooling=$(dirname "$(grep -l $core /sys/class/thermal/cooling_device*/type)")
let_gpu_sleep
(sleep 1 && echo 2 >"$cooling/cur_state") &
record throttled -- client kms --frames 150 --triangles 5000
echo 0 >"$cooling/cur_state"

let_gpu_sleep
(sleep 1 && client offscreen --frames 120 --triangles 6647) &
record system --system --duration 5

# One draw never ends, until the driver resets the GPU.
(sleep 1 && set_draw_us 60000000 && sleep 0.2 && set_draw_us 20) &
record hang -- client kms --frames 150 --triangles 5000
