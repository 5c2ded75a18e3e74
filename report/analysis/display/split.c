/* SPDX-License-Identifier: MIT */
#include "report/analysis/display/split.h"

#include <math.h>

/* Takes from the calls what they spent off the CPU, up to `wanted_ms`. */
static double
take_from_calls(double *ms, double *calls_off_cpu_ms, double wanted_ms)
{
	const double off_ms = take(calls_off_cpu_ms, wanted_ms);
	const double calls_ms = ms[SHARE_COMPILE] + ms[SHARE_UPLOAD];

	if (off_ms > 0) {
		ms[SHARE_COMPILE] *= fmax(1 - off_ms / calls_ms, 0);
		ms[SHARE_UPLOAD] *= fmax(1 - off_ms / calls_ms, 0);
	}
	return off_ms;
}

/*
 * The kernel gives one total of time without a CPU. It goes first where time
 * is unexplained, then to the calls that it interrupted, then to the wake-ups.
 */
static void
place_runqueue(double *ms, double runqueue_ms, double *calls_off_cpu_ms,
	       double sync_cpu_ms)
{
	static const enum share waits[] = { SHARE_DISPLAY, SHARE_TIMER,
					    SHARE_GPU_WAIT, SHARE_SYNC,
					    SHARE_OTHER_SWAPS };
	double left_ms = runqueue_ms - take(&ms[SHARE_ASLEEP], runqueue_ms);

	left_ms -= take_from_calls(ms, calls_off_cpu_ms, left_ms);
	if (sync_cpu_ms > WAITED_MS)
		left_ms -= take(&ms[SHARE_SYNC],
				MIN(left_ms, ms[SHARE_SYNC] - sync_cpu_ms));
	ms[SHARE_SWAP_PREEMPTED] = take(&ms[SHARE_SWAP_SLEEP], left_ms);
	left_ms -= ms[SHARE_SWAP_PREEMPTED];
	for (size_t i = 0; i < ARRAY_LENGTH(waits); i++)
		left_ms -= take(&ms[waits[i]], left_ms);
	ms[SHARE_PREEMPTED] = runqueue_ms - left_ms - ms[SHARE_SWAP_PREEMPTED];
}

struct split
frame_split(const struct frames *frames, size_t row)
{
	struct split split = { 0 };
	double *ms = split.ms;
	double rest_ms = frame_elapsed_ms(frames, row);
	double cpu_ms = length_ms(frames->cpu, row);
	double calls_off_cpu_ms;
	double spun_ms;

	if (frames->has_split) {
		ms[SHARE_SWAP_SLEEP] =
			take(&rest_ms, length_ms(frames->in_swap, row));
		ms[SHARE_SWAP_CPU] = take(&ms[SHARE_SWAP_SLEEP],
					  length_ms(frames->cpu_in_swap, row));
		take(&cpu_ms, ms[SHARE_SWAP_CPU]);
	}
	ms[SHARE_COMPILE] = take(&rest_ms, length_ms(frames->compile, row));
	ms[SHARE_UPLOAD] = take(&rest_ms, length_ms(frames->upload, row));
	ms[SHARE_SYNC] = take(&rest_ms, length_ms(frames->gpu_sync, row));
	ms[SHARE_OTHER_SWAPS] =
		take(&rest_ms, length_ms(frames->other_swaps, row));
	ms[SHARE_DISPLAY] =
		take(&rest_ms, length_ms(frames->display_wait, row));
	ms[SHARE_TIMER] = take(&rest_ms, length_ms(frames->timer_sleep, row));
	ms[SHARE_GPU_WAIT] = take(&rest_ms, length_ms(frames->gpu_wait, row) -
						    ms[SHARE_SYNC]);

	/* Compiling and uploading are CPU work, and are counted once. */
	calls_off_cpu_ms = ms[SHARE_COMPILE] + ms[SHARE_UPLOAD];
	calls_off_cpu_ms -= take(&cpu_ms, calls_off_cpu_ms);
	ms[SHARE_CPU] = take(&rest_ms, cpu_ms);
	ms[frames->has_split ? SHARE_ASLEEP : SHARE_UNMEASURED] = rest_ms;
	if (!frames->has_split)
		return split;

	/* A spin is a wait, whatever the CPU's clock says. */
	ms[SHARE_SPIN] = take(&ms[SHARE_CPU], length_ms(frames->spin, row));
	spun_ms = take(&ms[SHARE_SPIN], length_ms(frames->display_spin, row));
	if (frames->waits_on_out_fence)
		ms[SHARE_DISPLAY] +=
			take(&ms[SHARE_SYNC], frame_egl_wait_ms(frames, row));
	place_runqueue(ms, length_ms(frames->runqueue, row), &calls_off_cpu_ms,
		       cpu_ms - ms[SHARE_CPU] - ms[SHARE_SPIN] - spun_ms);
	/* Time in which a call neither ran nor waited went to others. */
	if (vpd_column_get(frames->runqueue, row) != VPD_NONE &&
	    vpd_column_get(frames->voluntary_switches, row) == 0)
		ms[SHARE_UNMEASURED] =
			take(&ms[SHARE_ASLEEP], INFINITY) +
			take_from_calls(ms, &calls_off_cpu_ms, INFINITY);
	ms[SHARE_DISPLAY] += spun_ms;
	return split;
}

double
frame_own_sleep_ms(const struct frames *frames, size_t row)
{
	const struct split split = frame_split(frames, row);

	/* All the time since the frame callback may have been. */
	if (frames->is_client)
		return fmin(fmax(between_ms(vpd_column_get(&frames->presented,
							   row - 1),
					    frame_end_ns(frames, row)),
				 0),
			    frame_elapsed_ms(frames, row));
	return split.ms[SHARE_ASLEEP] + split.ms[SHARE_TIMER];
}
