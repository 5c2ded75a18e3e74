/* SPDX-License-Identifier: MIT */
/* Puts what other tables say about a frame beside its row. */
#include <stdlib.h>

#include "report/analysis/model.h"
#include "vpd/alloc.h"

#define NO_ROW SIZE_MAX

/* Frame numbers skip only where records were lost, so a guess mostly hits. */
static size_t
row_of_frame(const struct surface_analysis *surface, int64_t frame,
	     size_t guess)
{
	const struct vpd_column *numbers = surface->model->columns.number;
	const size_t rows = surface->frames->row_count;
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
match_rows(const struct surface_analysis *surface,
	   const struct vpd_table *table, int64_t kind)
{
	const struct vpd_column *frames = vpd_table_column(table, VPD_FRAME);
	const struct vpd_column *kinds = vpd_table_column(table, VPD_KIND);
	const struct vpd_column *times = vpd_table_column(table, VPD_TIME);
	uint32_t *matches =
		xcalloc(surface->frames->row_count, sizeof(*matches));
	size_t row = 0;

	for (size_t at = 0; at < table->row_count; at++) {
		const int64_t frame = vpd_column_get(frames, at);

		if (kind != VPD_NONE && vpd_column_get(kinds, at) != kind)
			continue;
		if (frame == VPD_NONE && kind != VPD_NONE)
			row = surface_row_at(surface,
					     vpd_column_get(times, at));
		else
			row = row_of_frame(surface, frame, row + 1);
		if (row < surface->frames->row_count)
			matches[row] = (uint32_t)at + 1;
	}
	return matches;
}

static void
copy_column(const struct surface_analysis *surface, const uint32_t *matches,
	    const struct vpd_table *table, uint32_t id, struct vpd_column *to)
{
	const struct vpd_column *from = vpd_table_column(table, id);

	for (size_t row = 0; from && row < surface->frames->row_count; row++) {
		if (matches[row])
			vpd_column_set(to, row,
				       vpd_column_get(from, matches[row] - 1));
	}
}

/* Forgets the matches whose rows have one of these flags. */
static int64_t
drop_flagged(struct surface_analysis *surface, uint32_t *matches,
	     const struct vpd_table *table, int64_t flag, uint8_t frame_flag)
{
	const struct vpd_column *flags = vpd_table_column(table, VPD_FLAGS);
	int64_t dropped = 0;

	for (size_t row = 0; flags && row < surface->frames->row_count; row++) {
		if (matches[row] &&
		    vpd_column_get_or(flags, matches[row] - 1, 0) & flag) {
			matches[row] = 0;
			surface->flags[row] |= frame_flag;
			dropped++;
		}
	}
	return dropped;
}

static void
join_presents(struct surface_analysis *surface, const struct vpd_table *table)
{
	struct surface_model *model = surface->model;
	uint32_t *matches = match_rows(surface, table, VPD_NONE);

	surface->discarded_frames =
		drop_flagged(surface, matches, table, VPD_PRESENT_DISCARDED,
			     FRAME_DISCARDED);
	copy_column(surface, matches, table, VPD_TIME, &surface->shown);
	copy_column(surface, matches, table, VPD_CALLBACK_LEAD,
		    &model->callback_leads);

	for (size_t row = surface->frames->row_count; row-- > 0;) {
		int64_t kind;
		int64_t refresh_ns;

		if (!matches[row])
			continue;
		kind = vpd_table_get(table, VPD_KIND, matches[row] - 1);
		refresh_ns = length_ns(vpd_table_column(table, VPD_REFRESH),
				       matches[row] - 1);
		model->is_composited |= kind == VPD_PRESENT_FEEDBACK;
		model->shown_on_vsync =
			kind == VPD_PRESENT_FLIP_EVENT ||
			vpd_column_get_or(vpd_table_column(table, VPD_FLAGS),
					  matches[row] - 1, 0) &
				VPD_PRESENT_VSYNC;
		if (refresh_ns >= NS_PER_MS && refresh_ns <= NS_PER_S)
			model->claimed_hz = 1 / s_from_ns(refresh_ns);
		break;
	}
	free(matches);
}

static void
join_calls(struct surface_analysis *surface, const struct vpd_table *table,
	   enum vpd_display_call kind, struct vpd_column *times,
	   struct vpd_column *waits)
{
	uint32_t *matches = match_rows(surface, table, kind);

	copy_column(surface, matches, table, VPD_TIME, times);
	if (waits)
		copy_column(surface, matches, table, VPD_ELAPSED, waits);
	free(matches);
}

/*
 * An atomic commit may ask for a fence instead of an event, and then the
 * application waits for its flip through EGL, as kmscube -A does.
 */
static bool
waits_on_out_fence(const struct surface_analysis *surface,
		   const struct vpd_table *calls)
{
	const size_t rows = surface->frames->row_count;
	uint32_t *flips = match_rows(surface, calls, VPD_CALL_PAGE_FLIP);
	size_t waits = 0;

	for (size_t row = 1; row < rows; row++)
		waits += flips[row - 1] &&
			 frame_egl_wait_ms(surface->model, row) > 0;
	free(flips);
	return 2 * waits > rows;
}

static void
join_completions(struct surface_analysis *surface,
		 const struct vpd_table *table)
{
	uint32_t *matches = match_rows(surface, table, VPD_NONE);

	drop_flagged(surface, matches, table,
		     VPD_READING_IMPOSSIBLE | VPD_READING_UPPER_BOUND, 0);
	copy_column(surface, matches, table, VPD_TIME,
		    &surface->model->gpu_done);
	copy_column(surface, matches, table, VPD_GPU_BUSY,
		    &surface->model->gpu_busy);
	free(matches);
}

void
surface_join_tables(struct surface_analysis *surface)
{
	const struct vpd_table *presents =
		vpd_stream_table(surface->stream, VPD_TABLE_PRESENTS);
	const struct vpd_table *calls =
		vpd_stream_table(surface->stream, VPD_TABLE_DISPLAY_CALLS);
	const struct vpd_table *completions =
		vpd_stream_table(surface->stream, VPD_TABLE_COMPLETIONS);

	if (presents)
		join_presents(surface, presents);
	if (calls) {
		join_calls(surface, calls, VPD_CALL_PAN, &surface->model->pans,
			   &surface->model->pan_waits);
		join_calls(surface, calls, VPD_CALL_WAIT_FOR_VSYNC,
			   &surface->model->vsync_waits, NULL);
		surface->model->waits_on_out_fence =
			!presents && waits_on_out_fence(surface, calls);
	}
	/* The driver's fence then also waits for the flip before. */
	if (completions && !surface->model->waits_on_out_fence)
		join_completions(surface, completions);

	for (size_t row = 1; row < surface->frames->row_count; row++) {
		if ((uint64_t)surface_frame_number(surface, row) -
			    (uint64_t)surface_frame_number(surface, row - 1) !=
		    1)
			surface->flags[row] |= FRAME_AFTER_GAP;
	}
}
