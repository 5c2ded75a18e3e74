/* SPDX-License-Identifier: MIT */
#include <assert.h>
#include <string.h>

#include "capture/system/sched-trace.h"
#include "tests/fuzz/fuzz.h"
#include "vpd/util.h"

#define PAGE_BYTES 4096U

/* Whatever the pages, jobs take their turns on the core. */
static void
check_job(void *user, const struct sched_job *job)
{
	int64_t *last_done_ns = user;

	assert(job->tid > 0 && job->queued_ns <= job->start_ns);
	assert(*last_done_ns <= job->start_ns && job->start_ns <= job->done_ns);
	*last_done_ns = job->done_ns;
}

/* The input is three formats and header_page, each with a NUL, then pages. */
int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	int64_t last_done_ns = 0;
	struct sched_trace trace = { .on_job = check_job,
				     .user = &last_done_ns };

	for (int part = 0; part <= SCHED_STEP_COUNT; part++) {
		const uint8_t *end = memchr(bytes, '\0', size);

		if (!end)
			return 0;
		if (part == SCHED_STEP_COUNT)
			trace.page_data =
				trace_format_field((const char *)bytes, "data");
		else if (!sched_trace_set_format(&trace, (enum sched_step)part,
						 (const char *)bytes))
			return 0;
		size -= (size_t)(end + 1 - bytes);
		bytes = end + 1;
	}
	for (size_t at = 0; at < size; at += PAGE_BYTES) {
		sched_trace_add_page(&trace, bytes + at,
				     MIN(size - at, PAGE_BYTES));
		sched_trace_flush(&trace);
	}
	return 0;
}
