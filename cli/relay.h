/* SPDX-License-Identifier: MIT */
#pragma once

#include <stdbool.h>

/* The board's end of --on, which the PC starts as `vivscope --relay`. */

/** Runs one command for the PC through `run`, and returns an exit status. */
int relay_main(int (*run)(int argc, char **argv));

/** In that command, the pipe that takes its recording. Anywhere else, 0. */
int relay_recording_fd(void);
