/* SPDX-License-Identifier: MIT */
/*
 * galcore gives no times, so a job here is a frame's commits, from the first
 * to the end of the wait for them. The driver waits for frames in turn. Where
 * that leaves doubt, an idle GPU shows that all of them are done.
 */
#include <errno.h>
#include <string.h>

#include "capture/clock.h"
#include "capture/hook/core/thread.h"
#include "capture/hook/drivers/galcore.h"

#define MAX_PENDING 4U

struct job {
	int64_t start_ns;
	uint32_t key; /* 0 if the thread had no surface */
	int64_t frame;
};

static struct job pending[MAX_PENDING]; /* oldest first */
static size_t pending_count;
static bool newest_is_open;
/* A frame was found done with no wait, so the next wait may be for it. */
static bool wait_is_owed;

/* A commit wakes the core before it returns, so one with no clock is done. */
static bool
gpu_is_idle(const struct galcore_device *device)
{
	uint32_t idle_units;

	return galcore_read_register(device, &device->core_3d,
				     GALCORE_IDLE_UNITS,
				     &idle_units) == GALCORE_OK &&
	       !galcore_working_units(device, &device->core_3d, idle_units);
}

static void
emit_completion(const struct job *job, int64_t done_ns)
{
	struct hook_row row;

	if (!job->key || (hook_modes() & HOOK_MODE_FENCES))
		return;
	hook_row_init(&row, VPD_TABLE_COMPLETIONS, job->key, done_ns);
	hook_row_add(&row, VPD_FRAME, job->frame);
	hook_row_add(&row, VPD_FLAGS, VPD_READING_ESTIMATE);
	hook_emit_row(&row);
}

/* Writes the oldest `count` jobs as one. */
static void
finish_jobs(size_t count, int64_t done_ns, bool only_just)
{
	struct hook_row row;

	hook_row_init(&row, VPD_TABLE_GPU_JOBS, 0, done_ns);
	hook_row_add(&row, VPD_ELAPSED, done_ns - pending[0].start_ns);
	hook_row_add(&row, VPD_FLAGS,
		     VPD_READING_ESTIMATE |
			     (only_just ? 0 : VPD_READING_UPPER_BOUND));
	hook_row_add_text(&row, VPD_NAME, program_invocation_short_name);
	hook_emit_row(&row);
	if (only_just && count == pending_count)
		emit_completion(&pending[count - 1], done_ns);

	pending_count -= count;
	memmove(pending, &pending[count], pending_count * sizeof(pending[0]));
	if (pending_count == 0)
		newest_is_open = false;
}

void
galcore_jobs_commit(const struct galcore_device *device)
{
	const struct hook_surface *surface = hook_current_surface();

	hook_lock();
	/* A thread with no surface has no swap to end its job. */
	if (!newest_is_open || !surface) {
		const int64_t now_ns = clock_now_ns();
		const bool all_done = pending_count > 0 && gpu_is_idle(device);

		wait_is_owed = all_done && surface;
		if (all_done)
			finish_jobs(pending_count, now_ns, false);
		if (pending_count == MAX_PENDING)
			finish_jobs(1, now_ns, false);
		pending[pending_count++] =
			(struct job){ now_ns, surface ? surface->key : 0,
				      surface ? surface->frame : 0 };
		newest_is_open = true;
	}
	hook_unlock();
}

void
galcore_jobs_end_frame(void)
{
	hook_lock();
	newest_is_open = false;
	hook_unlock();
}

void
galcore_jobs_waited(const struct galcore_device *device,
		    enum galcore_wait_end end, int64_t now_ns)
{
	const bool slept = end != GALCORE_ALREADY_DONE;
	size_t sent = 0;

	hook_lock();
	while (sent < pending_count && pending[sent].start_ns < now_ns)
		sent++;
	if (sent > 0 &&
	    (end == GALCORE_ALL_DONE || (slept && sent == 1 && !wait_is_owed) ||
	     gpu_is_idle(device)))
		finish_jobs(sent, now_ns, slept);
	else if (sent > 1)
		finish_jobs(1, now_ns, slept);
	wait_is_owed = false;
	hook_unlock();
}

void
galcore_jobs_after_fork(void)
{
	pending_count = 0;
	newest_is_open = wait_is_owed = false;
}
