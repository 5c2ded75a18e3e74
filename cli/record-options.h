/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/recorder.h"
#include "cli/command.h"

/**
 * Reads the VP_ variables, then the options. A wrong one is an error that
 * exits. Returns the host of --on, or NULL to record here.
 */
const char *record_options_parse(struct recorder_options *options,
				 const struct command *command, int argc,
				 char **argv);
