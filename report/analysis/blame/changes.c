/* SPDX-License-Identifier: MIT */
/* What differs between a phase and the one before it. */
#include <math.h>

#include "report/analysis/blame/segments.h"

struct side {
	double ms[STEP_COUNT];
	double errors_ms[STEP_COUNT];
	double values[QUANTITY_COUNT];
};

static struct side
measure(const struct blame *blame, size_t first_row, size_t end_row)
{
	const struct frames *frames = &blame->display.frames;
	const struct system *system = frames->system;
	const int64_t start_ns = frame_start_ns(frames, first_row);
	const int64_t end_ns = frame_end_ns(frames, end_row - 1);
	struct side side = { .values = {
				     [QUANTITY_DRAW_CALLS] = frames_column_mean(
					     frames, VPD_DRAW_CALLS, first_row,
					     end_row),
				     [QUANTITY_SWAP_INTERVAL] =
					     frames_column_mean(
						     frames, VPD_SWAP_INTERVAL,
						     first_row, end_row),
				     [QUANTITY_GPU_64THS] =
					     readings_mean(&system->gpu_64ths,
							   start_ns, end_ns),
				     [QUANTITY_CPU_MHZ] =
					     readings_mean(&system->cpu_khz,
							   start_ns, end_ns) /
					     1000,
				     [QUANTITY_TRAFFIC_PERCENT] =
					     100 *
					     readings_mean(&system->ddr_share,
							   start_ns, end_ns),
			     } };
	struct finding finding;

	path_mean(blame, first_row, end_row, &finding);
	for (size_t i = 0; i < finding.segment_count; i++) {
		const struct segment *segment = &finding.path[i];

		if (segment->step == STEP_CPU &&
		    segment->role != (frames->is_watched
					      ? ROLE_MAIN_THREAD
					      : ROLE_RENDER_THREAD)) {
			side.values[QUANTITY_OTHER_THREADS] += segment->ms;
			continue;
		}
		side.ms[segment->step] += segment->ms;
		side.errors_ms[segment->step] += segment->error_ms;
	}
	return side;
}

static void
add_change(struct changes *changes, struct change change, double least)
{
	if (fabs(change.after - change.before) >=
	    fmax(least, CHANGED_SHARE * fmin(change.before, change.after)))
		changes->list[changes->count++] = change;
}

static bool
began_at(const struct vpd_stream *stream, enum vpd_table_kind kind,
	 const struct frames *frames, int64_t time_ns)
{
	const int64_t first_ns =
		vpd_table_get(vpd_stream_table(stream, kind), VPD_TIME, 0);

	return first_ns >= MAX(time_ns - NEWCOMER_NS, frames->life->first_ns) &&
	       first_ns <= time_ns + NEWCOMER_NS / 4 &&
	       stream_pid(stream, VPD_KEY_PID) != frames->pid;
}

static struct owner
find_newcomer(const struct frames *frames, int64_t time_ns)
{
	const struct vpd_recording *recording = frames->system->recording;

	for (size_t i = 0; i < recording->stream_count; i++) {
		const struct vpd_stream *stream = recording->streams[i];

		if (began_at(stream, VPD_TABLE_FRAMES, frames, time_ns) ||
		    began_at(stream, VPD_TABLE_CLIENT_EVENTS, frames, time_ns))
			return owner_named(
				stream_pid(stream, VPD_KEY_PID),
				vpd_stream_get(stream, VPD_KEY_PROCESS, NULL),
				VPD_NONE, NULL);
	}
	return OWNER_NONE;
}

struct changes
phase_changes(const struct surface_analysis *surface, const struct phase *phase)
{
	const size_t row = phase->first_row;
	const struct side before = measure(
		surface->blame,
		row - MIN(row - phase[-1].first_row, HABIT_FRAMES), row);
	const struct side after = measure(
		surface->blame, row, MIN(phase->end_row, row + HABIT_FRAMES));
	struct changes changes = { .newcomer = find_newcomer(
					   &surface->blame->display.frames,
					   phase->start_ns) };

	for (enum step step = 0; step < STEP_COUNT; step++) {
		if (!step_is_unexplained(step))
			add_change(&changes,
				   (struct change){ QUANTITY_STEP, step,
						    before.ms[step],
						    after.ms[step] },
				   LEAST_MS + before.errors_ms[step] +
					   after.errors_ms[step]);
	}
	for (enum quantity quantity = QUANTITY_STEP + 1;
	     quantity < QUANTITY_COUNT; quantity++)
		add_change(&changes,
			   (struct change){ quantity, STEP_CPU,
					    before.values[quantity],
					    after.values[quantity] },
			   quantity == QUANTITY_SWAP_INTERVAL ? 0.5 : 1);
	return changes;
}
