#!/bin/sh
# SPDX-License-Identifier: MIT
# Runs a command with a spike at its 40th picture and a freeze at its 80th.
# usage: faulty.sh NAME COMMAND...
export FAULT_AT=40 FAULT_LOG="$PWD/$1.frames"
export LD_PRELOAD="/job/bin/libswap-faults.so $LD_PRELOAD"
shift
exec "$@"
