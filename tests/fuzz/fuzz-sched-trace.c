/* SPDX-License-Identifier: MIT */
#include <assert.h>

#include "capture/system/sched-trace.h"
#include "tests/fuzz/fuzz.h"

/* Whatever the text, jobs take their turns on the core. */
static void
check_job(void *user, const struct sched_job *job)
{
	int64_t *last_done_ns = user;

	assert(job->tid > 0 && job->queued_ns <= job->start_ns);
	assert(*last_done_ns <= job->start_ns && job->start_ns <= job->done_ns);
	*last_done_ns = job->done_ns;
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int64_t last_done_ns = 0;
	struct sched_trace trace = { .ring = "4ff00000.gpu",
				     .on_job = check_job,
				     .user = &last_done_ns };

	sched_trace_feed(&trace, (const char *)bytes, size);
	return 0;
}
