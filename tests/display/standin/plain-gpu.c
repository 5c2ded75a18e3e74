/* SPDX-License-Identifier: MIT */
/* A GPU that runs jobs in order, with no driver that a profiler could ask. */
#include "tests/display/standin/internal.h"

static struct gpu_job
submit(int64_t busy_ns)
{
	static int64_t free_ns;
	const int64_t now_ns = clock_now_ns();

	free_ns = MAX(free_ns, now_ns) + busy_ns;
	return (struct gpu_job){ .done_ns = free_ns };
}

const struct standin_gpu plain_gpu = { .submit = submit, .wait = sleep_until };
