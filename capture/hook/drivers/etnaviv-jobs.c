/* SPDX-License-Identifier: MIT */
#include "capture/hook/drivers/etnaviv-jobs.h"

#include <unistd.h>

#include "capture/clock.h"
#include "capture/hook/module.h"

/* After a GPU hang the fence signals, and the counters never come. */
#define LANDING_NS (100 * NS_PER_MS)

_Static_assert(JOBS_CAPACITY < COUNTERS_SLOTS, "a slot for each submit");

static bool
push(struct etnaviv_jobs *jobs, struct etnaviv_job job)
{
	if (!etnaviv_jobs_have_room(jobs)) {
		jobs->lost = true;
		return false;
	}
	job.follows_loss = jobs->lost;
	jobs->lost = false;
	jobs->queue[(jobs->first + jobs->count++) % JOBS_CAPACITY] = job;
	return true;
}

static void
pop(struct etnaviv_jobs *jobs)
{
	jobs->first = (jobs->first + 1) % JOBS_CAPACITY;
	jobs->count--;
}

void
etnaviv_jobs_add_submit(struct etnaviv_jobs *jobs, int64_t time_ns,
			int fence_fd, uint32_t sequence)
{
	const struct etnaviv_job job = { .time_ns = time_ns,
					 .fence_fd = fence_fd,
					 .sequence = sequence };

	if (fence_fd < 0)
		jobs->lost = true;
	else if (!push(jobs, job))
		close(fence_fd);
}

void
etnaviv_jobs_add_swap(struct etnaviv_jobs *jobs, int64_t time_ns, uint32_t key,
		      int64_t frame)
{
	push(jobs, (struct etnaviv_job){ .time_ns = time_ns,
					 .fence_fd = -1,
					 .key = key,
					 .frame = frame });
}

/* A fence gives only the end. The job may have waited for others' work. */
static void
emit_job(struct etnaviv_jobs *jobs, int64_t submitted_ns, int64_t done_ns)
{
	const int64_t start_ns =
		MIN(MAX(submitted_ns, jobs->last_done_ns), done_ns);
	struct hook_row row;

	hook_row_init(&row, VPD_TABLE_GPU_JOBS, 0, done_ns);
	hook_row_add(&row, VPD_ELAPSED, done_ns - start_ns);
	hook_row_add(&row, VPD_GPU_QUEUED, MAX(start_ns - submitted_ns, 0));
	hook_row_add_text(&row, VPD_NAME, jobs->process);
	hook_row_add(&row, VPD_FLAGS, VPD_READING_ESTIMATE);
	hook_emit_row(&row);
	jobs->last_done_ns = done_ns;
}

/* The jobs that wait behind one that hangs fail with it. */
static void
note_failure(const struct etnaviv_jobs *jobs, int64_t time_ns)
{
	struct hook_row row;

	if (jobs->last_failed)
		return;
	hook_row_init(&row, VPD_TABLE_EVENTS, 0, time_ns);
	hook_row_add(&row, VPD_KIND, VPD_EVENT_NOTE);
	hook_row_add_text(
		&row, VPD_DETAIL,
		"etnaviv gave up a GPU job, as it does when the GPU hangs; see dmesg.");
	hook_emit_row(&row);
}

/** False while the GPU is not through with it. */
static bool
finish_submit(struct etnaviv_jobs *jobs, const struct etnaviv_job *job)
{
	int64_t done_ns = 0;
	const enum fence_state state =
		fence_read(hook_real_ioctl, job->fence_fd, &done_ns);
	bool counted = false;

	if (state == FENCE_PENDING)
		return false;
	if (state == FENCE_DONE && job->sequence != 0 && jobs->counters) {
		counted =
			etnaviv_counters_collect(jobs->counters, job->sequence);
		if (!counted && clock_now_ns() - done_ns < LANDING_NS)
			return false;
	}
	/* The application may have closed it, and used the number again. */
	if (state != FENCE_NOT_A_FENCE)
		close(job->fence_fd);
	if (done_ns > 0) {
		if (state == FENCE_FAILED)
			note_failure(jobs, done_ns);
		emit_job(jobs, job->time_ns, done_ns);
	}
	jobs->last_failed = state == FENCE_FAILED;
	jobs->frame_submits++;
	jobs->frame_broken |= done_ns <= 0;
	jobs->frame_uncounted |= !counted;
	return true;
}

static void
finish_frame(struct etnaviv_jobs *jobs, const struct etnaviv_job *swap)
{
	const bool whole = jobs->frame_submits > 0 && !jobs->frame_broken;
	struct hook_row row;

	/* Those modes write the completions themselves. */
	if (whole && !(hook_modes() & (HOOK_MODE_FENCES | HOOK_MODE_SYNC))) {
		hook_row_init(&row, VPD_TABLE_COMPLETIONS, swap->key,
			      jobs->last_done_ns);
		hook_row_add(&row, VPD_FRAME, swap->frame);
		hook_emit_row(&row);
	}
	if (jobs->counters) {
		hook_row_init(&row, VPD_TABLE_FRAME_COUNTERS, swap->key,
			      swap->time_ns);
		hook_row_add(&row, VPD_FRAME, swap->frame);
		etnaviv_counters_take(jobs->counters, &row);
		if (whole && !jobs->frame_uncounted)
			hook_emit_row(&row);
	}
	jobs->frame_submits = 0;
	jobs->frame_broken = false;
	jobs->frame_uncounted = false;
}

void
etnaviv_jobs_collect(struct etnaviv_jobs *jobs)
{
	for (; jobs->count > 0; pop(jobs)) {
		const struct etnaviv_job *job = &jobs->queue[jobs->first];

		jobs->frame_broken |= job->follows_loss;
		if (job->fence_fd < 0)
			finish_frame(jobs, job);
		else if (!finish_submit(jobs, job))
			return;
	}
}

void
etnaviv_jobs_clear(struct etnaviv_jobs *jobs)
{
	for (; jobs->count > 0; pop(jobs)) {
		const int fd = jobs->queue[jobs->first].fence_fd;
		int64_t done_ns;

		if (fd >= 0 && fence_read(hook_real_ioctl, fd, &done_ns) !=
				       FENCE_NOT_A_FENCE)
			close(fd);
		jobs->lost = true;
	}
}
