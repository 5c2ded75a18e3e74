/* SPDX-License-Identifier: MIT */
#include "report/analysis/display/gpu-time.h"

#include <math.h>

struct gpu_time
gpu_time_between(const struct frames *frames, int64_t start_ns, int64_t end_ns)
{
	struct gpu_work work;
	bool is_shared;

	if (frames->is_software ||
	    !gpu_work_between(frames->system->gpu, start_ns, end_ns,
			      frames->pid, &work))
		return (struct gpu_time){ .is_known = false };
	is_shared = work.own_ns == VPD_NONE;
	return (struct gpu_time){
		.is_known = true,
		.is_shared = is_shared,
		.is_estimate = !is_shared && work.estimated,
		.own_ms = ms_from_ns(is_shared ? work.busy_ns : work.own_ns),
		.others_ms = is_shared ? 0 : ms_from_ns(work.others_ns),
		.error_ms = ms_from_ns(work.error_ns),
		.other = work.other,
	};
}

int64_t
gpu_job_start_ns(const struct frames *frames, size_t row)
{
	const int64_t done_ns = vpd_column_get(&frames->gpu_done, row);
	const int64_t free_ns = vpd_column_get(&frames->gpu_done, row - 1);

	if (frames->is_software || done_ns == VPD_NONE)
		return VPD_NONE;
	return MIN(MAX(frame_swap_call_ns(frames, row), free_ns), done_ns);
}

/* Jobs by process say more than a fence; polls and intervals say less. */
struct gpu_time
gpu_time_of_job(const struct frames *frames, size_t row)
{
	const int64_t start_ns = gpu_job_start_ns(frames, row);
	const int64_t done_ns = vpd_column_get(&frames->gpu_done, row);
	struct gpu_time time = gpu_time_between(frames, start_ns, done_ns);

	if (frames->is_software || (time.is_known && !time.is_shared))
		return time;
	if (vpd_column_get(&frames->gpu_busy, row) != VPD_NONE)
		return (struct gpu_time){ .is_known = true,
					  .own_ms = length_ms(&frames->gpu_busy,
							      row) };
	if (start_ns == VPD_NONE)
		return time;
	return (struct gpu_time){ .is_known = true,
				  .is_shared = true,
				  .own_ms = between_ms(start_ns, done_ns) };
}

struct gpu_time
gpu_time_mean(const struct frames *frames, size_t first_row, size_t end_row)
{
	const double rows = (double)(end_row - first_row);
	const size_t step = rows_step(first_row, end_row, HABIT_FRAMES);
	struct gpu_time time =
		gpu_time_between(frames, frame_start_ns(frames, first_row),
				 frame_end_ns(frames, end_row - 1));
	struct gpu_time jobs = { .is_known = true };
	size_t tried = 0;
	size_t count = 0;

	time.own_ms /= rows;
	time.others_ms /= rows;
	time.error_ms /= rows;
	if ((time.is_known && !time.is_shared) ||
	    !(frames->gpu_done.count || frames->gpu_busy.count))
		return time;
	for (size_t row = first_row; row < end_row; row += step, tried++) {
		const struct gpu_time job = gpu_time_of_job(frames, row);

		jobs.own_ms += job.own_ms;
		jobs.is_shared |= job.is_shared;
		count += job.is_known;
	}
	if (2 * count <= tried)
		return time;
	jobs.own_ms /= (double)count;
	return jobs;
}

struct gpu_time
gpu_time_usual(const struct frames *frames, size_t first_row, size_t end_row)
{
	const size_t rows = end_row - first_row;
	const size_t runs = MIN(rows, USUAL_GPU_RUNS);
	struct gpu_time usual = { .is_known = false };
	double own_ms[USUAL_GPU_RUNS];
	double others_ms[USUAL_GPU_RUNS];
	size_t count = 0;

	for (size_t i = 0; i < runs; i++) {
		const struct gpu_time run =
			gpu_time_mean(frames, first_row + i * rows / runs,
				      first_row + (i + 1) * rows / runs);

		if (!run.is_known)
			continue;
		usual = run;
		own_ms[count] = run.own_ms;
		others_ms[count++] = run.others_ms;
	}
	if (count) {
		usual.own_ms = stats_quantile(own_ms, count, 0.5);
		usual.others_ms = stats_quantile(others_ms, count, 0.5);
	}
	return usual;
}

bool
gpu_was_working(const struct frames *frames, int64_t start_ns, int64_t end_ns)
{
	const struct gpu_time time = gpu_time_between(frames, start_ns, end_ns);

	return time.is_known &&
	       time.own_ms + time.others_ms - time.error_ms / 2 >
		       GPU_AT_WORK_SHARE * between_ms(start_ns, end_ns);
}

/*
 *   start              on
 *     |---- waking ----|
 *   ______________ ____|-------- power
 *        ^ seen off here, at the latest
 */
double
gpu_waking_ms(const struct frames *frames, int64_t start_ns, int64_t end_ns)
{
	const struct readings *power = &frames->system->gpu_power;
	const int64_t off_ns = readings_at(power, start_ns) == 0
				       ? start_ns
				       : readings_next_ns(power, start_ns);
	const int64_t on_ns = readings_next_ns(power, off_ns);

	if (off_ns > MIN(start_ns + POWER_SEEN_NS, end_ns) ||
	    readings_at(power, off_ns) != 0 || on_ns > end_ns + POWER_SEEN_NS)
		return 0;
	return between_ms(start_ns, MIN(on_ns, end_ns));
}
