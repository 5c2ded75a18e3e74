/* SPDX-License-Identifier: MIT */
/* A frame's time as the charts show it, from the same legs as its path. */
#include <math.h>

#include "report/analysis/blame/blame.h"
#include "report/analysis/display/split.h"

static bool
frame_is_long(const struct display *display, size_t row)
{
	return ms_from_ns(frame_awake_ns(display, row)) >
	       GAP_PERIODS * frame_budget_ms(display, row);
}

int64_t
surface_active_ns(const struct surface_analysis *surface, size_t row)
{
	const struct display *display = &surface->blame->display;

	return vpd_column_get(display->frames.elapsed, row) == VPD_NONE
		       ? VPD_NONE
		       : frame_awake_ns(display, row);
}

size_t
stall_spike_row(const struct surface_analysis *surface,
		const struct stall *stall)
{
	const struct display *display = &surface->blame->display;
	const size_t end =
		MIN((size_t)stall->late_row + 1 +
			    (size_t)display->route.pipeline->deepest_queue,
		    display->frames.count);

	for (size_t row = stall->row;
	     stall->kind == STALL_LATE_FRAME && row < end; row++) {
		if (row > stall->row &&
		    surface->flags[row] &
			    (FRAME_STALL | FRAME_NEAR_MISS | FRAME_SLOW |
			     FRAME_IDLE | FRAME_PAUSE))
			break;
		if (frame_is_long(display, row))
			return row;
	}
	return stall->row;
}

void
surface_frame_parts(const struct surface_analysis *surface, size_t row,
		    int64_t parts_ns[PART_COUNT])
{
	static const enum frame_part part_of[STEP_COUNT] = {
#define STEP(id, name, part, ...) PART_##part,
#include "report/analysis/steps.def"
#undef STEP
	};
	const struct display *display = &surface->blame->display;
	const struct frames *frames = &display->frames;
	const bool is_long = frame_is_long(display, row);
	double ms[PART_COUNT] = { [PART_IDLE] =
					  length_ms(&display->gaps.idle, row) };
	int64_t rest_ns = length_ns(frames->elapsed, row);
	enum frame_part largest = PART_CPU;
	struct legs legs;

	frame_legs(display, row, &legs);
	for (enum leg leg = 0; leg < LEG_COUNT; leg++) {
		ms[PART_DISPLAY_WAIT] += legs.wait_after_ms[leg];
		/* In a frame on time, any wait in the swap is spare. */
		if (leg >= LEG_SWAP && !is_long)
			ms[PART_DISPLAY_WAIT] +=
				take(&legs.ms[leg][STEP_UNMEASURED], INFINITY);
		for (enum step step = 0; step < STEP_COUNT; step++)
			ms[part_of[step]] += legs.ms[leg][step];
	}
	for (size_t i = 0; i < legs.held_count; i++) {
		const enum step step = legs.held[i].step;

		ms[step == STEP_CPU ? PART_OTHER_THREADS : part_of[step]] +=
			ms_from_ns(legs.held[i].by.ns);
	}
	/* A display that waits for the GPU gives no time to spare. */
	for (enum leg leg = 0; is_long && leg < LEG_COUNT; leg++) {
		const int64_t call_ns = frame_swap_call_ns(frames, row);
		struct gpu_time gpu;

		if (legs.wait_after_ms[leg] <= WAITED_MS)
			continue;
		gpu = leg == LEG_EARLY
			      ? gpu_time_between(
					frames,
					frame_end_ns(frames, row) -
						frame_awake_ns(display, row),
					call_ns)
			      : gpu_time_between(frames, call_ns,
						 frame_end_ns(frames, row));
		ms[PART_GPU_WAIT] += take(&ms[PART_DISPLAY_WAIT],
					  fmin(legs.wait_after_ms[leg],
					       gpu.own_ms + gpu.others_ms -
						       legs.ms[leg][STEP_GPU]));
	}

	for (enum frame_part part = 0; part < PART_COUNT; part++) {
		parts_ns[part] = ns_from_ms(ms[part]);
		rest_ns -= parts_ns[part];
		if (parts_ns[part] > parts_ns[largest])
			largest = part;
	}
	parts_ns[largest] += rest_ns;
}
