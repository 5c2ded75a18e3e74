/* SPDX-License-Identifier: MIT */
#pragma once

#include "capture/recorder/recorder.h"

/*
 * --on HOST: the PC runs the same command line on a board, through ssh.
 * `argv` is the command's own, from its name on.
 */

/**
 * `optarg` as the value of --on, or an error that exits. NULL on the board that
 * it names, which is to do the work itself.
 */
const char *remote_host_option(void);

/**
 * Returns the exit status; on failure it has printed why. Unless `on_start` is
 * NULL, it is called once ssh has no more use for the terminal.
 */
int remote_run(const char *host, char *const *argv,
	       void (*on_start)(void *data), void *data);

/**
 * As recorder_run(), with the files on this machine. After a failure `result`
 * may still hold what had come by then.
 */
bool remote_record(const char *host, char *const *argv,
		   const struct recorder_options *options,
		   struct recorder_result *result, struct vpd_error *error);
