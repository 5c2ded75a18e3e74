# SPDX-License-Identifier: MIT
# shellcheck shell=sh
# Under Weston, a client gives the GPU more work than fits in a frame.
start_tracefs
record_desktop desktop weston egl-gpu
