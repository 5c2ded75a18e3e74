/* SPDX-License-Identifier: MIT */
/* Counts the vblanks from each frame to the next on the display. */
#include <math.h>
#include <stdlib.h>

#include "report/analysis/grid.h"
#include "vpd/alloc.h"

#define MAX_VBLANKS 1e9
/* A tick this early, in periods, still belongs to the next grid line. */
#define EARLY 0.25
#define JUST_LATE 0.03
#define DEEPEST_QUEUE 2
#define SETTLING_ROWS 4U
#define BREAKS (FRAME_IDLE | FRAME_PAUSE | FRAME_AFTER_GAP)

static uint32_t
whole_vblanks(double periods)
{
	return (uint32_t)fmax(1, fmin(periods, MAX_VBLANKS));
}

static void
count_from_display_times(struct surface_analysis *surface)
{
	const double period_ms = surface_period_ms(surface);
	int64_t last_ns = VPD_NONE;
	double unseen = 0; /* frames that may each have had a vblank */

	for (size_t row = 0; row < surface->frames->row_count; row++) {
		const int64_t shown_ns = vpd_column_get(&surface->shown, row);

		if (surface->flags[row] & BREAKS)
			last_ns = VPD_NONE;
		if (shown_ns == VPD_NONE) {
			if (!(surface->flags[row] & FRAME_DISCARDED))
				unseen += surface_allowed_vblanks(surface, row);
			continue;
		}
		if (last_ns != VPD_NONE)
			surface->model->vblanks[row] = whole_vblanks(
				round(ms_from_ns(shown_ns - last_ns) /
				      period_ms) -
				unseen);
		last_ns = shown_ns;
		unseen = 0;
	}
}

/*
 * Without display times. A frame's lag is the grid line that its tick has
 * reached, less its number. A tick that waited for the display, an anchor,
 * finds the queue full, so from one anchor to the next the lag grows by
 * exactly the vblanks that were missed. In between, the queue hides as much
 * lag as it is deep.
 */
struct lag {
	int32_t periods;
	bool past_line; /* the tick came after that line, and made the next */
	bool on_line;
};

struct queue_model {
	struct surface_analysis *surface;
	struct lag *lags;
	int64_t depth; /* the most that the queue was seen to hide, or -1 */
};

static void
measure_lags(struct queue_model *queue)
{
	struct surface_analysis *surface = queue->surface;
	struct grid grid = grid_locked(surface);
	double base = 0;

	for (size_t row = 0; row < surface->frames->row_count; row++) {
		const struct grid_position position = grid_step(&grid, row);
		const double line = floor(position.periods + EARLY);
		const bool exact =
			position.on_line ||
			(position.waited && surface->model->has_split);

		if (isnan(position.periods)) {
			queue->lags[row].periods =
				row ? queue->lags[row - 1].periods : 0;
			continue;
		}
		if (surface->flags[row] & BREAKS)
			base = line - (double)row;
		queue->lags[row] = (struct lag){
			.periods = (int32_t)fmax(
				-MAX_VBLANKS,
				fmin(line - (double)row - base, MAX_VBLANKS)),
			.past_line =
				!exact && position.periods > line + JUST_LATE,
			.on_line = position.on_line,
		};
	}
}

/* A tick can hit a line by chance. Then the lag falls again right after. */
static bool
is_anchor(const struct queue_model *queue, size_t row, size_t end)
{
	for (size_t next = row + 1; next < MIN(end, row + 1 + SETTLING_ROWS);
	     next++) {
		if (queue->lags[next].periods < queue->lags[row].periods)
			return false;
	}
	return queue->lags[row].on_line;
}

/* Places the misses of the rows after `from`, up to and including `to`. */
static void
count_span(struct queue_model *queue, size_t from, size_t to, bool anchored)
{
	const struct lag *lags = queue->lags;
	const int64_t base = lags[from].periods;
	int64_t peak = 0;
	int64_t total;
	int64_t placed = 0;

	for (size_t row = from + 1; row <= to; row++)
		peak = MAX(peak,
			   lags[row].periods + lags[row].past_line - base);
	total = anchored ? lags[to].periods - base
			 : peak - (queue->depth > 0 ? queue->depth
						    : DEEPEST_QUEUE);
	total = MAX(total, 0);
	if (anchored && total)
		queue->depth =
			MAX(queue->depth, MIN(peak - total, DEEPEST_QUEUE));

	for (size_t row = from + 1; row <= to; row++) {
		const int64_t lag =
			lags[row].periods + lags[row].past_line - base;
		const int64_t missed =
			MAX(MIN(lag - (peak - total), total) - placed, 0);

		queue->surface->model->vblanks[row] =
			whole_vblanks((double)missed + 1);
		placed += missed;
	}
}

/* A frame sooner than its swap interval shows that the last tick was late. */
static void
even_out_late_ticks(struct surface_analysis *surface)
{
	const struct vpd_column *asked = surface->model->columns.swap_interval;
	uint32_t *vblanks = surface->model->vblanks;

	for (size_t row = 1; row + 1 < surface->frames->row_count; row++) {
		const uint32_t interval = vblanks[row - 1];
		uint32_t late;

		if (interval != vpd_column_get(asked, row + 1) ||
		    vblanks[row] <= interval || !vblanks[row + 1] ||
		    vblanks[row + 1] >= interval)
			continue;
		late = MIN(vblanks[row] - interval,
			   interval - vblanks[row + 1]);
		vblanks[row] -= late;
		vblanks[row + 1] += late;
	}
}

static void
count_from_queue_model(struct surface_analysis *surface)
{
	const size_t rows = surface->frames->row_count;
	struct queue_model queue = { surface, xcalloc(rows, sizeof(struct lag)),
				     -1 };

	measure_lags(&queue);
	for (size_t first = 0, end = 1; first < rows; first = end++) {
		size_t anchor = first;

		while (end < rows && !(surface->flags[end] & BREAKS))
			end++;
		for (size_t row = first + 1; row < end; row++) {
			const bool anchored = is_anchor(&queue, row, end);

			if (anchored || row + 1 == end) {
				count_span(&queue, anchor, row, anchored);
				anchor = row;
			}
		}
	}
	free(queue.lags);
	even_out_late_ticks(surface);
}

/* After idle time a frame is due from the moment that the application wakes. */
static void
count_after_idle(struct surface_analysis *surface, size_t row)
{
	const double period_ms = surface_period_ms(surface);
	const struct split split = frame_split(surface, row);
	const int64_t shown_ns = vpd_column_get(&surface->shown, row);
	const double busy_ms = split_work_ms(&split) + split.ms[SHARE_ASLEEP] +
			       split.ms[SHARE_GPU_WAIT];
	double awake_ms = split.elapsed_ms - split.ms[SHARE_IDLE] -
			  fmin(split.ms[SHARE_DISPLAY], period_ms);
	double periods;

	if (shown_ns != VPD_NONE && !surface->model->is_composited)
		awake_ms += fmax(
			ms_from_ns(shown_ns - frame_end_ns(surface, row)), 0);
	periods = fmax(ceil(busy_ms / period_ms - EARLY),
		       floor(awake_ms / period_ms - EARLY));
	if (periods > surface_allowed_vblanks(surface, row))
		surface->model->vblanks[row] = whole_vblanks(periods);
}

void
surface_count_vblanks(struct surface_analysis *surface)
{
	struct surface_model *model = surface->model;

	if (!model->on_grid)
		return;
	surface->misses_inferred = model->tick <= TICK_FIRST_GL;
	if (model->tick == TICK_PAN || model->tick == TICK_VSYNC_WAIT)
		surface_place_on_grid(surface);
	if (surface->misses_inferred)
		count_from_queue_model(surface);
	else
		count_from_display_times(surface);

	for (size_t row = 0;
	     model->has_split && row < surface->frames->row_count; row++) {
		if ((surface->flags[row] & BREAKS) == FRAME_IDLE)
			count_after_idle(surface, row);
	}
}
