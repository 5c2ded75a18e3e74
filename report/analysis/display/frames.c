/* SPDX-License-Identifier: MIT */
#include "report/analysis/display/frames.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "vpd/alloc.h"

#define NO_ROW SIZE_MAX

/* Frame numbers skip only where records were lost, so a guess mostly hits. */
static size_t
row_of_frame(const struct frames *frames, int64_t frame, size_t guess)
{
	const struct vpd_column *numbers = frames->number;
	const size_t rows = frames->count;
	size_t row;

	if (frame < 0)
		return NO_ROW;
	if (!numbers)
		return (uint64_t)frame < rows ? (size_t)frame : NO_ROW;
	if (vpd_column_get(numbers, guess) == frame)
		return guess;
	row = vpd_column_search(numbers, frame);
	return vpd_column_get(numbers, row) == frame ? row : NO_ROW;
}

/*
 * For each frame's row, one more than the row of `table` that is about it, or
 * 0. `kind` may be VPD_NONE for any. The caller frees it.
 */
static uint32_t *
match_rows(const struct frames *frames, const struct vpd_table *table,
	   int64_t kind)
{
	const struct vpd_column *numbers = vpd_table_column(table, VPD_FRAME);
	const struct vpd_column *kinds = vpd_table_column(table, VPD_KIND);
	const struct vpd_column *times = vpd_table_column(table, VPD_TIME);
	uint32_t *matches = xcalloc(frames->count, sizeof(*matches));
	size_t row = 0;

	for (size_t at = 0; at < table->row_count; at++) {
		const int64_t frame = vpd_column_get(numbers, at);

		if (kind != VPD_NONE && vpd_column_get(kinds, at) != kind)
			continue;
		if (frame == VPD_NONE && kind != VPD_NONE)
			row = vpd_column_search(frames->time,
						vpd_column_get(times, at));
		else
			row = row_of_frame(frames, frame, row + 1);
		if (row < frames->count)
			matches[row] = (uint32_t)at + 1;
	}
	return matches;
}

static void
copy_column(const struct frames *frames, const uint32_t *matches,
	    const struct vpd_table *table, uint32_t id, struct vpd_column *to)
{
	const struct vpd_column *from = vpd_table_column(table, id);

	for (size_t row = 0; from && row < frames->count; row++) {
		if (matches[row])
			vpd_column_set(to, row,
				       vpd_column_get(from, matches[row] - 1));
	}
}

/* Forgets the matches whose rows have one of these flags. */
static int64_t
drop_flagged(struct frames *frames, uint32_t *matches,
	     const struct vpd_table *table, int64_t flag, uint8_t frame_flag)
{
	const struct vpd_column *flags = vpd_table_column(table, VPD_FLAGS);
	int64_t dropped = 0;

	for (size_t row = 0; flags && row < frames->count; row++) {
		if (matches[row] &&
		    vpd_column_get_or(flags, matches[row] - 1, 0) & flag) {
			matches[row] = 0;
			frames->flags[row] |= frame_flag;
			dropped++;
		}
	}
	return dropped;
}

static void
join_presents(struct frames *frames, const struct vpd_table *table)
{
	uint32_t *matches = match_rows(frames, table, VPD_NONE);

	frames->discarded = drop_flagged(
		frames, matches, table, VPD_PRESENT_DISCARDED, FRAME_DISCARDED);
	copy_column(frames, matches, table, VPD_TIME, &frames->presented);

	for (size_t row = frames->count; row-- > 0;) {
		int64_t kind;
		int64_t refresh_ns;

		if (!matches[row])
			continue;
		kind = vpd_table_get(table, VPD_KIND, matches[row] - 1);
		refresh_ns = length_ns(vpd_table_column(table, VPD_REFRESH),
				       matches[row] - 1);
		frames->has_feedback = kind == VPD_PRESENT_FEEDBACK;
		frames->presented_on_vsync =
			kind == VPD_PRESENT_FLIP_EVENT ||
			vpd_column_get_or(vpd_table_column(table, VPD_FLAGS),
					  matches[row] - 1, 0) &
				VPD_PRESENT_VSYNC;
		if (refresh_ns >= NS_PER_MS && refresh_ns <= NS_PER_S)
			frames->claimed_hz = 1 / s_from_ns(refresh_ns);
		break;
	}
	free(matches);
}

static void
join_calls(struct frames *frames, const struct vpd_table *table,
	   enum vpd_display_call kind, struct vpd_column *times,
	   struct vpd_column *waits)
{
	uint32_t *matches = match_rows(frames, table, kind);

	copy_column(frames, matches, table, VPD_TIME, times);
	if (waits)
		copy_column(frames, matches, table, VPD_ELAPSED, waits);
	free(matches);
}

/*
 * An atomic commit may ask for a fence instead of an event, and then the
 * application waits for its flip through EGL, as kmscube -A does.
 */
static void
join_flips(struct frames *frames, const struct vpd_table *calls)
{
	uint32_t *flips = match_rows(frames, calls, VPD_CALL_PAGE_FLIP);
	size_t waits = 0;

	for (size_t row = 1; row < frames->count; row++) {
		frames->has_flips |= flips[row - 1] != 0;
		waits += flips[row - 1] && frame_egl_wait_ms(frames, row) > 0;
	}
	frames->waits_on_out_fence =
		!frames->presented.count && 2 * waits > frames->count;
	free(flips);
}

static void
join_completions(struct frames *frames, const struct vpd_table *table)
{
	uint32_t *matches = match_rows(frames, table, VPD_NONE);

	drop_flagged(frames, matches, table,
		     VPD_READING_IMPOSSIBLE | VPD_READING_UPPER_BOUND, 0);
	copy_column(frames, matches, table, VPD_TIME, &frames->gpu_done);
	copy_column(frames, matches, table, VPD_GPU_BUSY, &frames->gpu_busy);
	free(matches);
}

static void
join_tables(struct frames *frames)
{
	const struct vpd_table *presents =
		vpd_stream_table(frames->stream, VPD_TABLE_PRESENTS);
	const struct vpd_table *calls =
		vpd_stream_table(frames->stream, VPD_TABLE_DISPLAY_CALLS);
	const struct vpd_table *completions =
		vpd_stream_table(frames->stream, VPD_TABLE_COMPLETIONS);

	if (presents)
		join_presents(frames, presents);
	if (calls) {
		join_calls(frames, calls, VPD_CALL_PAN, &frames->pans,
			   &frames->pan_waits);
		join_calls(frames, calls, VPD_CALL_WAIT_FOR_VSYNC,
			   &frames->vsync_waits, NULL);
		join_flips(frames, calls);
	}
	/* The driver's fence then also waits for the flip before. */
	if (completions && !frames->waits_on_out_fence)
		join_completions(frames, completions);

	for (size_t row = 1; row < frames->count; row++) {
		if ((uint64_t)frame_number(frames, row) -
			    (uint64_t)frame_number(frames, row - 1) !=
		    1)
			frames->flags[row] |= FRAME_AFTER_GAP;
	}
}

void
frames_init(struct frames *frames, const struct system *system,
	    const struct life *life)
{
	const struct vpd_stream *stream = life->stream;
	const struct vpd_table *table =
		vpd_stream_table(stream, VPD_TABLE_FRAMES);
	const char *renderer = vpd_stream_get(stream, VPD_KEY_RENDERER, "");

	*frames = (struct frames){
		.system = system,
		.life = life,
		.stream = stream,
		.table = table,
		.count = table->row_count,
		.pid = life->pid,
		.time = vpd_table_column(table, VPD_TIME),
		.number = vpd_table_column(table, VPD_FRAME),
		.tid = vpd_table_column(table, VPD_TID),
		.elapsed = vpd_table_column(table, VPD_ELAPSED),
		.before_gl = vpd_table_column(table, VPD_BEFORE_GL),
		.in_swap = vpd_table_column(table, VPD_IN_SWAP),
		.cpu = vpd_table_column(table, VPD_CPU),
		.cpu_before_gl = vpd_table_column(table, VPD_CPU_BEFORE_GL),
		.cpu_in_swap = vpd_table_column(table, VPD_CPU_IN_SWAP),
		.runqueue = vpd_table_column(table, VPD_RUNQUEUE),
		.voluntary_switches =
			vpd_table_column(table, VPD_VOLUNTARY_SWITCHES),
		.compile = vpd_table_column(table, VPD_COMPILE),
		.upload = vpd_table_column(table, VPD_UPLOAD),
		.gpu_sync = vpd_table_column(table, VPD_GPU_SYNC),
		.slowest_call = vpd_table_column(table, VPD_SLOWEST_CALL),
		.slowest_call_time =
			vpd_table_column(table, VPD_SLOWEST_CALL_TIME),
		.other_swaps = vpd_table_column(table, VPD_OTHER_SWAPS),
		.display_wait = vpd_table_column(table, VPD_DISPLAY_WAIT),
		.display_waits = vpd_table_column(table, VPD_DISPLAY_WAITS),
		.timer_sleep = vpd_table_column(table, VPD_TIMER_SLEEP),
		.gpu_wait = vpd_table_column(table, VPD_GPU_WAIT),
		.gpu_wait_in_swap =
			vpd_table_column(table, VPD_GPU_WAIT_IN_SWAP),
		.spin = vpd_table_column(table, VPD_SPIN),
		.display_spin = vpd_table_column(table, VPD_DISPLAY_SPIN),
		.swap_interval = vpd_table_column(table, VPD_SWAP_INTERVAL),
		.flags = xcalloc(table->row_count, sizeof(*frames->flags)),
		/* A recorded GPU counts over the renderer's name. */
		.is_software =
			!system->gpu->driver && (strstr(renderer, "llvmpipe") ||
						 strstr(renderer, "softpipe")),
		.claimed_hz = vpd_stream_number(stream, VPD_KEY_MODE_HZ, NAN),
		.discarded = VPD_NONE,
	};
	frames->has_split =
		frames->cpu && frames->in_swap && frames->cpu_in_swap;
	frames->is_watched =
		vpd_stream_get(stream, VPD_KEY_SEEN_BY, NULL) != NULL;
	frames->is_client = strcmp(vpd_stream_get(stream, VPD_KEY_SEEN_BY, ""),
				   "compositor") == 0;
	/* Whatever filled such a buffer had finished by its commit. */
	frames->is_software |=
		strcmp(vpd_stream_get(stream, VPD_KEY_SURFACE_TYPE, ""),
		       "shm") == 0;
	frames->has_gl_calls = vpd_table_column(table, VPD_GL_CALLS) != NULL;
	join_tables(frames);
	if (!(frames->claimed_hz >= 1 && frames->claimed_hz <= MS_PER_S))
		frames->claimed_hz = NAN;
}

void
frames_finish(struct frames *frames)
{
	struct vpd_column *columns[] = {
		&frames->presented,   &frames->pans,     &frames->pan_waits,
		&frames->vsync_waits, &frames->gpu_done, &frames->gpu_busy
	};

	for (size_t i = 0; i < ARRAY_LENGTH(columns); i++)
		vpd_column_finish(columns[i]);
	free(frames->flags);
}

double
frame_egl_wait_ms(const struct frames *frames, size_t row)
{
	static const char wait[] = "eglClientWaitSync";
	const char *call =
		vpd_recording_text(frames->system->recording,
				   vpd_column_get(frames->slowest_call, row));

	return call && strncmp(call, wait, strlen(wait)) == 0
		       ? length_ms(frames->slowest_call_time, row)
		       : 0;
}

double
frames_column_mean(const struct frames *frames, uint32_t id, size_t first_row,
		   size_t end_row)
{
	const struct vpd_column *column = vpd_table_column(frames->table, id);
	double sum = 0;
	double count = 0;

	for (size_t row = first_row; column && row < end_row; row++) {
		if (frame_elapsed_ms(frames, row) <= 0)
			continue;
		sum += (double)vpd_column_get_or(column, row, 0);
		count++;
	}
	return count > 0 ? sum / count : NAN;
}
