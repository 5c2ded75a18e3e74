/* SPDX-License-Identifier: MIT */
#include "cli/remote.h"

#include <stdlib.h>

#include "cli/command.h"
#include "cli/relay.h"

#define REFUSAL "the board build has no --on; give it to vivscope on the PC"

const char *
remote_host_option(void)
{
	return relay_recording_fd() > 0 ? NULL : optarg;
}

int
remote_run(const char *host, char *const *argv, void (*on_start)(void *data),
	   void *data)
{
	(void)host, (void)argv, (void)on_start, (void)data;
	return cli_error(REFUSAL);
}

bool
remote_record(const char *host, char *const *argv,
	      const struct recorder_options *options,
	      struct recorder_result *result, struct vpd_error *error)
{
	(void)host, (void)argv, (void)options;
	*result = (struct recorder_result){ .file_fd = -1 };
	return vpd_fail(error, REFUSAL);
}
